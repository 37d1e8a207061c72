//! Which column holds what, and in which unit.

use anyhow::{Context, Result, bail, ensure};

use super::options::{ColumnChoice, Role, WindOptions};
use super::unit::{Unit, degrees_among};
use super::words::{Words, is_among};
use crate::store::printable;

const TIME: &str = "time timestamp tmstamp datetime stamp epoch unix zeit uhrzeit zeitstempel";
const NOT_TIME: &str = "start end duration elapsed zone offset tmx tmn max min gust up";
const SPEED: &str =
    "speed spd ws wspd wsavg windspeed windspd velocity vel geschwindigkeit windgeschwindigkeit";
const NOT_SPEED: &str =
    "sound sos cross crosswind head headwind tail boat ground gps vertical run chill u v w x y z ux uy uz";
const DIRECTION: &str = "dir direction wd wdir wdavg winddir winddirection richtung windrichtung";
/// With `wind` beside them.
const VAGUE_DIRECTION: &str = "from angle bearing azimuth deg degrees compass";
/// What a logger derives from a quantity, or says about it.
const DERIVED: &str = "gust max maximum min minimum peak lull std stdev stddev sd sdu sigma var tmx tmn time \
                       diag flag status quality count samples unit units";
/// What may stand beside the letter of a component.
const COMPONENT: &str = "wind speed velocity vel component comp vector sonic avg mean smp m s ms mps km h kmh mph kn kt knots cm ft fps";
const MAX_LISTED: usize = 40;

/// A column's name, and what the rows of units below it say.
pub(super) struct Heading {
    pub name: String,
    pub below: String,
    /// `Wind From (deg)` is `wind_from_deg`.
    plain: String,
    words: Words,
    words_below: Words,
    is_derived: bool,
}

/// How surely a heading means a role, from the surest down.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// It has the name that windrig gives to such a column.
    Exact,
    Named,
    /// By its unit alone, or from magnetic north where true north may be given too.
    Likely,
}

impl Heading {
    pub fn new(name: &str, below: String) -> Self {
        let lower = name.to_lowercase().replace("m/s", "mps").replace('°', "deg");
        let parts = lower.split(|letter: char| !letter.is_alphanumeric()).filter(|part| !part.is_empty());
        let (plain, words_below) = (parts.collect::<Vec<_>>().join("_"), Words::of(&below));
        let (bare, minutes) = (without_label(name), ["/min", "/Min", " min avg", " Min Avg"]);
        let words = Words::of(&bare);
        // Campbell's third wind vector output is the direction's standard deviation.
        let is_derived = Words::of(&minutes.iter().fold(bare, |text, minute| text.replace(minute, " ")))
            .any(DERIVED)
            || words.0.first().is_some_and(|word| is_among(word, "hi high"))
            || words.0.ends_with(&["wvc", "3"].map(str::to_owned))
            || words_below.any("max std tmx tmn");
        Self { name: printable(name), below, plain, words, words_below, is_derived }
    }

    fn unit(&self) -> Option<Unit> {
        Unit::among(&self.words_below).or_else(|| Unit::among(&self.words))
    }

