//! Several objectives, constraints, and the sampler that a stored study keeps.

use std::sync::mpsc;

use gradkiln_search::Direction::{Maximize, Minimize};
use gradkiln_search::samplers::{self, Proposal, Request, Sampler};
use gradkiln_search::{Error, ObjectiveResult, Study, Trial, TrialState, float};

use crate::storages::{Store, in_memory, points};

on_storages!([memory, sqlite, postgres]: the_front_has_the_feasible_trials_that_nothing_beats);
on_storages!([sqlite, postgres]: a_stored_study_keeps_its_sampler_and_its_objectives, a_sampler_at_work_holds_up_nobody);

fn the_front_has_the_feasible_trials_that_nothing_beats(store: &Store) {
    let study = store.builder().directions([Minimize, Maximize]).open().unwrap();
    let table = [
        [1.0, 1.0],
        [2.0, 3.0],
        [2.0, 2.0],
        [0.0, 9.0],
        [1.0, 2.0],
        [9.0, f64::INFINITY],
        [f64::NAN, 0.0],
        [0.0, 9.0],
        [2.0, 3.0],
    ];
    let summary = study.optimize_multi(7, |trial| {
        let number = trial.number();
        trial.suggest("x", float(0.0..=1.0))?;
        trial.require("early", f64::from(number == 7))?;
        trial.report(1, 1e9 * number as f64)?;
        trial.set_constraint("late", if number == 3 { f64::INFINITY } else { -1.0 })?;
        Ok(table[number])
    });
    let summary = summary.unwrap();
    assert_eq!(
        (summary.complete, summary.failed, summary.rejected, summary.best.unwrap().number),
        (7, 1, 1, 4)
    );

    let study = if store.address == ":memory:" { study } else { store.builder().load().unwrap() };
    assert_eq!(
        Vec::from_iter(study.best_trials().unwrap().iter().map(|trial| trial.number)),
        [4, 1, 8, 5]
    );
    let trials = study.trials().unwrap();
    assert_eq!((&trials[5].values[..], trials[7].state), (&table[5][..], TrialState::Rejected));
    assert_eq!(trials[3].constraints(), [("early".into(), 0.0), ("late".into(), f64::MAX)]);

    assert_eq!(study.tell(study.ask().unwrap(), Ok(1.0)).unwrap(), TrialState::Failed);
    assert_eq!(
        study.trials().unwrap()[9].reason(),
        Some("the study has 2 objectives, and got 1 values")
    );
}

fn one_parameter(trial: &mut Trial) -> ObjectiveResult {
    Ok(trial.suggest("x", float(-1.0..=1.0))?.abs())
}

fn a_stored_study_keeps_its_sampler_and_its_objectives(store: &Store) {
    for name in samplers::NAMES {
        let [stored, whole] = [store.builder(), in_memory()]
            .map(|it| it.name(*name).sampler(samplers::by_name(name).unwrap()).open().unwrap());
        stored.optimize(2, one_parameter).unwrap();
        let resumed = store.builder().name(*name).open().unwrap();
        [&resumed, &whole]
            .into_iter()
            .for_each(|study| drop(study.optimize(13, one_parameter).unwrap()));
        assert_eq!(points(&resumed), points(&whole), "{name}");
    }
    store
        .builder()
        .directions([Minimize, Maximize])
        .objective_names(["loss", "speed"])
        .open()
        .unwrap();
    assert_eq!(store.builder().load().unwrap().objective_names(), ["loss", "speed"]);
    let message = store.builder().direction(Minimize).open().unwrap_err().to_string();
    assert!(
        message.ends_with("minimizes and maximizes, and cannot be opened to minimize"),
        "{message}"
    );
}

