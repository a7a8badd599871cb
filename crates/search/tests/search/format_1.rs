//! A study as the first release stored it. Every later one must open and continue it.

use std::time::Duration;

use gradkiln_search::TrialState::{Complete, Failed, Lost, Pruned, Running, Waiting};
use gradkiln_search::{Direction, ObjectiveResult, Trial, Value, choice, float, int};

use crate::storages::{Store, points, states};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format_1.db");

fn objective(trial: &mut Trial) -> ObjectiveResult {
    let rate = trial.suggest("rate", float(0.01..=1.0).log())?;
    let depth = trial.suggest("depth", int(1..=9).step(2))?;
    trial.suggest("activation", choice(["relu", "gelu"]))?;
    trial.set_attr("layers", depth + 1)?;
    trial.report(1, rate)?;
    Ok(rate * depth as f64)
}

fn fixture() -> Store {
    let store = Store::sqlite().unwrap();
    std::fs::write(&store.address, std::fs::read(FIXTURE).unwrap()).unwrap();
    store
}

#[test]
fn opens_with_a_trial_in_every_state() {
    let store = fixture();
    let study = store.builder().load().unwrap();
    assert_eq!(study.direction(), Direction::Maximize);
    assert_eq!(study.attrs().unwrap()["data"], "mnist");
    assert_eq!(states(&study), [Complete, Pruned, Failed, Lost, Running, Waiting]);
    assert_eq!(points(&study)[0], "rate=0.25 depth=1 activation=gelu");

    let trials = study.trials().unwrap();
    assert_eq!([trials[0].value, trials[1].value], [Some(0.25), Some(0.25)]);
    assert_eq!((trials[1].reports[&1], &trials[1].attrs["layers"]), (0.25, &4.into()));
    assert_eq!((trials[2].reason(), trials[4].origin()), (Some("out of memory"), 3));
}

#[test]
fn goes_on_with_the_enqueued_trial_and_that_of_the_dead_worker() {
    let store = fixture();
    let study = store.open();
    assert!(!study.enqueue(point(9)).unwrap());
    study.optimize(5, objective).unwrap();

    assert_eq!(states(&study)[3..], [Lost, Lost, Complete, Complete, Complete]);
    let trials = study.trials().unwrap();
    assert_eq!(trials[5].value, Some(0.25 * 9.0));
    assert_eq!((trials[6].origin(), trials[6].value), (3, Some(0.25 * 7.0)));
}

fn point(depth: i64) -> [(&'static str, Value); 3] {
    [("rate", 0.25.into()), ("depth", depth.into()), ("activation", "gelu".into())]
}

#[test]
#[ignore = "it made the fixture, which must not change, and fails while that exists"]
fn make_the_fixture() {
    let store = Store::sqlite().unwrap();
    let open = || {
        let hour = Duration::from_secs(3600);
        store.builder().direction(Direction::Maximize).heartbeat(hour, 2 * hour).open().unwrap()
    };
    let study = open();
    study.set_attr("data", "mnist").unwrap();
    for depth in [1, 3, 5] {
        study.enqueue(point(depth)).unwrap();
        let mut trial = study.ask().unwrap();
        let value = objective(&mut trial);
        let result = match depth {
            1 => value,
            3 => Err(trial.prune().into()),
            _ => Err("out of memory".into()),
        };
        study.tell(trial, result).unwrap();
    }

    // Two workers die in turn, and the second has found the first one's trial lost.
    let file = rusqlite::Connection::open(&store.address).unwrap();
    study.enqueue(point(7)).unwrap();
    for _ in 0..2 {
        let mut trial = open().ask().unwrap();
        objective(&mut trial).unwrap();
        std::mem::forget(trial);
        file.execute_batch("UPDATE trial_heartbeats SET heartbeat = '2000-01-01'").unwrap();
    }
    study.enqueue(point(9)).unwrap();
    file.execute_batch(&format!("PRAGMA page_size = 512; VACUUM INTO '{FIXTURE}'")).unwrap();
}