    fn fit(&self, role: Role) -> Option<Fit> {
        let (words, is_derived) = (&self.words, self.is_derived);
        let is_angle = degrees_among(&self.words_below).is_some() && !self.words_below.any("c f k");
        let is_direction = words.any(DIRECTION) || (words.any("wind") && words.any(VAGUE_DIRECTION));
        let is_component = |letters: &str| {
            let is_known = |word: &String| {
                is_among(word, letters) || is_among(word, COMPONENT) || word.parse::<u8>().is_ok()
            };
            words.any(letters) && words.0.iter().all(is_known)
        };
        let (exact, is_named, is_likely) = match role {
            Role::Seconds => ("time_s", false, false),
            Role::Time => (
                "utc",
                words.any(TIME) && !words.any(NOT_TIME),
                words.any("utc gmt") && !words.any("date offset"),
            ),
            Role::Date => ("", words.any("date datum") && !words.any(TIME) && !words.any(NOT_TIME), false),
            Role::Speed => {
                let is_possible = !(is_derived || is_direction || is_angle || words.any(NOT_SPEED));
                (
                    "speed_mps",
                    is_possible && words.any(SPEED),
                    is_possible && self.unit().is_some() && !words.any("rain"),
                )
            }
            Role::Direction => {
                // `SW_dir` in watts is direct sunlight.
                let is_possible = !is_derived && !words.any("to towards") && !self.words_below.any("w kw mv");
                let is_named = is_direction && !words.any("mag magnetic");
                // Older Kestrels call it `TR`, and give its unit as `True`.
                let is_likely = is_direction
                    || (is_angle && words.any("wind ws wvc vane"))
                    || (self.plain == "tr" && self.words_below.any("true"));
                ("wind_from_deg", is_possible && is_named, is_possible && is_likely)
            }
            Role::U => ("", is_component("u ux uwind east eastward") || self.plain == "u_x", false),
            Role::V => ("", is_component("v uy vy vwind north northward") || self.plain == "u_y", false),
            Role::Head => ("head_deg", false, false),
            Role::End => ("end_s", false, false),
        };
        let is_exact = !exact.is_empty() && self.plain == exact;
        [(is_exact, Fit::Exact), (is_named, Fit::Named), (is_likely, Fit::Likely)]
            .into_iter()
            .find_map(|(is, fit)| is.then_some(fit))
    }
}

/// HOBO follows a quantity with serial numbers in brackets, and ends with a label of the user's, which may
/// hold any word: `Wind Speed, m/s (LGR S/N: 1, LBL: high)` or `Wind Speed (S-WSB 1:2-1), m/s, high`.
fn without_label(name: &str) -> String {
    let parts = name.split_once('(').and_then(|(quantity, rest)| Some((quantity, rest.split_once(')')?)));
    match parts.filter(|(_, (serials, _))| serials.contains(':') && serials.contains(char::is_numeric)) {
        Some((quantity, (_, rest))) => format!("{quantity} {}", rest.split(',').nth(1).unwrap_or(rest)),
        None => name.to_owned(),
    }
}

/// How much a line is like the header: by the roles that it names, and then by how surely.
pub(super) fn score(headings: &[Heading], options: &WindOptions) -> (usize, usize) {
    let best = |role| headings.iter().filter_map(|heading| heading.fit(role)).min();
    // A V without a U is volts.
    let roles = Role::CHOOSABLE.into_iter().filter(|&role| role != Role::V || best(Role::U).is_some());
    let fits: Vec<_> = roles.chain([Role::End]).filter_map(best).collect();
    let is_chosen =
        |heading: &&Heading| options.columns.iter().any(|own| own.column.eq_ignore_ascii_case(&heading.name));
    let is_known = |heading: &&Heading| {
        is_chosen(heading)
            || heading.plain == "start_s"
            || Role::CHOOSABLE.into_iter().any(|role| heading.fit(role).is_some())
    };
    // A title may have the words of several roles in one cell.
    let roles = (fits.len() + headings.iter().filter(is_chosen).count())
        .min(headings.iter().filter(is_known).count());
    (roles, fits.iter().filter(|&&fit| fit == Fit::Exact).count())
}

/// The columns that are read.
pub(super) struct Columns {
    pub headings: Vec<Heading>,
    places: [Option<usize>; Role::COUNT],
    /// Of the speed, or of both components. None if each cell must state its own.
    pub unit: Option<Unit>,
    /// How many degrees the units of the direction and of the head's angle have.
    pub degrees: [f64; 2],
}

impl Columns {
    pub fn choose(headings: Vec<Heading>, options: &WindOptions, remarks: &mut Vec<String>) -> Result<Self> {
        let mut columns = Self { headings, places: [None; Role::COUNT], unit: None, degrees: [1.0; 2] };
        for choice in &options.columns {
            columns.places[choice.role as usize] = Some(columns.named_by(choice)?);
        }
        columns.choose_time()?;
        columns.choose_wind(remarks)?;
        columns.choose_head()?;
        columns.unit = columns.speed_unit(options.unit, remarks)?;
        columns.degrees = [Role::Direction, Role::Head].map(|role| {
            let stated =
                |own: &Heading| degrees_among(&own.words_below).or_else(|| degrees_among(&own.words));
            columns.heading(role).and_then(stated).unwrap_or(1.0)
        });
        Ok(columns)
    }

