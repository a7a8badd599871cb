//! `bench --against`: the working tree's benchmarks interleaved with those of another commit.

mod builds;
mod comparison;
mod criterion;
mod table;

use std::ffi::OsStr;

use anyhow::{Result, ensure};

use crate::process::{print, say};
use crate::workspace::Workspace;
use crate::{files, snapshot};
pub(crate) use builds::is_wrapping_rustc;
use comparison::{Comparison, Verdict};

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Old,
    New,
}

pub(crate) fn compare(
    workspace: &Workspace,
    reference: &OsStr,
    filter: Option<&OsStr>,
) -> Result<()> {
    let commit = snapshot::resolve(workspace.root(), reference)?;
    workspace.set_up(None)?;
    let _lock = files::lock(&workspace.target("against/lock"))?;
    let [old, new] = builds::build_both(workspace, &commit)?;

    let (old_names, new_names) = (old.list(filter)?, new.list(filter)?);
    ensure!(!old_names.is_empty() || !new_names.is_empty(), "no benchmark matches the filter");
    let (shared, added): (Vec<_>, Vec<_>) =
        new_names.iter().cloned().partition(|name| old_names.contains(name));
    let removed: Vec<_> = old_names.into_iter().filter(|name| !new_names.contains(name)).collect();

    let comparisons = measure_interleaved(
        shared,
        |side, name| if side == Side::Old { old.time(name) } else { new.time(name) },
        |round, pending| say(&format!("Round {round}: {pending} to measure")),
    )?;
    print(&table::markdown(&commit, &comparisons, &added, &removed))?;

    let slower = comparisons.iter().filter(|each| each.verdict() == Some(Verdict::Slower));
    let slower: Vec<&str> = slower.map(|each| each.name.as_str()).collect();
    ensure!(slower.is_empty(), "slower than at {commit}: {}", slower.join(", "));
    Ok(())
}

/// Measures each benchmark until it has a verdict.
///
/// The two times of a pair are taken back to back, so that the machine's drift cancels. The pairs of
/// one benchmark are spread over the whole run, so that one bad minute does not spoil them all.
fn measure_interleaved(
    names: Vec<String>,
    mut time: impl FnMut(Side, &str) -> Result<f64>,
    on_round: impl Fn(usize, usize),
) -> Result<Vec<Comparison>> {
    let mut comparisons: Vec<_> = names.into_iter().map(Comparison::new).collect();
    for round in 1.. {
        let pending: Vec<_> =
            comparisons.iter_mut().filter(|each| each.verdict().is_none()).collect();
        if pending.is_empty() {
            break;
        }
        on_round(round, pending.len());
        for comparison in pending {
            let name = &comparison.name;
            // The order alternates, in case going second is an advantage.
            let (old, new) = if round % 2 == 1 {
                (time(Side::Old, name)?, time(Side::New, name)?)
            } else {
                let new = time(Side::New, name)?;
                (time(Side::Old, name)?, new)
            };
            comparison.add(old, new);
        }
    }
    Ok(comparisons)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A seeded machine whose speed drifts by a third, and on which one run in ten is disturbed.
    struct Machine {
        state: u64,
        runs: f64,
        jitter: f64,
    }

    impl Machine {
        fn uniform(&mut self) -> f64 {
            self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1);
            (self.state >> 11) as f64 / (1u64 << 53) as f64
        }

        fn time(&mut self, work: f64) -> f64 {
            self.runs += 1.0;
            let normal: f64 = (0..12).map(|_| self.uniform() - 0.5).sum();
            let disturbance = if self.uniform() < 0.1 { 1.0 + self.uniform() } else { 1.0 };
            let drift = 1.0 + (self.runs / 10.0).sin() / 6.0;
            work * drift * disturbance * (self.jitter * normal).exp()
        }
    }

    /// How many of `count` benchmarks fail, when each does `factor` times its old work.
    fn failures(count: usize, factor: f64, jitter: f64) -> usize {
        let mut machine = Machine { state: 1, runs: 0.0, jitter };
        let time = |side, _: &str| Ok(machine.time(if side == Side::New { factor } else { 1.0 }));
        let comparisons = measure_interleaved(vec![String::new(); count], time, |_, _| ()).unwrap();
        comparisons.iter().filter(|each| each.verdict() == Some(Verdict::Slower)).count()
    }

    #[test]
    fn a_commit_passes_against_itself_however_noisy_the_machine() {
        for jitter in [0.01, 0.05, 0.1, 0.2] {
            assert_eq!(failures(20 * 150, 1.0, jitter), 0, "jitter {jitter}");
        }
    }

    #[test]
    fn a_slowdown_is_caught_nine_times_in_ten_when_it_stands_out_of_the_jitter() {
        for (factor, jitter) in [(1.25, 0.02), (1.4, 0.1), (2.0, 0.2)] {
            let caught = failures(1000, factor, jitter);
            assert!(caught >= 900, "{caught} of 1000 at {factor} times, jitter {jitter}");
        }
    }

    #[test]
    fn each_side_goes_first_in_turn() {
        let mut order = String::new();
        let time = |side, name: &str| {
            order += &if side == Side::Old { name.to_owned() } else { name.to_uppercase() };
            Ok(1.0)
        };
        measure_interleaved(vec!["a".into(), "b".into()], time, |_, _| ()).unwrap();
        assert_eq!(order, "aAbBAaBb");
    }
}
