//! Work on all processors, with results taken in order and memory bounded.

use std::sync::mpsc::sync_channel;

use anyhow::{Context, Result};

/// Each worker holds up to about 45 MB, so this many keep a command under 512 MiB.
const MAX_WORKERS: usize = 8;

/// Runs `work` on each index below `count`, and hands the results to `take` in that order.
pub fn in_order<T: Send>(
    count: usize,
    work: impl Fn(usize) -> Result<T> + Sync,
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let workers = rayon::current_num_threads().min(MAX_WORKERS).min(count);
    let work = &work;
    std::thread::scope(|scope| {
        let start = |first| {
            let (sender, receiver) = sync_channel(1);
            // A worker ends early when its receiver is gone, which is how an error stops them all.
            scope
                .spawn(move || (first..count).step_by(workers).all(|index| sender.send(work(index)).is_ok()));
            receiver
        };
        let results: Vec<_> = (0..workers).map(start).collect();
        (0..count).try_for_each(|index| take(results[index % workers].recv().context("a worker stopped")??))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_come_in_order_until_the_first_error() {
        let mut taken = Vec::new();
        let work = |index| if index == 50 { anyhow::bail!("fifty") } else { Ok(index) };
        let outcome = in_order(1000, work, |index| {
            taken.push(index);
            Ok(())
        });
        assert_eq!(outcome.unwrap_err().to_string(), "fifty");
        assert_eq!(taken, (0..50).collect::<Vec<_>>());
    }
}
