//! What Windows and macOS share: the clocks, sleep and sound are reached only through portable crates.

use std::convert::Infallible;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::Result;

use super::{CardError, CardReading, HardwareFormat, Wakefulness};
use crate::units::{HostTime, SampleRate, Seconds};

/// A port's only name is the one that the system lists.
pub const STABLE_PORT_NAMES: Option<&str> = None;
/// Asked for fewer channels than a card has, the system may refuse, or mix them.
pub const OPENS_ALL_INPUTS: bool = true;
/// Well above the ticks of up to 16 ms in which Windows counts its waking time.
const SHORTEST_SLEEP_NS: u64 = 250_000_000;

/// Host time, which runs on while the host sleeps.
pub fn time() -> HostTime {
    HostTime(zeitstempel::now() as f64 * 1e-9)
}

/// How much of host time has been spent suspended.
pub fn asleep() -> Seconds {
    static KNOWN_NS: AtomicU64 = AtomicU64::new(0);
    // In this order a delay between the two readings cannot pass for sleep.
    let seeming = zeitstempel::now().saturating_sub(zeitstempel::now_awake());
    if seeming > KNOWN_NS.load(Relaxed) + SHORTEST_SLEEP_NS {
        KNOWN_NS.fetch_max(seeming, Relaxed);
    }
    Seconds(KNOWN_NS.load(Relaxed) as f64 * 1e-9)
}

/// On Windows it lasts no longer than the thread that took it.
pub struct SleepLock {
    _held: keepawake::KeepAwake,
}

impl SleepLock {
    pub fn take() -> Result<(Self, Wakefulness)> {
        let mut request = keepawake::Builder::default();
        // A laptop with Modern Standby pauses its programs when its screen goes off.
        request.idle(true).display(cfg!(windows)).app_name("windrig").reason("Recording a trip");
        Ok((Self { _held: request.create()? }, Wakefulness::TimerOnly))
    }
}

/// The ids that the system lists already survive replugging.
pub fn lasting_id(_: &str) -> Option<String> {
    None
}

/// There never is one, since no card's own driver is within reach.
pub struct DirectCard {
    never: Infallible,
    pub format: HardwareFormat,
    pub slack: Seconds,
}

impl DirectCard {
    pub fn open(
        _: &str,
        _: SampleRate,
        _: u16,
        _: Seconds,
        _: Option<HardwareFormat>,
    ) -> Result<Option<Self>, CardError> {
        Ok(None)
    }

    pub fn read(&mut self, _: &dyn Fn() -> HostTime) -> CardReading<'_> {
        match self.never {}
    }
}
