//! Whose silent trials are marked as lost. The rows are those that Optuna and release 0.1.0 write.

use std::time::Duration;

use gradkiln_search::TrialState::{Complete, Lost, Running};
use gradkiln_search::{Study, Trial, TrialState};

use crate::databases::execute;
use crate::storages::{Store, states};
use crate::studies::parabola;

on_storages!([sqlite, postgres]:
    optunas_trial_is_neither_lost_nor_waited_for,
    a_trial_that_we_gave_back_and_optuna_took_is_optunas,
    our_retry_that_optuna_took_is_optunas,
    optunas_retry_of_our_trial_is_optunas,
    our_trial_is_lost_even_before_its_first_parameter,
    a_trial_of_release_0_1_0_is_marked_as_lost,
);

const HOUR: Duration = Duration::from_secs(3600);
const GRACE: Duration = Duration::from_millis(2);

/// A worker that never renews a heartbeat.
fn silent(store: &Store) -> Study {
    store.builder().heartbeat(HOUR, 2 * HOUR).open().unwrap()
}

fn with_a_parameter(study: &Study) -> Trial {
    let mut trial = study.ask().unwrap();
    parabola(&mut trial).unwrap();
    trial
}

/// The states after every heartbeat has outlived the grace, and a new worker has done `trials`.
fn after_a_silence(store: &Store, trials: usize) -> Vec<TrialState> {
    std::thread::sleep(10 * GRACE);
    let study = store.builder().heartbeat(GRACE / 2, GRACE).open().unwrap();
    study.optimize(trials, parabola).unwrap();
    states(&study)
}

fn optuna_adds_a_trial(store: &Store) {
    let row = "SELECT study_id, (SELECT count(*) FROM trials), 'WAITING' FROM studies";
    execute(store, &format!("INSERT INTO trials (study_id, number, state) {row}"));
}

fn optuna_takes_the_waiting_trial(store: &Store) {
    execute(
        store,
        "INSERT INTO trial_heartbeats (trial_id, heartbeat) \
         SELECT trial_id, CURRENT_TIMESTAMP FROM trials WHERE state = 'WAITING'; \
         UPDATE trials SET state = 'RUNNING', datetime_start = '2020-01-01 00:00:00.000000' \
         WHERE state = 'WAITING'",
    );
}

fn optunas_trial_is_neither_lost_nor_waited_for(store: &Store) {
    store.open();
    optuna_adds_a_trial(store);
    optuna_takes_the_waiting_trial(store);
    assert_eq!(after_a_silence(store, 1), [Running, Complete]);

    let distribution = r#"{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.0, "high": 1.0, "log": false}}"#;
    execute(
        store,
        &format!(
            "INSERT INTO trial_params (trial_id, param_name, param_value, distribution_json) \
             VALUES (1, 'rate', 0.5, '{distribution}'); \
             UPDATE trial_heartbeats SET heartbeat = '2000-01-01'"
        ),
    );
    assert_eq!(after_a_silence(store, 2), [Running, Complete, Complete]);
}

fn a_trial_that_we_gave_back_and_optuna_took_is_optunas(store: &Store) {
    drop(with_a_parameter(&silent(store)));
    optuna_takes_the_waiting_trial(store);
    assert_eq!(after_a_silence(store, 1), [Running, Complete]);
}

fn our_retry_that_optuna_took_is_optunas(store: &Store) {
    let _dead = with_a_parameter(&silent(store));
    assert_eq!(after_a_silence(store, 0), [Lost, TrialState::Waiting]);
    optuna_takes_the_waiting_trial(store);
    assert_eq!(after_a_silence(store, 1), [Lost, Running, Complete]);
}

/// Optuna's retry has every system attribute of the trial that it replaces.
fn optunas_retry_of_our_trial_is_optunas(store: &Store) {
    silent(store).optimize(1, parabola).unwrap();
    optuna_adds_a_trial(store);
    execute(
        store,
        "INSERT INTO trial_system_attributes (trial_id, key, value_json) \
         SELECT 2, key, value_json FROM trial_system_attributes",
    );
    optuna_takes_the_waiting_trial(store);
    assert_eq!(after_a_silence(store, 2), [Complete, Running, Complete]);
}

fn our_trial_is_lost_even_before_its_first_parameter(store: &Store) {
    let _dead = silent(store).ask().unwrap();
    assert_eq!(after_a_silence(store, 1), [Lost, Complete]);
}

fn a_trial_of_release_0_1_0_is_marked_as_lost(store: &Store) {
    let dead = silent(store);
    let _trials = (with_a_parameter(&dead), dead.ask().unwrap());
    execute(store, "DELETE FROM trial_system_attributes");
    assert_eq!(after_a_silence(store, 1), [Lost, Running, Complete]);

    // Nothing tells a trial without parameters from Optuna's, but a far longer silence.
    execute(store, "UPDATE trial_heartbeats SET heartbeat = '2000-01-01'");
    if store.address.starts_with("postgresql") {
        // There, a silence starts no earlier than the server did.
        return;
    }
    assert_eq!(after_a_silence(store, 2), [Lost, Lost, Complete, Complete]);
}
