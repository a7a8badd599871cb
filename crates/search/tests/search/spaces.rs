use gradkiln_search::samplers::{self, Proposal, Random, Request, Sampler};
use gradkiln_search::{Distribution, Trial, Value, choice, float, int};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::storages::in_memory;

fn draws(count: usize, space: impl Into<Distribution>) -> Vec<f64> {
    let space = space.into();
    let study = in_memory().sampler(Random::default()).allow_repeats(true).open().unwrap();
    study.optimize(count, |trial| Ok(trial.suggest("x", &space)?.as_f64().unwrap())).unwrap();
    study.trials().unwrap().iter().map(|trial| trial.value.unwrap()).collect()
}

#[test]
fn log_integers_have_the_share_of_their_cell() {
    assert_eq!(draws(20, int(3..=3).log()), [3.0; 20]);
    let values = draws(4000, int(1..=4).log());
    for (value, expected) in [(1.0, 0.500), (2.0, 0.232), (3.0, 0.153), (4.0, 0.114)] {
        let share = values.iter().filter(|&&drawn| drawn == value).count() as f64 / 4000.0;
        assert!((share - expected).abs() < 0.02, "{value}: {share}");
    }
}

#[test]
fn steps_are_tidy_and_stop_before_the_end() {
    let distinct = |mut values: Vec<f64>| {
        values.sort_by(f64::total_cmp);
        values.dedup();
        values
    };
    assert_eq!(
        distinct(draws(60, float(-0.3..=0.3).step(0.1))),
        [-0.3, -0.2, -0.1, 0.0, 0.1, 0.2, 0.3]
    );
    assert_eq!(distinct(draws(60, float(0.0..=1.0).step(0.3))), [0.0, 0.3, 0.6, 0.9]);
    assert_eq!(distinct(draws(60, int(-2..=9).step(4))), [-2.0, 2.0, 6.0]);
}

#[test]
#[expect(clippy::reversed_empty_ranges)]
fn a_bad_space_is_an_error_that_names_it() {
    let cases: [(Distribution, &str); 11] = [
        (
            int(0..=8).log().into(),
            "(integers 0 to 8, log) is logarithmic, so it must start above 0",
        ),
        (int(2..=1).into(), "starts above its end"),
        (int(1..=8).step(0).into(), "needs a step above 0"),
        (int(1..=8).step(2).log().into(), "cannot both be logarithmic and have a step"),
        (int(i64::MIN..=0).into(), "must stay within ±2^50"),
        (float(0.0..=f64::NAN).into(), "must have a finite range"),
        (float(f64::MIN..=f64::MAX).into(), "must have a finite range"),
        (float(0.0..=1.0).step(1e-300).into(), "has too many steps"),
        (Distribution::Choice(vec![]), "has no options"),
        (Distribution::Choice(vec![f64::NAN.into()]), "has an option that is not finite"),
        (Distribution::Choice(vec![1.into(), 1.into()]), "has the same option twice"),
    ];
    let mut trial = in_memory().open().unwrap().ask().unwrap();
    for (space, problem) in cases {
        let message = trial.suggest("x", &space).unwrap_err().to_string();
        assert!(
            message.starts_with("the parameter `x`") && message.ends_with(problem),
            "{message}"
        );
    }
}

#[test]
fn a_name_keeps_its_value_in_a_trial_and_its_kind_in_a_study() {
    let study = in_memory().open().unwrap();
    let mut first = study.ask().unwrap();
    let x = first.suggest("x", float(0.0..=1.0)).unwrap();
    assert_eq!(first.suggest("x", float(0.0..=1.0)).unwrap(), x);
    assert!(first.suggest("x", float(2.0..=3.0)).is_err());

    let mut second = study.ask().unwrap();
    let message = second.suggest("x", choice([1, 2])).unwrap_err().to_string();
    assert!(message.ends_with("cannot be one of [1, 2]: in trial 0 it is floats 0.0 to 1.0"));
    assert!(second.suggest("x", float(2.0..=3.0)).unwrap() >= 2.0);
}

#[test]
fn values_are_read_from_and_written_as_bare_json() {
    let text = r#"[1,1.0,"relu",true,null]"#;
    let values: Vec<Value> = serde_json::from_str(text).unwrap();
    assert_eq!(values, [1.into(), 1.0.into(), "relu".into(), true.into(), Value::Null]);
    assert_eq!(serde_json::to_string(&values).unwrap(), text);
}

#[test]
fn a_position_out_of_bounds_gives_an_end() {
    struct Fixed(f64);
    impl Sampler for Fixed {
        fn sample(&mut self, _: &Request, _: &mut Vec<Proposal>) -> f64 {
            self.0
        }
    }
    for (position, expected) in [(-1.0, 1e-5), (f64::NAN, 1e-5), (f64::INFINITY, 0.3)] {
        let mut trial = in_memory().sampler(Fixed(position)).open().unwrap().ask().unwrap();
        assert_eq!(trial.suggest("x", float(1e-5..=0.3).log()).unwrap(), expected);
    }
}

fn any_range() -> impl Strategy<Value = Distribution> {
    let floats = || prop_oneof![-10.0..10.0f64, prop::num::f64::ANY];
    let ints = || prop_oneof![-10..10i64, -(1i64 << 50)..1 << 50];
    prop_oneof![
        (ints(), ints(), ints())
            .prop_map(|(a, b, step)| int(a.min(b)..=a.max(b)).step(step.abs()).into()),
        (ints(), ints()).prop_map(|(a, b)| int(a.abs()..=a.abs() + b.abs() % 9).log().into()),
        (floats(), floats()).prop_map(|(a, b)| float(a.min(b)..=a.max(b)).into()),
        (floats(), floats()).prop_map(|(a, b)| float(a.abs()..=a.abs() + b.abs()).log().into()),
        (floats(), floats(), floats())
            .prop_map(|(a, b, step)| float(a.min(b)..=a.max(b)).step(step.abs()).into()),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn every_sampler_stays_inside_any_valid_range(space in any_range()) {
        prop_assume!(space.check("x").is_ok());
        let (low, high) = match space {
            Distribution::Int(range) => (range.low as f64, range.high as f64),
            Distribution::Float(range) => (range.low, range.high),
            _ => unreachable!(),
        };
        for &name in samplers::NAMES {
            let study = in_memory().sampler(samplers::by_name(name)?).open()?;
            let objective = |trial: &mut Trial| {
                let value = trial.suggest("x", &space)?;
                assert_eq!(trial.suggest("x", &space)?, value);
                let x = value.as_f64().unwrap();
                assert!((low..=high).contains(&x), "{x}");
                trial.suggest("y", float(0.0..=1.0))?;
                Ok(x)
            };
            prop_assert_eq!(study.optimize(14, objective)?.failed, 0, "{}", name);
        }
    }
}
