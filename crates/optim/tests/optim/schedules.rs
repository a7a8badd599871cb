//! Schedules give PyTorch's and timm's learning rates, and take effect.

use std::collections::BTreeMap;

use gradkiln_optim::rules::Sgd;
use gradkiln_optim::schedules::*;
use gradkiln_optim::{Optimizer, Result};

use crate::{assert_close, assert_weights, fill_grads, filled, json_fixture};

fn rates(schedule: impl Schedule, scores: &[f64]) -> Vec<f64> {
    let mut optimizer = Optimizer::builder(Sgd::default())
        .lr(1.0)
        .schedule(schedule)
        .build(&filled(0.0, &[("w", &[])]))
        .unwrap();
    let step = |&score: &f64| {
        let rate = optimizer.lr();
        optimizer.step().unwrap();
        optimizer.report(score);
        rate
    };
    scores.iter().map(step).collect()
}

#[test]
fn every_schedule_gives_the_references_learning_rates() {
    let plateau = Plateau::default().gamma(0.5);
    let cyclic = Cyclic::new(3).step_size_down(Some(5)).cycle_decay(0.5);
    let schedules: [(&str, Box<dyn Schedule>); 18] = [
        ("cyclic", Box::new(cyclic.clone())),
        ("decaying cyclic", Box::new(Cyclic::new(4).floor(0.2).gamma(0.9))),
        ("tanh", Box::new(Tanh::new(20).lb(-5.0).floor(0.1))),
        ("constant", Box::new(Constant::default().scale(0.5))),
        ("linear", Box::new(Linear::new(20).start(0.8).end(0.1))),
        ("cosine", Box::new(Cosine::new(24).floor(0.1))),
        ("restarts", Box::new(Cosine::new(5).restarts(true))),
        ("growing restarts", Box::new(Cosine::new(3).restarts(true).growth(2).floor(0.1))),
        ("step", Box::new(StepDecay::new(7).gamma(0.5))),
        ("multi-step", Box::new(MultiStep::new(vec![3, 10, 10]))),
        ("exponential", Box::new(Exponential::default().gamma(0.9))),
        ("polynomial", Box::new(Polynomial::new(20).power(2.0))),
        ("one-cycle", Box::new(OneCycle::new(24))),
        (
            "linear one-cycle",
            Box::new(
                OneCycle::new(24)
                    .pct_start(0.5)
                    .linear(true)
                    .div_factor(10.0)
                    .final_div_factor(5.0),
            ),
        ),
        ("sequence", Box::new(Linear::new(4).start(0.1).end(1.0).then(4, Cosine::new(20)))),
        ("product", Box::new(StepDecay::new(7).gamma(0.5).times(|step| 0.9_f64.powi(step as i32)))),
        ("plateau", Box::new(plateau.clone().patience(1).threshold(0.05).floor(0.05))),
        ("warm-up and cosine", Box::new(Cosine::new(16).floor(0.1).with_warmup(4))),
    ];
    let expected: BTreeMap<String, Vec<f64>> = json_fixture("schedules.json");
    for (name, schedule) in schedules {
        assert_close(rates(schedule, &expected["scores"]), &expected[name], 1e-11);
    }

    let cyclic = cyclic.momentum(Some([0.8, 0.9]));
    let momenta = (0..24).filter_map(|step| Schedule::momentum(&cyclic, Position::at(step)));
    assert_close(momenta, &expected["cyclic momentum"], 1e-11);

    // PyTorch's mode `max` is ours on negated scores.
    let negated = Vec::from_iter(expected["scores"].iter().map(|score| -score));
    let rising = plateau.patience(2).threshold(0.3).absolute(true).cooldown(2);
    assert_close(rates(rising, &negated), &expected["rising plateau"], 1e-11);
}

#[test]
fn a_finished_schedule_holds_its_last_learning_rate() {
    let cosine = [0.0, 0.5, 1.0, 0.85355, 0.5, 0.14645, 0.0, 0.0, 0.0];
    assert_close(rates(Cosine::new(4).with_warmup(2), &[0.0; 9]), &cosine, 1e-5);

    let schedule = WarmupStableDecay::new(8).warmup_share(0.25).decay_share(0.5).floor(0.2);
    assert_close(
        rates(schedule, &[0.0; 10]),
        &[0.0, 0.5, 1.0, 1.0, 1.0, 0.8, 0.6, 0.4, 0.2, 0.2],
        1e-12,
    );

    assert_close(rates(OneCycle::new(1), &[0.0; 2]), &[4e-6, 4e-6], 1e-12);
}

#[test]
fn optimizer_and_schedule_are_restored_in_either_order() -> Result<()> {
    let schedule = || Constant::default().scale(0.2).then(2, Exponential::default().gamma(0.5));
    let start = |params| Optimizer::builder(Sgd::default()).lr(1.0).build(params);
    let params = filled(0.0, &[("w", &[])]);
    let mut first = start(&params)?;
    first.set_schedule(schedule())?;
    (0..4).try_for_each(|_| first.step())?;

    for schedule_first in [true, false] {
        let params = filled(0.0, &[("w", &[])]);
        let mut resumed = Optimizer::builder(Sgd::default()).lr(1.0).build(&params)?;
        if schedule_first {
            resumed.set_schedule(schedule())?;
        }
        resumed.load_state(&first.state()?)?;
        if !schedule_first {
            resumed.set_schedule(schedule())?;
        }
        fill_grads(&params, -1.0);
        resumed.step()?;
        assert_weights(&params, &[0.25]);
        resumed.step()?;
        assert_weights(&params, &[0.375]);
    }
    Ok(())
}

#[test]
fn a_schedule_out_of_range_is_refused() {
    let params = filled(0.0, &[("w", &[])]);
    let error = Optimizer::builder(Sgd::default())
        .schedule(Cosine::new(0).with_warmup(1))
        .build(&params)
        .unwrap_err();
    assert_eq!(error.to_string(), "`steps` must be at least 1, not 0");

    let mut optimizer =
        Optimizer::builder(Sgd::default()).schedule(|_| f64::NAN).build(&params).unwrap();
    assert!(optimizer.step().unwrap_err().to_string().contains("the schedule's factor"));
}
