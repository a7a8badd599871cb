//! One suite for every sampler, then what sets each apart.

use std::collections::HashSet;

use gradkiln_search::samplers::{self, CmaEs, Grid, NAMES, Tpe};
use gradkiln_search::{Direction, ObjectiveResult, StopReason, StudyBuilder, Trial};
use gradkiln_search::{choice, float, int};

use crate::storages::{Store, in_memory, points};

on_storages!([sqlite, postgres]: a_resumed_study_goes_on_as_if_never_stopped);

fn with(builder: StudyBuilder, sampler: &str) -> StudyBuilder {
    builder.sampler(samplers::by_name(sampler).unwrap())
}

fn run(
    builder: StudyBuilder,
    trials: usize,
    objective: fn(&mut Trial) -> ObjectiveResult,
) -> Vec<String> {
    let study = builder.open().unwrap();
    assert_eq!(study.optimize(trials, objective).unwrap().failed, 0);
    points(&study)
}

/// The median over seeds of the best value.
fn typical_best(sampler: &str, trials: usize, objective: fn(&mut Trial) -> ObjectiveResult) -> f64 {
    let best = |seed| {
        let study = with(in_memory(), sampler).seed(seed).open().unwrap();
        study.optimize(trials, objective).unwrap().best.unwrap().value.unwrap()
    };
    let mut values: Vec<_> = (0..9).map(best).collect();
    values.sort_by(f64::total_cmp);
    values[4]
}

/// Mixed, logarithmic and conditional, with a range that depends on another parameter.
fn network(trial: &mut Trial) -> ObjectiveResult {
    let mut loss = (trial.suggest("rate", float(1e-6..=1.0).log())?.log10() + 2.0).powi(2);
    loss += (trial.suggest("dropout", float(0.0..=1.0))? - 0.2).abs();
    if trial.suggest("attention", choice([true, false]))? {
        let heads = trial.suggest("heads", choice([2, 4, 8]))?;
        let width = trial.suggest("width", int(64..=512).step(heads))?;
        assert_eq!(width % heads, 0);
        loss += (width as f64 / 400.0).ln().abs();
    } else {
        loss += 1.0;
    }
    Ok(loss)
}

fn a_resumed_study_goes_on_as_if_never_stopped(store: &Store) {
    let pruned_network = |trial: &mut Trial| {
        let loss = network(trial)?;
        trial.report(1, loss)?;
        Ok(loss)
    };
    for &name in NAMES {
        let builder = || with(store.builder(), name).name(name).seed(7);
        run(builder(), 4, pruned_network);
        run(builder(), 13, pruned_network);
        let interrupted =
            |trial: &mut Trial| network(trial).and_then(|_| Err(trial.give_back().into()));
        run(builder(), 24, interrupted);
        let unbroken = run(with(in_memory(), name).seed(7), 24, pruned_network);
        assert_eq!(run(builder(), 24, pruned_network), unbroken, "{name}");
    }
}

#[test]
fn the_seed_decides_the_trials() {
    for &name in NAMES {
        let [a, again, b] =
            [1, 1, 2].map(|seed| run(with(in_memory(), name).seed(seed), 20, network));
        assert!(a == again && a != b, "{name}");
    }
}

#[test]
fn maximizing_mirrors_minimizing() {
    for &name in NAMES {
        let maximizing = with(in_memory(), name).direction(Direction::Maximize);
        let mirrored = run(maximizing, 30, |trial| Ok(-network(trial)?));
        assert_eq!(mirrored, run(with(in_memory(), name), 30, network), "{name}");
    }
}

#[test]
fn a_conditional_space_is_exhausted_with_no_repeat() {
    let objective = |trial: &mut Trial| {
        let mut total = 0;
        for layer in 0..trial.suggest("layers", int(0..=3))? {
            total += trial.suggest(&format!("width{layer}"), int(1..=3))?;
        }
        Ok(if total == 4 { f64::NAN } else { total as f64 })
    };
    for (name, threads) in NAMES.iter().flat_map(|&name| [(name, 1), (name, 4)]) {
        let study = with(in_memory(), name).open().unwrap();
        let summary = study.optimize_threads(threads, 100, objective).unwrap();
        assert_eq!(summary.stop_reason, StopReason::Exhausted);
        let points = points(&study);
        let distinct = points.iter().collect::<HashSet<_>>().len();
        assert_eq!((points.len(), distinct), (1 + 3 + 9 + 27, 40), "{name}, {threads} threads");
    }
}

