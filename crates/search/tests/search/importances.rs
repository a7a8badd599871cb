use gradkiln_search::{ObjectiveResult, Trial, choice, float, importances, samplers};

use crate::storages::in_memory;

fn measure(trials: usize, objective: fn(&mut Trial) -> ObjectiveResult) -> Vec<(String, f64)> {
    let study = in_memory().sampler(samplers::Random::default()).open().unwrap();
    study.optimize(trials, objective).unwrap();
    importances(&study.trials().unwrap())
}

#[test]
fn shares_follow_the_variance_despite_a_diverged_trial() {
    let objective = |trial: &mut Trial| {
        let [_, small, large] =
            ["idle", "small", "large"].map(|name| trial.suggest(name, float(0.0..=1.0)));
        Ok(if trial.number() == 3 { f64::INFINITY } else { 2.0 * large? + small? })
    };
    let shares = measure(200, objective);
    for ((name, share), expected) in
        shares.iter().zip([("large", 0.8), ("small", 0.2), ("idle", 0.0)])
    {
        assert!(name == expected.0 && (share - expected.1).abs() < 0.06, "{shares:?}");
    }
    assert!((shares.iter().map(|entry| entry.1).sum::<f64>() - 1.0).abs() < 1e-12);
}

#[test]
fn a_branch_is_credited_to_the_choice_that_led_there() {
    let objective = |trial: &mut Trial| {
        trial.suggest("idle", float(0.0..=1.0))?;
        Ok(match trial.suggest("model", choice(["a", "b", "c"]))? {
            "b" => 2.0 + trial.suggest("only_b", float(0.0..=1.0))?,
            _ => 0.0,
        })
    };
    let names: Vec<_> = measure(80, objective).into_iter().map(|entry| entry.0).collect();
    assert_eq!(names, ["model", "only_b", "idle"]);
}

#[test]
fn twenty_trials_of_tpe_show_what_matters() {
    let objective = |trial: &mut Trial| {
        trial.suggest("idle", float(0.0..=1.0))?;
        Ok((trial.suggest("rate", float(1e-6..=1.0).log())?.log10() + 3.0).powi(2))
    };
    // So few trials are a noisy guide, and one seed would test its luck.
    let share_of_rate = |seed| {
        let study = in_memory().seed(seed).open().unwrap();
        study.optimize(20, objective).unwrap();
        let shares = importances(&study.trials().unwrap());
        shares.into_iter().find(|(name, _)| name == "rate").unwrap().1
    };
    let mut shares: Vec<_> = (0..30).map(share_of_rate).collect();
    shares.sort_by(f64::total_cmp);
    assert!(shares[0] > 0.7 && shares[15] > 0.9, "{shares:?}");
}

#[test]
fn nothing_is_claimed_without_evidence() {
    assert_eq!(importances(&[]), []);
    assert_eq!(measure(20, |trial| Ok(0.0 * trial.suggest("x", float(0.0..=1.0))?)), []);
}
