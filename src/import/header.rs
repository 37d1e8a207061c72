//! What the session's header says of the imported prototypes.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::Request;
use super::source::{Source, channels_before};
use crate::profile::{Playback, Profile, Prototype, Role};
use crate::session::{Header, Origin, Session, names};
use crate::units::Channel;

/// The name of a profile that nobody gave.
const GUESSED: &str = "imported";

pub(super) fn for_new_session(
    request: &Request,
    sources: &[Source],
    warnings: &mut Vec<String>,
) -> Result<Header> {
    let mut profile = match &request.profile {
        Some(profile) => profile.clone(),
        None => bare_profile(request, sources, warnings)?,
    };
    sources.iter().try_for_each(|source| listed(&profile, source).map(drop))?;
    ensure!(
        request.seed.is_none() || profile.playback.is_some(),
        "--seed names a stimulus, but the profile has no [playback]; give the profile that `windrig stimulus` was given"
    );
    profile.sync.seed = request.seed.or(profile.sync.seed);
    profile.validate()?;
    let mut header = Header::new(Origin::Imported, profile);
    header.started_utc = request.start_utc();
    header.site.clone_from(&request.site);
    header.zero_deg = request.zero.unwrap_or(header.zero_deg);
    Ok(header)
}

/// The prototypes that an existing session does not know yet. Refuses options that contradict it.
pub(super) fn newcomers(
    request: &Request,
    session: &Session,
    sources: &[Source],
    warnings: &mut Vec<String>,
) -> Result<Vec<Prototype>> {
    check_options_agree(request, session)?;
    let known = &session.header.profile;
    let Some(profile) = &request.profile else {
        return guess_prototypes(known, sources, warnings);
    };
    let mut newcomers: Vec<Prototype> = Vec::new();
    for source in sources {
        let listed = listed(profile, source)?;
        match known.prototype(&listed.name) {
            Some(stored) => ensure!(
                stored == listed,
                "the session describes `{}` otherwise than --profile does; leave --profile out, \
                 and correct roles or azimuths in the session's {}",
                listed.name,
                names::CORRECTIONS
            ),
            None if newcomers.iter().any(|newcomer| newcomer.name == listed.name) => {}
            None => newcomers.push(Prototype { card: None, ..listed.clone() }),
        }
    }
    Ok(newcomers)
}

/// TOML lets an array of tables go on at the end of a file, so the header too is only appended to.
pub(super) fn append_prototypes(session: &Path, prototypes: &[Prototype]) -> Result<()> {
    let path = session.join(names::HEADER);
    let append = |prototype| -> Result<()> {
        let mut file = File::options().append(true).open(&path)?;
        Ok(write!(file, "\n[[profile.prototype]]\n{}", toml::to_string(prototype)?)?)
    };
    prototypes.iter().try_for_each(append).with_context(|| format!("cannot write {}", path.display()))
}

fn check_options_agree(request: &Request, session: &Session) -> Result<()> {
    let header = &session.header;
    let seed = session.schedule().map(|schedule| schedule.seed);
    if request.seed.is_some() && request.seed != seed {
        let has = seed.map_or("no bursts".to_owned(), |seed| format!("seed {seed}"));
        bail!("the session has {has}, which --seed cannot change; leave it out, or import into a new folder");
    }
    ensure!(
        request.site.is_none() || request.site == header.site,
        "--site cannot change the site of an existing session; leave it out"
    );
    ensure!(
        request.zero.is_none_or(|zero| zero == session.zero()),
        "the session's zero is {}°; to change it, write `zero_deg = ...` in its {}",
        session.zero().degrees(),
        names::CORRECTIONS
    );
    ensure!(
        request.start.is_none() || request.wind.is_some() || request.start_utc() == header.started_utc,
        "for an existing session, --start only places a --wind table; leave it out, since `align` finds where audio begins"
    );
    Ok(())
}

