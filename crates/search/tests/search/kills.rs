//! Eight worker processes share a study while some are killed. Each is this binary, running the
//! test that started it.

use std::collections::BTreeMap;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use gradkiln_search::{Study, Trial, TrialRecord, TrialState, float};

use crate::storages::Store;

const ADDRESS: &str = "GRADKILN_TEST_STUDY";
const VICTIM: &str = "GRADKILN_TEST_VICTIM";
const TOTAL: usize = 120;

#[test]
fn on_sqlite() {
    if let Ok(address) = env::var(ADDRESS) {
        return work(&address);
    }
    survive("kills::on_sqlite", &Store::sqlite().unwrap().address, || {});
}

#[cfg(all(unix, feature = "postgres"))]
#[test]
fn on_postgres_with_a_restart() {
    if let Ok(address) = env::var(ADDRESS) {
        return work(&address);
    }
    if let Some(cluster) = crate::cluster::Cluster::start() {
        survive("kills::on_postgres_with_a_restart", &cluster.database(), || cluster.restart());
    }
}

fn open(address: &str) -> Study {
    let builder = Study::builder(address.parse().unwrap()).max_retries(TOTAL);
    builder.heartbeat(Duration::from_millis(100), Duration::from_secs(1)).open().unwrap()
}

fn work(address: &str) {
    let study = open(address);
    let objective = |trial: &mut Trial| {
        let x = trial.suggest("x", float(-1.0..=1.0))?;
        if env::var_os(VICTIM).is_some() {
            trial.set_attr("victim", std::process::id())?;
            // Its input closes only if the test has ended without killing it.
            std::io::stdin().read_line(&mut String::new())?;
            std::process::exit(1);
        }
        for step in 1..=3 {
            thread::sleep(Duration::from_millis(5));
            trial.report(step, x * x)?;
        }
        Ok(x * x)
    };
    let summary = study.optimize(TOTAL, objective).unwrap();
    assert_eq!(summary.complete + summary.pruned, TOTAL);
}

/// A process that is killed with SIGKILL when it is dropped.
struct Worker(Child);

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn survive(test: &str, address: &str, disturb: impl FnOnce()) {
    let spawn = |victim: bool| {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", test, "--nocapture"]).env(ADDRESS, address);
        command.envs(victim.then_some((VICTIM, "1"))).stdin(Stdio::piped()).stdout(Stdio::null());
        Worker(command.spawn().unwrap())
    };
    let study = open(address);
    let wait_for = |count: usize, is_counted: fn(&TrialRecord) -> bool| {
        for _ in 0..10_000 {
            if study.trials().unwrap().iter().filter(|trial| is_counted(trial)).count() >= count {
                return;
            }
            thread::sleep(Duration::from_millis(10));
        }
        panic!("the workers have stalled");
    };

    // Two die for certain inside a trial, and until then the study cannot end. Two more die anywhere.
    let victim = [spawn(true), spawn(true)];
    wait_for(2, |trial| trial.attrs.contains_key("victim"));
    let mut workers: Vec<_> = (0..6).map(|_| spawn(false)).collect();
    wait_for(TOTAL / 6, |trial| trial.state.counts());
    workers.truncate(4);
    wait_for(TOTAL / 3, |trial| trial.state.counts());
    disturb();
    drop(victim);
    for worker in &mut workers {
        assert!(worker.0.wait().unwrap().success());
    }

    let trials = open(address).trials().unwrap();
    let mut attempts = BTreeMap::<_, Vec<_>>::new();
    trials.iter().for_each(|trial| attempts.entry(trial.origin()).or_default().push(trial));
    assert_eq!(attempts.len(), TOTAL);
    assert!(trials.len() >= TOTAL + 2);
    for attempts in attempts.values() {
        let (last, earlier) = attempts.split_last().unwrap();
        assert!(last.state.counts(), "{last:?}");
        for lost in earlier {
            assert_eq!(lost.state, TrialState::Lost);
            assert!(last.params.starts_with(&lost.params));
        }
    }
}
