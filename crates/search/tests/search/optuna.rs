//! A study that Optuna made, by `fixtures/optuna_study.py`.

use gradkiln_search::TrialState::{Complete, Failed, Pruned, Running, Waiting};
use gradkiln_search::{Direction, Distribution, Trial, Value, float, int};
use serde_json::json;

use crate::storages::{Store, points, states};

fn fixture() -> Store {
    let store = Store::sqlite().unwrap();
    std::fs::write(&store.address, include_bytes!("../fixtures/optuna_study.db")).unwrap();
    store
}

#[test]
fn reads_every_kind_of_trial_and_changes_nothing() {
    let store = fixture();
    let study = store.builder().name("tuned").load().unwrap();
    assert_eq!(study.direction(), Direction::Maximize);
    assert_eq!(study.attrs().unwrap()["data"], "mnist");
    assert_eq!(states(&study), [Complete, Pruned, Failed, Complete, Running, Waiting]);
    assert_eq!(points(&study)[0], "rate=1.0 depth=3 dropout=0.30000000000000004 option=null");

    let best = study.best_trial().unwrap().unwrap();
    assert_eq!((best.number, best.value), (0, Some(1.0)));
    assert_eq!(format!("{:?}", best.reports), "{0: 0.9, 1: NaN, 2: inf, 3: 1.0}");
    assert_eq!(json!(best.attrs), json!({"norm": "NaN", "note": {"epochs": 4}}));
    assert!(best.duration().is_some());
    drop(study);
    assert!(
        std::fs::read(&store.address).unwrap() == include_bytes!("../fixtures/optuna_study.db")
    );
}

#[test]
fn goes_on_with_the_enqueued_trial_and_leaves_the_running_one() {
    let store = fixture();
    let study = store.builder().name("tuned").open().unwrap();
    let options =
        Distribution::Choice(vec!["relu".into(), Value::Null, 3.into(), 2.5.into(), true.into()]);
    let objective = |trial: &mut Trial| {
        let rate = trial.suggest("rate", float(1e-4..=1.0).log())?;
        trial.suggest("depth", int(1..=9).step(2))?;
        trial.suggest("dropout", float(0.0..=0.5).step(0.1))?;
        trial.suggest("option", &options)?;
        Ok(rate)
    };
    let summary = study.optimize(15, objective).unwrap();
    assert_eq!((summary.complete, summary.pruned, summary.failed), (14, 1, 1));
    let trials = study.trials().unwrap();
    assert_eq!(trials[4].state, Running);
    assert_eq!((trials[5].value, trials[5].param("option")), (Some(0.25), Some(true.into())));
}

#[test]
fn opens_a_study_of_several_objectives() {
    let study = fixture().builder().name("two-objectives").open().unwrap();
    assert_eq!(study.directions().len(), 2);
}

#[test]
fn makes_the_tables_and_columns_that_optuna_does() {
    let columns = |store: &Store| -> Vec<(String, String, bool, bool)> {
        let sql = r#"SELECT t.name, c.name, c."notnull", c.pk
                     FROM sqlite_master t, pragma_table_info(t.name) c ORDER BY 1, 2"#;
        let connection = rusqlite::Connection::open(&store.address).unwrap();
        let mut statement = connection.prepare(sql).unwrap();
        statement.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect()
    };
    let ours = Store::sqlite().unwrap();
    ours.open();
    assert_eq!(columns(&ours), columns(&fixture()));
}
