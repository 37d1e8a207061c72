//! The terminal's part in `--serve`: showing the link, and staying until the phones have the verdict.

use std::io::{IsTerminal, stderr};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::Result;
use qrcode::{Color, EcLevel, QrCode};
use ratatui::crossterm::style::{self, Stylize};

use super::signals::Forwarding;
use crate::cli::console::say;
use windrig::record::Operator;
use windrig::remote::{Door, Epilogue, Link, Server, networks};
use windrig::units::Seconds;

/// In modules. The standard's four would not fit the dashboard.
const QUIET_ZONE: usize = 2;
/// For clients that are connected.
const DELIVERY: Duration = Duration::from_secs(3);
/// For a phone that is asleep. At a terminal, whoever is in a hurry can press Ctrl-C.
const AT_A_TERMINAL: Duration = Duration::from_secs(600);
/// Elsewhere a script may be waiting.
const UNATTENDED: Duration = Duration::from_secs(30);
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// A link with its QR code, whose lines are to be drawn light on dark.
#[derive(Clone)]
pub(super) struct Invitation {
    pub link: Link,
    pub code: Vec<String>,
}

#[derive(Clone)]
pub(super) struct Phones {
    pub server: Server,
    /// There is at least one.
    pub invitations: Vec<Invitation>,
    /// What a phone needs in order to get there.
    pub advice: String,
}

impl Phones {
    /// Begins to serve, and says where.
    pub fn invite(door: Door, operator: Operator) -> Result<Self> {
        let invite = |link: Link| Ok(Invitation { code: qr_code(&link.url)?, link });
        let invitations: Vec<_> = door.links().into_iter().map(invite).collect::<Result<_>>()?;
        let advice = advice(door.is_local());
        let phones = Self { server: door.serve(operator)?, invitations, advice };
        for line in &phones.invitations[0].code {
            let lit = line.as_str().with(style::Color::AnsiValue(231)).on(style::Color::AnsiValue(16));
            if stderr().is_terminal() { say(lit) } else { say(line) }
        }
        phones.invitations.iter().for_each(|invitation| say(invitation.caption()));
        say(&phones.advice);
        Ok(phones)
    }

    /// Returns once the verdict has been delivered, or has waited long enough.
    pub fn take_leave(self, epilogue: Epilogue, is_in_a_hurry: bool) {
        let Self { server, .. } = self;
        server.announce(epilogue);
        let ((ask, asked), began) = (mpsc::channel(), Instant::now());
        let _signals = Forwarding::to(move || _ = ask.send(()));
        let wait = |longest: Duration, is_needed: &dyn Fn() -> bool| {
            while is_needed() && began.elapsed() < longest {
                asked.recv_timeout(LOOK_EVERY).err()?;
            }
            Some(())
        };
        let is_owed = || server.pages_waiting() > 0;
        if wait(DELIVERY, &|| server.is_being_read() || is_owed()).is_some() && is_owed() && !is_in_a_hurry {
            let longest = if stderr().is_terminal() { AT_A_TERMINAL } else { UNATTENDED };
            say(format_args!(
                "The session is closed. Its verdict waits up to {} for {} phone(s); Ctrl-C leaves now.",
                Seconds::from(longest),
                server.pages_waiting()
            ));
            wait(longest, &is_owed);
        }
    }
}

impl Invitation {
    pub fn caption(&self) -> String {
        let interface = self.link.interface.as_ref().map(|name| format!(" ({name})"));
        format!("Link  {}{}", self.link.url, interface.unwrap_or_default())
    }
}

fn advice(is_local: bool) -> String {
    if !is_local {
        return "Open it on a phone that is on the same network. Whoever has the link can end the trip, and it \
                is not encrypted."
            .into();
    }
    let options: Vec<_> =
        networks().iter().take(3).map(|own| format!("`--serve {}` ({})", own.ip, own.interface)).collect();
    let option = if options.is_empty() { "`--serve 0.0.0.0`".into() } else { options.join(" or ") };
    format!(
        "Only this computer can open this link. For a phone, put both on the rig's own network, and start with {option}."
    )
}

/// Each line holds two rows of modules, and the light ones are drawn.
fn qr_code(text: &str) -> Result<Vec<String>> {
    let code = QrCode::with_error_correction_level(text, EcLevel::L)?;
    let inside = |place: usize| place.checked_sub(QUIET_ZONE).filter(|&place| place < code.width());
    let is_light = |x, y| inside(x).zip(inside(y)).is_none_or(|place| code[place] == Color::Light);
    let letter =
        |x, y| [[' ', '▄'], ['▀', '█']][usize::from(is_light(x, y))][usize::from(is_light(x, y + 1))];
    let side = code.width() + 2 * QUIET_ZONE;
    Ok((0..side).step_by(2).map(|y| (0..side).map(|x| letter(x, y)).collect()).collect())
}
