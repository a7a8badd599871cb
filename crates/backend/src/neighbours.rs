//! Shares the cores with other programs, without changing any result.
//!
//! OpenMP's threads spin for milliseconds while they wait for each other. That is fastest while each
//! has a core, and many times slower once one of them has to queue behind a neighbour.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::Device;
use crate::shim::{self, HAS_ONE_CORE};

/// Long enough for the system's clock, which counts in ticks.
const INTERVAL: Duration = Duration::from_millis(200);
const TICKS_PER_SECOND: f64 = 100.0;
/// A neighbour that shares a core with one of our threads gets half of it.
const TOLERATED_CORES: f64 = 0.35;

/// Watches how many cores other programs take. Only Linux tells.
#[derive(Debug)]
pub struct Neighbours {
    /// `None` if there is nothing to watch.
    last: Option<(Instant, Usage)>,
    /// While this lives, so does a second team of threads.
    sleepers: Option<Sender<()>>,
}

impl Neighbours {
    /// For work on `device`.
    pub fn new(device: Device) -> Self {
        let has_threads = device == Device::Cpu && tch::get_num_threads() > 1;
        let usage = has_threads.then(Usage::now).flatten();
        Self { last: usage.map(|usage| (Instant::now(), usage)), sleepers: None }
    }

    /// Adapts to what the neighbours have lately taken. It is cheap enough to call at each step.
    pub fn make_room(&mut self) {
        let Some((at, before)) = self.last.filter(|(at, _)| at.elapsed() >= INTERVAL) else {
            return;
        };
        let Some(usage) = Usage::now() else { return };
        self.last = Some((Instant::now(), usage));
        let free = usage.free_since(before, at.elapsed());
        let threads = f64::from(tch::get_num_threads()).min(usage.cores);
        let is_crowded = free < threads - TOLERATED_CORES;
        HAS_ONE_CORE.store(is_crowded && free < 2.0 - TOLERATED_CORES, Relaxed);
        self.sleepers = is_crowded.then(|| self.sleepers.take().unwrap_or_else(start_sleepers));
    }
}

impl Drop for Neighbours {
    fn drop(&mut self) {
        if self.sleepers.is_some() {
            HAS_ONE_CORE.store(false, Relaxed);
        }
    }
}

/// `libgomp` reads its spin count once, when it is loaded. But it all but stops spinning while it has
/// more threads than there are cores, even if they sleep.
fn start_sleepers() -> Sender<()> {
    let (sender, receiver) = mpsc::channel();
    _ = thread::Builder::new().name("sleepers".into()).spawn(move || {
        _ = shim::on_all_threads(2, 1, &|_| {});
        _ = receiver.recv();
    });
    sender
}

/// The cores that this process may use, and the ticks for which others have used them.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Usage {
    cores: f64,
    of_others: f64,
}

impl Usage {
    fn now() -> Option<Self> {
        let [machine, own, status] =
            ["/proc/stat", "/proc/self/stat", "/proc/self/status"].map(fs::read_to_string);
        Self::parse(&machine.ok()?, &own.ok()?, &status.ok()?)
    }

    /// See `proc_stat(5)` and `proc_pid_stat(5)`.
    fn parse(machine: &str, own: &str, status: &str) -> Option<Self> {
        let allowed = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"))?;
        let is_allowed = |core: u32| {
            allowed.trim().split(',').any(|range| {
                let (first, last) = range.split_once('-').unwrap_or((range, range));
                first.parse().is_ok_and(|first: u32| first <= core)
                    && last.parse().ok() >= Some(core)
            })
        };
        let numbers = |text: &str| -> Vec<f64> {
            text.split_whitespace().filter_map(|word| word.parse().ok()).collect()
        };
        let [user, system, _, _, _, niceness, ..] = *numbers(own.rsplit_once(')')?.1).get(10..)?
        else {
            return None;
        };

        let mut usage = Self { cores: 0.0, of_others: -user - system };
        for line in machine.lines().filter_map(|line| line.strip_prefix("cpu")) {
            let (core, ticks) = line.split_once(' ')?;
            if let ([user, nice, system, ..], true) =
                (&numbers(ticks)[..], core.parse().is_ok_and(is_allowed))
            {
                usage.cores += 1.0;
                // Programs of a lower priority get only what we leave.
                usage.of_others += user + system + if niceness > 0.0 { *nice } else { 0.0 };
            }
        }
        Some(usage)
    }

    fn free_since(self, before: Self, time: Duration) -> f64 {
        self.cores - (self.of_others - before.of_others) / TICKS_PER_SECOND / time.as_secs_f64()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_other_programs_on_the_allowed_cores_count() {
        let machine =
            "cpu  9 9 9 9\ncpu0 100 7 20 5\ncpu1 1000 0 0 0\ncpu2 30 0 5 5\ncpu3 1 2 3 4\nintr 5";
        let usage = |niceness| {
            let own = format!("7 (a 1) b) R 1 7 7 0 -1 4 9 0 0 0 50 9 3 3 20 {niceness} 1 0");
            Usage::parse(machine, &own, "Name:\ta\nCpus_allowed_list:\t0,2-3\n").unwrap()
        };
        assert_eq!(usage(0), Usage { cores: 3.0, of_others: 100.0 });
        assert_eq!(usage(5), Usage { cores: 3.0, of_others: 109.0 });
        let before = Usage { cores: 3.0, of_others: 25.0 };
        assert_eq!(usage(0).free_since(before, Duration::from_millis(500)), 1.5);
    }
}
