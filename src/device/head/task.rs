//! Runs a driver as a tokio task, on a thread of its own so that it outlives the event loop.

use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::watch;
use tokio::time::MissedTickBehavior;

use super::{Head, HeadReport};
use crate::device::serial::{Reporter, Reports, report_queue};
use crate::device::{HostClock, Trouble};
use crate::profile::CableLimits;
use crate::units::{HeadAngle, HostTime};

pub const READ_INTERVAL: Duration = Duration::from_millis(250);
/// Soon enough for the cause to be known when the head is declared lost.
pub const ANSWER_WAIT: Duration = Duration::from_millis(1500);
/// Enough for a request under way to time out, and then for a stop to be sent.
const CLOSING_WAIT: Duration = Duration::from_secs(8);

/// One protocol. Each method connects if need be, and ends within seconds.
pub trait Driver: Send + 'static {
    /// The angle; none if there is no news, and no cause for alarm yet.
    async fn read(&mut self) -> Result<Option<HeadAngle>, Trouble>;
    async fn turn_to(&mut self, target: HeadAngle) -> Result<(), Trouble>;
    async fn stop(&mut self) -> Result<(), Trouble>;
    /// See [`HeadReport::Range`].
    fn range(&self) -> Option<CableLimits> {
        None
    }
    async fn close(&mut self) {}
}

#[derive(Clone, Copy)]
enum Order {
    TurnTo(HeadAngle),
    Stop,
}

/// A running driver. An order replaces any that has not been sent yet, so none can pile up.
pub struct Task {
    orders: Option<watch::Sender<Order>>,
    reports: Reports<HeadReport>,
    finished: mpsc::Receiver<()>,
}

pub fn start(driver: impl Driver, clock: HostClock) -> Result<Task> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (reporter, reports) = report_queue(clock);
    let (orders, inbox) = watch::channel(Order::Stop);
    let (running, finished) = mpsc::channel();
    let work = move || {
        runtime.block_on(serve(driver, inbox, reporter));
        drop(running);
    };
    std::thread::Builder::new()
        .name("head".to_owned())
        .spawn(work)
        .context("cannot start the head's driver")?;
    Ok(Task { orders: Some(orders), reports, finished })
}

/// A stop is repeated until it gets through. A move never is: by then it may not be wanted.
async fn serve(
    mut driver: impl Driver,
    mut inbox: watch::Receiver<Order>,
    mut reporter: Reporter<HeadReport>,
) {
    let mut ticks = tokio::time::interval(READ_INTERVAL);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut stop_owed, mut range) = (false, None);
    loop {
        let order = tokio::select! {
            biased;
            changed = inbox.changed() => match changed {
                Ok(()) => Some(*inbox.borrow_and_update()),
                Err(_) => break,
            },
            _ = ticks.tick() => stop_owed.then_some(Order::Stop),
        };
        let outcome = match order {
            Some(Order::TurnTo(target)) => driver.turn_to(target).await.map(|()| None),
            Some(Order::Stop) => driver.stop().await.map(|()| None),
            None => driver.read().await,
        };
        stop_owed =
            matches!(order, Some(Order::Stop)) && outcome.as_ref().is_err_and(|trouble| !is_final(trouble));
        if std::mem::replace(&mut range, driver.range()) != range {
            range.into_iter().for_each(|range| reporter.send(HeadReport::Range(range)));
        }
        match outcome {
            Ok(Some(angle)) => reporter.send(HeadReport::Angle { angle, measured: true }),
            Ok(None) => {}
            Err(why @ (Trouble::BeyondRange { .. } | Trouble::SouthZero)) => {
                reporter.send(HeadReport::Refused(why))
            }
            Err(trouble) => reporter.complain(trouble),
        }
    }
    driver.close().await;
}

/// Whether an order was turned down, so that sending it again is no use.
fn is_final(trouble: &Trouble) -> bool {
    matches!(trouble, Trouble::OrderDeclined { .. } | Trouble::FlairOnlyRead)
}

impl Task {
    fn order(&self, order: Order) {
        if let Some(orders) = &self.orders {
            orders.send_replace(order);
        }
    }
}

impl Head for Task {
    fn turn_to(&mut self, _now: HostTime, target: HeadAngle) {
        self.order(Order::TurnTo(target));
    }

    fn stop(&mut self, _now: HostTime) {
        self.order(Order::Stop);
    }

    fn next_report(&mut self, now: HostTime) -> Option<(HostTime, HeadReport)> {
        self.reports.next(now)
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        // The task still sees the last order before it sees that no more can come.
        self.orders = None;
        self.finished.recv_timeout(CLOSING_WAIT).ok();
    }
}
