//! One worker's study, on every storage.

use std::cell::Cell;
use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use gradkiln_search::TrialState::{Complete, Failed, Pruned, Running, Waiting};
use gradkiln_search::{Direction, Error, ObjectiveResult, StopReason, Trial, choice, float, int};
use serde_json::json;

use crate::storages::{Store, in_memory, points, states, with_warnings};

on_storages!([memory, sqlite, postgres]:
    keeps_values_that_are_not_finite,
    keeps_parameters_and_attributes,
    fails_a_trial_with_its_reason_and_goes_on,
    stops_when_the_first_trials_all_fail,
    prunes_through_any_error_type,
    runs_enqueued_trials_first_and_once,
    runs_a_trial_again_that_was_given_back,
    asks_and_tells_in_any_order,
    sets_an_attribute_only_if_absent,
    threads_reach_the_total_exactly,
    threads_try_each_point_once,
);

pub(crate) fn parabola(trial: &mut Trial) -> ObjectiveResult {
    Ok(trial.suggest("x", float(-1.0..=1.0))?.powi(2))
}

fn keeps_values_that_are_not_finite(store: &Store) {
    let study = store.open();
    let mut values = [0.5, f64::NAN, 0.2, f64::INFINITY].into_iter();
    let objective = |trial: &mut Trial| {
        parabola(trial)?;
        for (step, value) in (0..).zip([0.9, f64::NAN, f64::INFINITY, f64::NEG_INFINITY]) {
            trial.report(step, value)?;
        }
        Ok(values.next().unwrap())
    };
    study.optimize(3, objective).unwrap();

    let study = store.reopen(study);
    assert_eq!(study.best_trial().unwrap().unwrap().value, Some(0.2));
    assert_eq!(states(&study), [Complete, Failed, Complete, Complete]);
    let trials = study.trials().unwrap();
    assert_eq!(trials[1].reason(), Some("the objective returned NaN"));
    assert_eq!(trials[3].value, Some(f64::INFINITY));
    for trial in trials {
        assert_eq!(format!("{:?}", trial.reports), "{0: 0.9, 1: NaN, 2: inf, 3: -inf}");
    }
}

fn keeps_parameters_and_attributes(store: &Store) {
    let study = store.builder().direction(Direction::Maximize).open().unwrap();
    let objective = |trial: &mut Trial| {
        trial.suggest("width", int(64..=512).log())?;
        trial.suggest("größe \"$1\"", choice(["it's", "b"]))?;
        trial.suggest("bias", choice([true, false]))?;
        trial.suggest("dropout", float(0.0..=0.5).step(0.1))?;
        trial.set_attr("note", "first")?;
        trial.set_attr("note", json!({"epochs": [1, 2.5]}))?;
        Ok(trial.suggest("rate", float(1e-300..=1.0).log())?)
    };
    study.optimize(4, objective).unwrap();
    let before = study.trials().unwrap();

    let study = store.reopen(study);
    for (before, after) in before.iter().zip(study.trials().unwrap()) {
        assert_eq!((&before.params, before.value), (&after.params, after.value));
        assert_eq!((before.started, before.finished), (after.started, after.finished));
        assert_eq!(after.attrs["note"], json!({"epochs": [1, 2.5]}));
    }
    let highest = before.iter().filter_map(|trial| trial.value).reduce(f64::max);
    assert_eq!(study.best_trial().unwrap().unwrap().value, highest);
}