fn a_sampler_at_work_holds_up_nobody(store: &Store) {
    struct Slow(mpsc::SyncSender<()>);

    impl Sampler for Slow {
        fn sample(&mut self, _: &Request, _: &mut Vec<Proposal>) -> f64 {
            self.0.send(()).and_then(|()| self.0.send(())).map_or(0.0, |()| 1.0)
        }
    }

    let (sender, receiver) = mpsc::sync_channel(0);
    let study = store.builder().sampler(Slow(sender)).open().unwrap();
    std::thread::scope(|scope| {
        let slow = scope.spawn(|| study.ask().unwrap().suggest("x", float(0.0..=1.0)).unwrap());
        receiver.recv().unwrap();
        for other in [study.clone(), store.builder().open().unwrap()] {
            assert_eq!(other.tell(other.ask().unwrap(), Ok(0.0)).unwrap(), TrialState::Complete);
        }
        receiver.recv().unwrap();
        assert_eq!(slow.join().unwrap(), 1.0);
    });
}

fn studies(sampler: &str) -> impl Iterator<Item = gradkiln_search::StudyBuilder> {
    (0..3).map(move |seed| in_memory().seed(seed).sampler(samplers::by_name(sampler).unwrap()))
}

#[test]
fn the_learning_samplers_near_a_constrained_optimum() {
    // On the unit disc, x + y is least at -√2. The disc is a twentieth of the space.
    for (sampler, trials, is_early, slack) in [
        ("gp", 30, false, 0.03),
        ("gp", 20, true, 0.03),
        ("tpe", 100, false, 0.15),
        ("nsga2", 150, true, 0.15),
    ] {
        let best = |study: Study| {
            let objective = |trial: &mut Trial| {
                let [x, y] = ["x", "y"].map(|name| trial.suggest(name, float(-5.0..=3.0)).unwrap());
                let state = if is_early { Trial::require } else { Trial::set_constraint };
                state(trial, "disc", x * x + y * y - 1.0)?;
                Ok(x + y)
            };
            study.optimize(trials, objective).unwrap().best.unwrap().value.unwrap() + 2_f64.sqrt()
        };
        let gaps = Vec::from_iter(studies(sampler).map(|builder| best(builder.open().unwrap())));
        assert!(gaps.iter().all(|gap| (0.0..slack).contains(gap)), "{sampler}: {gaps:?}");
    }
    let error = in_memory().max_failures(1).open().unwrap().optimize(1, |trial| {
        Ok(one_parameter(trial)? + trial.require("never", 1.0).map(|()| 0.0)?)
    });
    assert!(matches!(error, Err(Error::Failing { count: 30, .. })), "{error:?}");
}

#[test]
fn the_learning_samplers_find_more_of_a_front_than_chance() {
    // The front is the line from (0, 1) to (1, 0), which dominates half of the unit square.
    let area = |sampler: &str, trials: usize| {
        let of = |study: Study| {
            let objective = |trial: &mut Trial| {
                let [x, y, z] =
                    ["x", "y", "z"].map(|name| trial.suggest(name, float(0.0..=1.0)).unwrap());
                Ok([x, 1.0 - x + 10.0 * ((y - 0.3).powi(2) + (z - 0.8).powi(2))])
            };
            study.optimize_multi(trials, objective).unwrap();
            let front = study.best_trials().unwrap();
            let ends = front.iter().skip(1).map(|trial| trial.values[0]).chain([1.0]);
            front
                .iter()
                .zip(ends)
                .map(|(trial, end)| (end - trial.values[0]) * (1.0 - trial.values[1]).max(0.0))
                .sum::<f64>()
        };
        studies(sampler)
            .map(|builder| of(builder.directions([Minimize; 2]).open().unwrap()))
            .sum::<f64>()
            / 3.0
    };
    for (sampler, trials) in [("gp", 40), ("tpe", 150), ("nsga2", 150)] {
        let (found, by_chance) = (area(sampler, trials), area("random", trials));
        assert!(found > by_chance + 0.05 && found < 0.5, "{sampler}: {found} against {by_chance}");
    }
}
