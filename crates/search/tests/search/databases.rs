//! Databases that are busy, gone, damaged or of another version.

use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use gradkiln_search::{Direction, Error, Event, Trial, TrialState};

use crate::storages::{Store, states};
use crate::studies::{depth_and_activation, parabola};

on_storages!([sqlite, postgres]:
    refuses_a_newer_schema_by_name,
    refuses_the_other_direction_and_a_missing_study,
    names_a_damaged_parameter,
    refuses_a_key_that_some_storage_could_not_hold,
    tries_points_again_after_a_run_that_only_failed,
);

pub(crate) fn execute(store: &Store, sql: &str) {
    #[cfg(feature = "postgres")]
    if store.address.starts_with("postgresql") {
        let mut client = postgres::Client::connect(&store.address, postgres::NoTls).unwrap();
        return client.batch_execute(sql).unwrap();
    }
    rusqlite::Connection::open(&store.address).unwrap().execute_batch(sql).unwrap();
}

fn refuses_a_newer_schema_by_name(store: &Store) {
    store.open();
    execute(
        store,
        "INSERT INTO study_system_attributes (study_id, key, value_json) \
         SELECT study_id, 'gradkiln:format', '2' FROM studies",
    );
    assert!(store.builder().open().unwrap_err().to_string().contains("has format 2"));
    execute(store, "UPDATE alembic_version SET version_num = 'v9.0.0.a'");
    let message = store.builder().open().unwrap_err().to_string();
    assert!(message.contains("schema 12, revision v9.0.0.a, and this build reads"), "{message}");
    execute(store, "UPDATE version_info SET schema_version = 13");
    assert!(store.builder().open().unwrap_err().to_string().contains("schema 13"));
}

fn refuses_the_other_direction_and_a_missing_study(store: &Store) {
    assert!(store.builder().load().is_err());
    store.builder().direction(Direction::Maximize).open().unwrap();
    assert_eq!(store.open().direction(), Direction::Maximize);
    let error = store.builder().direction(Direction::Minimize).open().unwrap_err();
    assert!(error.to_string().ends_with("maximizes, and cannot be opened to minimize"));
    let error = store.builder().name("other").load().unwrap_err();
    assert!(error.to_string().ends_with(r#"does not exist; the studies there are ["study"]"#));
}

fn names_a_damaged_parameter(store: &Store) {
    store.open().optimize(1, depth_and_activation).unwrap();
    execute(store, "UPDATE trial_params SET param_value = 2 WHERE param_name = 'activation'");
    let message = store.builder().open().unwrap_err().to_string();
    assert!(message.ends_with("trial 0: the parameter `activation` (one of [relu, gelu]) holds 2"));
}

fn tries_points_again_after_a_run_that_only_failed(store: &Store) {
    let broken = |trial: &mut Trial| depth_and_activation(trial).and(Err("a bug".into()));
    let error = store.open().optimize(20, broken).unwrap_err();
    assert!(matches!(error, Error::Failing { count: 6, .. }), "{error}");
    assert_eq!(store.open().optimize(20, depth_and_activation).unwrap().complete, 6);
}

#[test]
fn waits_for_a_locked_file_and_says_so() {
    let store = Store::sqlite().unwrap();
    let (sender, waiting) = mpsc::channel();
    let notify = move |event: &Event| _ = sender.send(event.to_string());
    let patient = store.builder().on_event(notify).open().unwrap();
    let impatient = store.builder().storage_timeout(Duration::ZERO).open().unwrap();

    let other = rusqlite::Connection::open(&store.address).unwrap();
    other.execute_batch("BEGIN EXCLUSIVE").unwrap();
    let worker = thread::spawn(move || patient.optimize(1, parabola).unwrap().complete);
    assert!(impatient.ask().unwrap_err().to_string().contains("database is locked (gave up"));
    assert!(waiting.recv().unwrap().starts_with("waiting for"));
    drop(other);
    assert_eq!(worker.join().unwrap(), 1);
    assert_eq!(states(&impatient).len(), 1);
}

#[test]
fn leaves_another_kind_of_file_alone() {
    let store = Store::sqlite().unwrap();
    fs::write(&store.address, "precious notes").unwrap();
    let message = store.builder().open().unwrap_err().to_string();
    assert_eq!(message, format!("{}: file is not a database", store.address));
    assert_eq!(fs::read_to_string(&store.address).unwrap(), "precious notes");
}

#[test]
fn a_closed_study_is_one_file() {
    let store = Store::sqlite().unwrap();
    store.open().optimize(3, parabola).unwrap();
    let folder = std::path::Path::new(&store.address).parent().unwrap();
    assert_eq!(fs::read_dir(folder).unwrap().count(), 1);
}

#[cfg(all(unix, feature = "postgres"))]
#[test]
fn a_server_that_fails_is_no_failure_of_the_objective_and_shows_no_password() {
    use crate::cluster::{Cluster, PASSWORD};
    use gradkiln_search::Study;

    let Some(cluster) = Cluster::start() else { return };
    let address = cluster.database();
    let builder =
        |address: &str| Study::builder(address.parse().unwrap()).storage_timeout(Duration::ZERO);
    let wrong = builder(&address.replace(PASSWORD, &format!("{PASSWORD}x"))).open().unwrap_err();
    assert!(wrong.to_string().contains("password authentication failed"), "{wrong}");
    let plain = builder(&format!("{address}?sslmode=require")).open().unwrap_err();
    assert!(plain.to_string().contains("TLS"), "{plain}");

    let study = builder(&address).open().unwrap();
    let objective = |trial: &mut Trial| {
        cluster.stop();
        parabola(trial)
    };
    let gone = study.optimize(1, objective).unwrap_err();
    assert!(matches!(gone, Error::Storage { .. }), "{gone}");
    assert!(!format!("{wrong:?} {plain:?} {gone:?} {study:?}").contains(PASSWORD));
}

#[test]
fn a_trial_is_not_lost_for_a_silence_that_the_database_caused() {
    let store = Store::sqlite().unwrap();
    let hour = Duration::from_secs(3600);
    let alive = store.builder().heartbeat(hour, 2 * hour).open().unwrap();
    let _running = alive.ask().unwrap();
    let (sender, waiting) = mpsc::channel();
    let builder = store.builder().on_event(move |_| _ = sender.send(()));
    let stalled = builder.heartbeat(hour, 2 * hour).open().unwrap();

    let other = rusqlite::Connection::open(&store.address).unwrap();
    other
        .execute_batch("BEGIN EXCLUSIVE; UPDATE trial_heartbeats SET heartbeat = '2000-01-01'")
        .unwrap();
    let worker = thread::spawn(move || stalled.ask().unwrap().number());
    waiting.recv().unwrap();
    other.execute_batch("COMMIT").unwrap();
    assert_eq!(worker.join().unwrap(), 1);
    assert_eq!(states(&alive)[0], TrialState::Running);
}

fn refuses_a_key_that_some_storage_could_not_hold(store: &Store) {
    let study = store.open();
    let mut trial = study.ask().unwrap();
    for key in ["k".repeat(513), "a\0b".into()] {
        assert!(matches!(study.set_attr(&key, 1), Err(Error::Setting { .. })));
        assert!(matches!(trial.set_attr(&key, 1), Err(Error::Setting { .. })));
        assert!(matches!(store.builder().name(key).open(), Err(Error::Setting { .. })));
    }
}