    pub fn place(&self, role: Role) -> Option<usize> {
        self.places[role as usize]
    }

    pub fn heading(&self, role: Role) -> Option<&Heading> {
        self.place(role).map(|place| &self.headings[place])
    }

    pub fn name(&self, role: Role) -> &str {
        self.heading(role).map_or(role.name(), |heading| &heading.name)
    }

    /// The role that the column at `place` has.
    pub fn role_at(&self, place: usize) -> Option<Role> {
        Role::CHOOSABLE.into_iter().find(|&role| self.place(role) == Some(place))
    }

    pub fn last_place(&self) -> usize {
        self.places.iter().flatten().copied().max().unwrap_or(0)
    }

    /// Such as "`TIMESTAMP`, `WS` in m/s, `WindDir`".
    pub fn description(&self) -> String {
        let describe = |role| {
            let unit = self.unit.filter(|_| matches!(role, Role::Speed | Role::U | Role::V));
            Some(format!(
                "`{}`{}",
                self.heading(role)?.name,
                unit.map(|unit| format!(" in {unit}")).unwrap_or_default()
            ))
        };
        Role::CHOOSABLE.into_iter().chain([Role::End]).filter_map(describe).collect::<Vec<_>>().join(", ")
    }

    fn listed(&self, places: impl IntoIterator<Item = usize>) -> String {
        let named =
            places.into_iter().filter(|&place| !self.headings[place].name.is_empty()).take(MAX_LISTED);
        named
            .map(|place| format!("{} `{}`", place + 1, self.headings[place].name))
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn all(&self) -> String {
        self.listed(0..self.headings.len())
    }

    fn named_by(&self, ColumnChoice { role, column }: &ColumnChoice) -> Result<usize> {
        let wanted = column.to_lowercase();
        let matching = |test: &dyn Fn(usize, String) -> bool| -> Vec<usize> {
            (0..self.headings.len())
                .filter(|&place| test(place, self.headings[place].name.to_lowercase()))
                .collect()
        };
        let ways = [
            matching(&|_, name| name == wanted),
            matching(&|place, _| wanted.parse() == Ok(place + 1)),
            matching(&|_, name| name.contains(&wanted)),
        ];
        match ways.iter().find(|found| !found.is_empty()).map(Vec::as_slice) {
            Some(&[only]) => Ok(only),
            _ => bail!("--wind-column {}={column} must name or number one of {}", role.name(), self.all()),
        }
    }

    /// The columns that mean `role` the most surely, of those that have no role yet.
    fn candidates(&self, role: Role) -> Vec<usize> {
        let fit =
            |place: usize| self.headings[place].fit(role).filter(|_| !self.places.contains(&Some(place)));
        let best = (0..self.headings.len()).filter_map(fit).min();
        (0..self.headings.len()).filter(|&place| best.is_some() && fit(place) == best).collect()
    }

    /// Gives the `role` to the one column that means it, and tells whether it has one.
    fn fill(&mut self, role: Role) -> Result<bool> {
        if self.place(role).is_none() {
            let candidates = self.candidates(role);
            ensure!(
                candidates.len() <= 1,
                "its {0} could be in the columns {1}; choose one with --wind-column {0}=NAME, or give its number",
                role.name(),
                self.listed(candidates)
            );
            self.places[role as usize] = candidates.first().copied();
        }
        Ok(self.place(role).is_some())
    }

    fn choose_time(&mut self) -> Result<()> {
        let exact = |name: &str| self.headings.iter().position(|heading| heading.plain == name);
        let [seconds, utc, start, end] = ["time_s", "utc", "start_s", "end_s"].map(exact);
        let is_chosen =
            [Role::Seconds, Role::Time, Role::Date].iter().any(|&role| self.place(role).is_some());
        if !is_chosen && seconds.or(utc).is_none() && start.or(end).is_some() {
            let missing = if start.is_none() { "start_s" } else { "end_s" };
            ensure!(
                start.and(end).is_some(),
                "there is no column {missing} among {}; steps need start_s, end_s and speed_mps",
                self.all()
            );
            (self.places[Role::Seconds as usize], self.places[Role::End as usize]) = (start, end);
            return Ok(());
        }
        ensure!(
            is_chosen || seconds.and(utc).is_none(),
            "it has both time_s and utc, which may disagree; choose with --wind-column seconds=time_s or time=utc"
        );
        if self.place(Role::Seconds).is_some() || (!is_chosen && self.fill(Role::Seconds)?) {
            return Ok(());
        }
        let has_time = self.fill(Role::Time)?;
        // Beside a column of whole stamps, other dates do not matter.
        if !has_time || self.candidates(Role::Date).len() == 1 {
            self.fill(Role::Date)?;
        }
        ensure!(
            has_time || self.place(Role::Date).is_some(),
            "there is no column of times among {}; choose it with --wind-column time=NAME, or seconds=NAME if it \
             counts from the recording's start",
            self.all()
        );
        Ok(())
    }

    fn choose_wind(&mut self, remarks: &mut Vec<String>) -> Result<()> {
        let is_chosen = |roles: [Role; 2]| roles.iter().any(|&role| self.place(role).is_some());
        let are_found = |roles: [Role; 2]| roles.iter().all(|&role| !self.candidates(role).is_empty());
        let (polar, components) = ([Role::Speed, Role::Direction], [Role::U, Role::V]);
        ensure!(
            !(is_chosen(polar) && is_chosen(components)),
            "choose either a speed and a direction, or u and v"
        );
        if is_chosen(components) || (are_found(components) && !is_chosen(polar) && !are_found(polar)) {
            ensure!(
                self.fill(Role::U)? && self.fill(Role::V)?,
                "choose both u and v with --wind-column, among {}",
                self.all()
            );
            remarks.push(format!(
                "`{}` is taken as the wind towards the east and `{}` towards the north; if the sensor's axes are \
                 turned from these, set the zero to match",
                self.name(Role::U),
                self.name(Role::V)
            ));
            return Ok(());
        }
        ensure!(
            self.fill(Role::Speed)?,
            "there is no column of wind speed, such as speed_mps, among {}; choose it with --wind-column speed=NAME, \
             or its components with u=NAME and v=NAME",
            self.all()
        );
        if !self.fill(Role::Direction)? && self.place(Role::End).is_none() {
            remarks.push(format!(
                "it has no direction among {}, so wind angles stay empty; if one is, import into a new folder with \
                 --wind-column direction=NAME",
                self.all()
            ));
        }
        if let Some(heading) = self.heading(Role::Direction).filter(|own| own.words.any("mag magnetic")) {
            remarks.push(format!(
                "`{}` counts from magnetic north, so take the zero from there too",
                heading.name
            ));
        }
        Ok(())
    }

    fn choose_head(&mut self) -> Result<()> {
        let is_near = |own: &&Heading| {
            own.plain.split('_').next() == Some("head") && !own.words.any("wind temp temperature")
        };
        if !self.fill(Role::Head)?
            && let Some(Heading { name, .. }) = self.headings.iter().find(is_near)
        {
            bail!(
                "is the column {name} the head's angle? Name it head_deg if so, and something without `head` if not"
            );
        }
        Ok(())
    }

    fn speed_unit(&self, given: Option<Unit>, remarks: &mut Vec<String>) -> Result<Option<Unit>> {
        let headings = || [Role::Speed, Role::U, Role::V].into_iter().filter_map(|role| self.heading(role));
        let name = &headings().next().context("it has no speeds")?.name;
        let statements = || headings().flat_map(|heading| [&heading.words_below, &heading.words]);
        ensure!(
            !statements().any(|words| words.any("bft beaufort")),
            "`{name}` is in Beaufort, which is too coarse; export it in m/s"
        );
        let mut stated = statements().filter_map(Unit::among);
        let unit = given.or_else(|| stated.next());
        if let Some((unit, other)) = unit.zip(stated.find(|&other| Some(other) != unit)) {
            ensure!(
                given.is_some(),
                "`{name}` is stated both in {unit} and in {other}; say which with --wind-unit"
            );
            remarks
                .push(format!("`{name}` is stated in {other}, but is read in {unit}, as --wind-unit says"));
        }
        Ok(unit)
    }
}