fn listed<'a>(profile: &'a Profile, source: &Source) -> Result<&'a Prototype> {
    profile.prototype(&source.prototype).with_context(|| {
        let names: Vec<_> = profile.prototypes.iter().map(|prototype| prototype.name.as_str()).collect();
        format!(
            "the profile has no prototype `{}`; with --audio, name one of: {}",
            source.prototype,
            names.join(", ")
        )
    })
}

fn bare_profile(request: &Request, sources: &[Source], warnings: &mut Vec<String>) -> Result<Profile> {
    let mut profile = Profile::of_prototypes(GUESSED, Vec::new());
    profile.prototypes = guess_prototypes(&profile, sources, warnings)?;
    if request.seed.is_some() {
        profile.playback = Some(Playback::default());
        warnings.push(format!(
            "without --profile, a burst is expected every {}, and what was played between them is unknown; \
             for places in the stimulus, import with the profile that `windrig stimulus` was given",
            humantime::format_duration(profile.sync.every)
        ));
    }
    Ok(profile)
}

/// A prototype with all of its file's channels for each name that the `profile` lacks.
fn guess_prototypes(
    profile: &Profile,
    sources: &[Source],
    warnings: &mut Vec<String>,
) -> Result<Vec<Prototype>> {
    let known = &profile.prototypes;
    // It was taken as exposed for being alone. Which of two was shielded, only the user can say.
    let was_lone = known.first().filter(|first| {
        profile.name == GUESSED && first.role == Role::Exposed && role_named(&first.name).is_none()
    });
    let mut all = known.clone();
    for source in sources {
        let name = &source.prototype;
        if all.iter().any(|prototype| prototype.name == *name) {
            continue;
        }
        if let Some(meant) = known.iter().find(|known| strsim::damerau_levenshtein(&known.name, name) == 1)
            && name.chars().all(char::is_alphabetic)
            && name.len() > 3
        {
            bail!(
                "the session has no prototype `{name}`. Did you mean `{}`? To add a new one, give --profile",
                meant.name
            );
        }
        if let Some(other) =
            sources.iter().find(|other| other.is_same_file(source) && other.prototype != *name)
        {
            bail!(
                "`{name}` and `{}` share {}; give a --profile that says which channels are whose",
                other.prototype,
                source.path.display()
            );
        }
        let is_lone = known.is_empty() && sources.iter().all(|other| other.prototype == *name);
        let role = role_named(name).or(is_lone.then_some(Role::Exposed)).unwrap_or_else(|| {
            let taken = was_lone.is_some()
                || all.iter().any(|prototype| prototype.role == Role::Shielded)
                || sources.iter().any(|other| role_named(&other.prototype) == Some(Role::Shielded));
            let (role, word) = if taken { (Role::Exposed, "exposed") } else { (Role::Shielded, "shielded") };
            warnings.push(format!(
                "no profile gives the role of `{name}`, so it is taken as {word}; \
                 if it was not, set `role` under [prototype.{name}] in the session's {}",
                names::CORRECTIONS
            ));
            role
        });
        all.push(Prototype {
            name: name.clone(),
            role,
            card: None,
            channels: (0..channels_before(sources, name, usize::MAX)).map(Channel::from_index).collect(),
            mic_azimuth_deg: None,
            mic_pairs: None,
            mic_dbfs_at_94_db: None,
        });
    }
    if let Some(Prototype { name, .. }) = was_lone.filter(|_| all.len() > known.len())
        && all.iter().all(|prototype| prototype.role == Role::Exposed)
    {
        warnings.push(format!(
            "no prototype is shielded; if `{name}` was, set `role = \"shielded\"` under [prototype.{name}] in the session's {}",
            names::CORRECTIONS
        ));
    }
    Ok(all.split_off(known.len()))
}

fn role_named(name: &str) -> Option<Role> {
    name.to_lowercase().split(|letter: char| !letter.is_alphabetic()).find_map(|word| match word {
        "shielded" => Some(Role::Shielded),
        "exposed" | "unshielded" => Some(Role::Exposed),
        _ => None,
    })
}
