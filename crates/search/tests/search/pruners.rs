use gradkiln_search::pruners::{
    self, Hyperband, Median, Never, Patient, Percentile, Pruner, SuccessiveHalving, Threshold,
    Wilcoxon,
};
use gradkiln_search::{Direction, Trial, float};

use crate::storages::in_memory;

const STEPS: u64 = 9;

/// The last step of each trial, when each reports its level at every step, in both directions.
fn last_steps(pruner: impl Pruner + Clone + 'static, levels: &[f64]) -> Vec<u64> {
    let run = |(direction, sign): (Direction, f64)| -> Vec<_> {
        let study = in_memory().direction(direction).pruner(pruner.clone()).open().unwrap();
        let objective = |trial: &mut Trial| {
            trial.suggest("x", float(0.0..=1.0))?;
            let level = sign * levels[trial.number()];
            (1..=STEPS).try_for_each(|step| trial.report(step, level))?;
            Ok(0.0)
        };
        study.optimize(levels.len(), objective).unwrap();
        study.trials().unwrap().iter().map(|trial| trial.reports.len() as u64).collect()
    };
    let [low, high] = [(Direction::Minimize, 1.0), (Direction::Maximize, -1.0)].map(run);
    assert_eq!(low, high);
    low
}

#[test]
fn median_waits_for_five_trials_then_prunes_the_worse_half() {
    let levels = [1.0, 2.0, 3.0, 4.0, 5.0, 3.1, 3.0, 2.9, f64::NAN];
    assert_eq!(last_steps(Median::default(), &levels), [9, 9, 9, 9, 9, 1, 9, 9, 1]);
    let eager = Median::default().startup_trials(2).warmup_steps(4);
    assert_eq!(last_steps(eager, &[1.0, 2.0, 1.6, 1.5]), [9, 9, 4, 9]);
}

#[test]
fn successive_halving_passes_the_best_share_at_each_rung() {
    let pruner = SuccessiveHalving::default().min_steps(2).reduction(2);
    // The fourth is second of four at step 2, and passes, then second of three at step 4.
    assert_eq!(last_steps(pruner, &[3.0, 4.0, 1.0, 2.0, f64::NAN]), [9, 2, 9, 4, 2]);
    assert_eq!(last_steps(SuccessiveHalving::default(), &[1.0, 2.0, 0.0]), [9, 1, 9]);
}

#[test]
fn hyperband_shares_trials_among_brackets() {
    let worsening: Vec<_> = (0..34).map(f64::from).collect();
    let steps = last_steps(Hyperband::default(), &worsening);
    assert_eq!(steps, last_steps(Hyperband::default().max_steps(STEPS), &worsening));
    // The shares are 6 : 3 : 2, and the first trial of each bracket runs to the end.
    let count = |last| steps.iter().filter(|&&step| step == last).count();
    assert_eq!([count(1), count(3), count(9)], [18, 8, 8]);
}

#[test]
fn never_prunes_not_even_nan() {
    assert_eq!(last_steps(Never::default(), &[1.0, 1.0, 1.0, 1.0, 1.0, f64::NAN]), [9; 6]);
}

#[test]
fn every_pruner_takes_sparse_and_repeated_steps_and_keeps_the_best() {
    for name in
        pruners::NAMES.iter().map(|&name| if name == "threshold" { "threshold:..10" } else { name })
    {
        let study = in_memory().pruner(pruners::by_name(name).unwrap()).open().unwrap();
        let objective = |trial: &mut Trial| {
            trial.suggest("x", float(0.0..=1.0))?;
            let level = if trial.number() == 15 { -1.0 } else { trial.number() as f64 };
            [0, 50, 50, 100, 50, 1000]
                .into_iter()
                .try_for_each(|step| trial.report(step, level))?;
            assert!(trial.report(1 << 31, level).is_err());
            Ok(level)
        };
        let summary = study.optimize(20, objective).unwrap();
        assert_eq!((summary.best.unwrap().number, summary.failed), (15, 0), "{name}");
        assert_eq!(summary.pruned > 0, !["none", "patient"].contains(&name), "{name}");
    }
}

#[test]
fn refuses_bad_settings_and_names() {
    for (builder, name) in [
        (in_memory().pruner(SuccessiveHalving::default().reduction(1)), "`reduction`"),
        (in_memory().pruner(Hyperband::default().min_steps(0)), "`min_steps`"),
        (in_memory().pruner(Hyperband::default().min_steps(5).max_steps(4)), "`max_steps`"),
    ] {
        assert!(builder.open().unwrap_err().to_string().starts_with(name));
    }
    assert!(pruners::by_name("mean").err().unwrap().to_string().contains("one of median,"));
}

#[test]
fn trials_end_where_optunas_do() {
    type Recorded = (Vec<Vec<f64>>, std::collections::BTreeMap<String, [Vec<usize>; 2]>);
    let (curves, made): Recorded =
        serde_json::from_str(include_str!("../fixtures/pruners.json")).unwrap();
    for (name, expected) in made {
        for (direction, expected) in
            [Direction::Minimize, Direction::Maximize].into_iter().zip(expected)
        {
            let pruner: Box<dyn Pruner> = match &*name {
                "percentile" => Percentile::default()
                    .percentile(30.0)
                    .startup_trials(3)
                    .warmup_steps(2)
                    .interval_steps(3)
                    .min_trials(4)
                    .into(),
                "patient" => Patient::new(2).min_delta(0.05).into(),
                "patient-median" => pruners::by_name("patient").unwrap(),
                "threshold" => Threshold::default()
                    .lower(0.2)
                    .upper(1.3)
                    .warmup_steps(1)
                    .interval_steps(2)
                    .into(),
                "wilcoxon" => Wilcoxon::default().p_threshold(0.05).into(),
                name => pruners::by_name(name).unwrap(),
            };
            let study =
                in_memory().direction(direction).pruner(pruner).allow_repeats(true).open().unwrap();
            let objective = |trial: &mut Trial| {
                let curve = &curves[trial.number()];
                (0..).zip(curve).try_for_each(|(step, value)| trial.report(step, *value))?;
                Ok(curve.iter().sum())
            };
            study.optimize(curves.len(), objective).unwrap();
            let found =
                Vec::from_iter(study.trials().unwrap().iter().map(|trial| trial.reports.len()));
            assert_eq!(found, expected, "{name}, {direction:?}");
        }
    }
}
