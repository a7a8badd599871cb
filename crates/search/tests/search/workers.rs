//! Workers with connections of their own.

use std::collections::HashSet;
use std::thread;
use std::time::Duration;

use gradkiln_search::TrialState::{Complete, Lost, Running};
use gradkiln_search::{Error, Json, StopReason, Study, StudyBuilder, Trial};

use crate::storages::{Store, points, states, with_warnings};
use crate::studies::{depth_and_activation, parabola};

on_storages!([sqlite, postgres]:
    a_dead_workers_trial_is_tried_again,
    a_silent_worker_warns_and_goes_on,
    retries_run_out,
    a_heartbeat_keeps_a_slow_trial,
    racing_workers_agree_on_a_study_and_its_points,
);

const HOUR: Duration = Duration::from_secs(3600);

/// A worker that never renews a heartbeat, and so looks dead to a [`strict`] one.
fn silent(store: &Store) -> StudyBuilder {
    store.builder().heartbeat(HOUR, 2 * HOUR)
}

fn strict(store: &Store) -> StudyBuilder {
    store.builder().heartbeat(Duration::from_millis(10), Duration::from_millis(50))
}

fn hang_in_a_trial(study: &Study) -> Trial {
    let mut trial = study.ask().unwrap();
    parabola(&mut trial).unwrap();
    trial.report(1, 0.9).unwrap();
    trial.set_attr("checkpoint", 1).unwrap();
    trial
}

fn a_dead_workers_trial_is_tried_again(store: &Store) {
    let dead = silent(store).open().unwrap();
    dead.optimize(2, parabola).unwrap();
    let _third = hang_in_a_trial(&dead);

    let (study, warnings) = with_warnings(strict(store));
    let mut origins = Vec::new();
    let objective = |trial: &mut Trial| {
        origins.push(trial.origin());
        parabola(trial)
    };
    let summary = study.optimize(5, objective).unwrap();
    assert_eq!((summary.complete, summary.lost, summary.failed), (5, 1, 0));
    assert!(origins.contains(&2));
    assert!(warnings.lock().unwrap()[0].starts_with("trial 2 lost its worker, and is retried"));

    let trials = store.reopen(study).trials().unwrap();
    assert_eq!((trials.len(), trials[2].state), (6, Lost));
    let retry = trials.iter().rfind(|trial| trial.origin() == 2).unwrap();
    assert_eq!((retry.state, &retry.params), (Complete, &trials[2].params));
    assert_eq!((retry.reports[&1], &retry.attrs["checkpoint"]), (0.9, &Json::from(1)));

    // Random numbers follow the trials that were asked for, whatever was lost among them.
    let unbroken = crate::storages::in_memory().open().unwrap();
    unbroken.optimize(5, parabola).unwrap();
    let distinct = |study| points(study).into_iter().collect::<HashSet<_>>();
    assert_eq!(distinct(&dead), distinct(&unbroken));
}

fn a_silent_worker_warns_and_goes_on(store: &Store) {
    let (study, warnings) = with_warnings(silent(store));
    let objective = |trial: &mut Trial| {
        let value = parabola(trial)?;
        if trial.number() == 0 {
            strict(store).open()?.optimize(1, parabola)?;
            assert!(matches!(trial.report(1, value), Err(Error::Lost { trial: 0, .. })));
        }
        Ok(value)
    };
    study.optimize(2, objective).unwrap();
    assert_eq!(states(&study), [Lost, Complete, Complete]);
    let first = &study.trials().unwrap()[0];
    assert_eq!((first.value, first.reports.len()), (None, 0));
    assert_eq!(*warnings.lock().unwrap(), ["trial 0 was marked as lost, so its result is dropped"]);
}

fn retries_run_out(store: &Store) {
    let dead = silent(store).open().unwrap();
    let _first = hang_in_a_trial(&dead);
    let (study, warnings) = with_warnings(strict(store).max_retries(1));
    study.optimize(1, |trial| Err(trial.give_back().into())).unwrap();
    let retry = hang_in_a_trial(&dead);
    assert_eq!((retry.number(), retry.origin()), (1, 0));

    let best = study.optimize(1, parabola).unwrap().best.unwrap();
    assert_eq!((states(&study), best.origin()), (vec![Lost, Lost, Complete], 2));
    assert_eq!(warnings.lock().unwrap()[1], "trial 1 lost its worker, and has no retries left");
}

fn a_heartbeat_keeps_a_slow_trial(store: &Store) {
    let grace = Duration::from_secs(2);
    let open = || store.builder().heartbeat(Duration::from_millis(20), grace).open().unwrap();
    let _slow = hang_in_a_trial(&open());
    let dead = silent(store).open().unwrap();
    let _younger = hang_in_a_trial(&dead);

    // This returns once the younger trial has outlived the grace.
    open().optimize(2, |trial| Err(trial.give_back().into())).unwrap();
    assert_eq!(states(&dead)[..2], [Running, Lost]);
}

fn racing_workers_agree_on_a_study_and_its_points(store: &Store) {
    let work = |worker: i32| {
        let study = store.open();
        let first = study.set_attr_if_absent("first", worker).unwrap();
        (first, study.optimize(20, depth_and_activation).unwrap().stop_reason)
    };
    let results = thread::scope(|scope| {
        [0, 1, 2]
            .map(|worker| scope.spawn(move || work(worker)))
            .map(|worker| worker.join().unwrap())
    });
    assert_eq!(results.to_vec(), vec![(results[0].0.clone(), StopReason::Exhausted); 3]);
    let points = points(&store.open());
    assert_eq!((points.len(), points.iter().collect::<HashSet<_>>().len()), (6, 6));
}