#[test]
fn the_learning_samplers_beat_chance() {
    let random = typical_best("random", 100, network);
    for name in ["tpe", "cma-es"] {
        let best = typical_best(name, 100, network);
        assert!(best < random / 2.0, "{name}: {best} against {random}");
    }
}

#[test]
fn tpe_learns_to_avoid_failures() {
    let study = in_memory().open().unwrap();
    let objective = |trial: &mut Trial| match trial.suggest("batch", float(0.0..=1.0))? {
        batch if batch > 0.5 => Err("out of memory".into()),
        batch => Ok((batch - 0.3).abs()),
    };
    let failed = study.optimize(80, objective).unwrap().failed;
    assert!(failed < 25, "{failed}");
}

#[test]
fn tpe_keeps_away_from_running_trials() {
    let spread = |keep_running: bool| {
        let study = in_memory().sampler(Tpe::default()).open().unwrap();
        let distance = |trial: &mut Trial| Ok(trial.suggest("x", float(-1.0..=1.0))?.abs());
        study.optimize(20, distance).unwrap();
        let (mut held, mut total) = (Vec::new(), 0.0);
        for _ in 0..20 {
            let mut trial = study.ask().unwrap();
            let value = distance(&mut trial).unwrap();
            total += value;
            if keep_running { held.push(trial) } else { _ = study.tell(trial, Ok(value)) }
        }
        total
    };
    assert!(spread(true) > spread(false));
}

#[test]
fn cma_es_learns_a_narrow_slanted_valley() {
    let valley = |trial: &mut Trial| {
        let [x, y, z] = ["x", "y", "z"].map(|name| trial.suggest(name, float(-3.0..=5.0)).unwrap());
        Ok(1000.0 * ((x - y).powi(2) + (y - z).powi(2)) + (x + y + z + 3.0).powi(2))
    };
    let best = typical_best("cma-es", 700, valley);
    assert!(best < 1e-5, "{best}");
}

#[test]
fn a_grid_takes_both_ends_and_every_step() {
    let objective = |trial: &mut Trial| {
        trial.suggest("width", int(16..=256).log())?;
        trial.suggest("depth", int(1..=4))?;
        Ok(trial.suggest("x", float(0.0..=1.0))?)
    };
    let mut tried = run(in_memory().sampler(Grid::default().points(3)), 100, objective);
    let mut expected = Vec::new();
    for (width, x) in
        [16, 64, 256].into_iter().flat_map(|width| [0.0, 0.5, 1.0].map(|x| (width, x)))
    {
        expected.extend((1..=4).map(|depth| format!("width={width} depth={depth} x={x:?}")));
    }
    tried.sort();
    expected.sort();
    assert_eq!(tried, expected);
}

#[test]
fn quasi_random_puts_one_point_in_each_square() {
    let study = with(in_memory(), "quasi-random").open().unwrap();
    let mut squares = HashSet::new();
    let objective = |trial: &mut Trial| {
        squares.insert(["x", "y"].map(|name| trial.suggest(name, float(0.0..=8.0)).unwrap() as u8));
        Ok(0.0)
    };
    study.optimize(64, objective).unwrap();
    assert_eq!(squares.len(), 64);
}

#[test]
fn refuses_bad_settings_and_names() {
    for (builder, name) in [
        (in_memory().sampler(Tpe::default().candidates(0)), "`candidates`"),
        (in_memory().sampler(Grid::default().points(1)), "`points`"),
        (in_memory().sampler(CmaEs::default().population(1)), "`population`"),
        (in_memory().sampler(CmaEs::default().initial_step(f64::NAN)), "`initial_step`"),
    ] {
        assert!(builder.open().unwrap_err().to_string().starts_with(name));
    }
    let message = samplers::by_name("tpf").err().unwrap().to_string();
    assert_eq!(
        message,
        "`sampler` must be one of auto, tpe, gp, nsga2, random, grid, quasi-random, cma-es, not `tpf`"
    );
}