#[derive(Debug, thiserror::Error)]
enum TrainingError {
    #[error(transparent)]
    Search(#[from] Error),
    #[error("cannot save the model")]
    Save(#[source] std::io::Error),
}

fn fails_a_trial_with_its_reason_and_goes_on(store: &Store) {
    let study = store.open();
    let objective = |trial: &mut Trial| match trial.number() {
        0 => Err(TrainingError::Save(std::io::Error::other("disk full")))?,
        1 => panic!("bad shape {:?}", [trial.number(), 3]),
        _ => parabola(trial),
    };
    let summary = study.optimize(2, objective).unwrap();
    assert_eq!((summary.complete, summary.failed), (2, 2));
    let trials = store.reopen(study).trials().unwrap();
    assert_eq!(trials[0].reason(), Some("cannot save the model: disk full"));
    assert_eq!(trials[1].reason(), Some("the objective panicked: bad shape [1, 3]"));
}

fn stops_when_the_first_trials_all_fail(store: &Store) {
    let study = store.builder().max_failures(3).open().unwrap();
    let error = study.optimize(20, |_| Err("no such file".into())).unwrap_err();
    assert_eq!(error.to_string(), "3 trials in a row failed; the last, trial 2: no such file");
    assert_eq!(study.optimize(2, parabola).unwrap().complete, 2);
    let error = study.optimize(20, |_| Ok(f64::NAN)).unwrap_err();
    assert!(matches!(error, Error::Failing { count: 30, .. }), "{error}");
}

fn prunes_through_any_error_type(store: &Store) {
    let study = store.open();
    let epochs = Rc::new(Cell::new(0));
    let train = |trial: &mut Trial| -> Result<f64, TrainingError> {
        trial.suggest("x", float(0.0..=1.0))?;
        for epoch in 1..=3 {
            epochs.set(epochs.get() + 1);
            trial.report(epoch, trial.number() as f64)?;
        }
        Ok(1.0)
    };
    let summary = study.optimize(7, |trial| Ok(train(trial)?)).unwrap();
    assert_eq!((summary.complete, summary.pruned, epochs.get()), (5, 2, 17));
    let last = store.reopen(study).trials().unwrap().pop().unwrap();
    assert_eq!((last.state, last.value), (Pruned, Some(6.0)));
}

fn runs_enqueued_trials_first_and_once(store: &Store) {
    let (study, warnings) = with_warnings(store.builder());
    assert!(study.enqueue([("x", 0.5), ("typo", 1.0)]).unwrap());
    assert!(!study.enqueue([("typo", 1.0), ("x", 0.5)]).unwrap());
    assert!(study.enqueue([("x", 7)]).unwrap());
    assert!(study.enqueue([("x", f64::NAN)]).is_err());
    study.optimize(2, parabola).unwrap();
    assert_eq!(states(&study), [Complete, Failed, Complete]);
    assert_eq!(points(&study)[0], "x=0.5");
    let warnings = warnings.lock().unwrap();
    assert_eq!(warnings[0], "trial 0 never asked for its enqueued parameter `typo`");
    assert!(warnings[1].contains("`x` is set to 7, outside its space: floats -1.0 to 1.0"));
}

fn runs_a_trial_again_that_was_given_back(store: &Store) {
    let study = store.open();
    let interrupted = |trial: &mut Trial| {
        parabola(trial)?;
        trial.report(1, 0.9)?;
        trial.report(2, 0.8)?;
        Err(TrainingError::from(trial.give_back()).into())
    };
    assert_eq!(study.optimize(1, interrupted).unwrap().stop_reason, StopReason::Interrupted);
    assert_eq!(states(&study), [Waiting]);
    let point = points(&study);

    let study = store.reopen(study);
    let resumed = |trial: &mut Trial| {
        trial.report(2, 0.7)?;
        parabola(trial)
    };
    let best = study.optimize(1, resumed).unwrap().best.unwrap();
    assert_eq!((states(&study), points(&study)), (vec![Complete], point));
    assert_eq!(best.reports, [(1, 0.9), (2, 0.7)].into());
}

fn asks_and_tells_in_any_order(store: &Store) {
    let study = store.open();
    let [mut first, mut second, third] = [(); 3].map(|()| study.ask().unwrap());
    assert_eq!(
        first.suggest("n", int(0..=1)).unwrap() + second.suggest("n", int(0..=1)).unwrap(),
        1
    );
    assert_eq!(states(&study), [Running; 3]);
    let pruned = Err(second.prune().into());
    assert_eq!(study.tell(second, pruned).unwrap(), Pruned);
    drop(third);
    // The caller's own trial counts towards the total, and is not waited for.
    assert_eq!(study.optimize(2, parabola).unwrap().stop_reason, StopReason::MaxTrials);
    assert_eq!(study.tell(first, Ok(1.0)).unwrap(), Complete);
    assert_eq!(states(&store.reopen(study)), [Complete, Pruned, Waiting]);
}

fn sets_an_attribute_only_if_absent(store: &Store) {
    let study = store.open();
    assert_eq!(study.set_attr_if_absent("data", "mnist").unwrap(), "mnist");
    assert_eq!(study.set_attr_if_absent("data", "cifar10").unwrap(), "mnist");
    study.set_attr("data", 0.1).unwrap();
    assert_eq!(store.reopen(study).attrs().unwrap(), [("data".into(), json!(0.1))].into());
}

fn threads_reach_the_total_exactly(store: &Store) {
    let objective = |trial: &mut Trial| {
        let value = parabola(trial)?;
        Ok(if trial.number() % 5 == 4 { f64::NAN } else { value })
    };
    let summary = store.open().optimize_threads(4, 21, objective).unwrap();
    assert_eq!((summary.complete, summary.failed), (21, 5));
}

fn threads_try_each_point_once(store: &Store) {
    for threads in [1, 3] {
        let study = store.builder().name(format!("{threads} threads")).open().unwrap();
        let evaluations = AtomicUsize::new(0);
        let objective = |trial: &mut Trial| {
            evaluations.fetch_add(1, Relaxed);
            depth_and_activation(trial)
        };
        let summary = study.optimize_threads(threads, 20, objective).unwrap();
        assert_eq!(evaluations.into_inner(), 6);
        assert_eq!(points(&study).iter().collect::<HashSet<_>>().len(), 6);
        assert!(summary.stop_reason.to_string().contains("exhausted"));
        assert!(matches!(study.ask(), Err(Error::Exhausted)));
    }
}

pub(crate) fn depth_and_activation(trial: &mut Trial) -> ObjectiveResult {
    let depth = trial.suggest("depth", int(1..=3))?;
    std::thread::yield_now();
    trial.suggest("activation", choice(["relu", "gelu"]))?;
    Ok(depth as f64)
}

#[test]
fn starts_no_trial_after_the_time_or_an_interrupt() {
    let flag = Arc::new(AtomicBool::new(false));
    let study = in_memory().interrupt(Arc::clone(&flag)).open().unwrap();
    let summary = study.optimize(Duration::ZERO, parabola).unwrap();
    assert_eq!((summary.stop_reason, summary.complete), (StopReason::MaxTime, 0));
    let objective = |trial: &mut Trial| {
        flag.store(trial.number() == 2, Relaxed);
        parabola(trial)
    };
    let summary = study.optimize(10, objective).unwrap();
    assert_eq!((summary.stop_reason, summary.complete), (StopReason::Interrupted, 3));
}

#[test]
fn repeats_points_only_when_allowed() {
    let study = in_memory().allow_repeats(true).open().unwrap();
    assert_eq!(study.optimize(20, depth_and_activation).unwrap().complete, 20);
}

#[test]
fn refuses_bad_settings_by_name() {
    let second = Duration::from_secs(1);
    for (builder, name) in [
        (in_memory().name(""), "`name`"),
        (in_memory().heartbeat(second, second), "`heartbeat`"),
        (in_memory().max_failures(0), "`max_failures`"),
    ] {
        assert!(builder.open().unwrap_err().to_string().starts_with(name));
    }
    let [one, other] = [(); 2].map(|()| in_memory().open().unwrap());
    assert!(one.optimize_threads(0, 1, parabola).is_err());
    assert!(one.tell(other.ask().unwrap(), Ok(0.0)).is_err());
}
