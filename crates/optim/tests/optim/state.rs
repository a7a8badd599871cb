//! Saving and loading an optimizer.

use gradkiln_optim::groups::Group;
use gradkiln_optim::rules::{Adam, AdamW};
use gradkiln_optim::schedules::{Cosine, Plateau, Schedule};
use gradkiln_optim::{Optimizer, Result, State};
use proptest::prelude::*;

use crate::rules::Recording;
use crate::{assert_weights, fill_grads, filled, flat, seeded};

proptest! {
    #![proptest_config(seeded(3))]

    #[test]
    fn saving_and_loading_in_mid_run_changes_no_bit(stop in 0..8_u64) {
        let recording = Recording::open();
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("optimizer.safetensors");
        for case in &recording.cases {
            let start = |params| case.builder().schedule(Cosine::new(20).times(Plateau::default().patience(1))).build(params).unwrap();
            let run = |optimizer: &mut Optimizer, params, until| {
                while optimizer.steps() < until {
                    recording.step(case, params, optimizer);
                    optimizer.report(if optimizer.steps() == 2 { f64::NAN } else { 1.0 });
                }
            };
            let [unbroken, resumed] = [(); 2].map(|()| recording.params(case, |weight| weight));
            let (mut first, mut second) = (start(&unbroken), start(&resumed));

            run(&mut first, &unbroken, stop);
            first.state().unwrap().save(&path).unwrap();
            resumed.load_state(&unbroken.state().unwrap()).unwrap();
            second.load_state(&State::load(&path).unwrap()).unwrap();
            run(&mut first, &unbroken, 9);
            run(&mut second, &resumed, 9);
            prop_assert!(flat(&unbroken).equal(&flat(&resumed)), "{case:?}");
        }
    }
}

#[test]
fn state_follows_names_not_positions() -> Result<()> {
    let params = filled(0.0, &[("moved", &[]), ("idle", &[])]);
    let mut first = Optimizer::builder(Adam::default()).lr(0.1).build(&params)?;
    first.backward_step(params.get("moved").unwrap().tensor())?;
    assert_weights(&params, &[-0.1, 0.0]);

    let swapped = ["idle", "moved"].map(|name| Group::new(name, params.get(name)));
    let mut second = Optimizer::builder(Adam::default()).lr(0.1).build_groups(swapped)?;
    second.load_state(&first.state()?)?;
    fill_grads(&params, -1.0);
    second.step()?;
    assert_weights(&params, &[-0.094737, 0.1]);
    Ok(())
}

#[test]
fn a_state_that_does_not_fit_is_refused_and_changes_nothing() -> Result<()> {
    let params = filled(0.0, &[("w", &[2])]);
    let mut source = Optimizer::new(Adam::default(), &params)?;
    fill_grads(&params, 1.0);
    source.step()?;

    for (mut target, expected) in [
        (Optimizer::new(Adam::default(), &filled(0.0, &[("v", &[2])]))?, "it has `w`"),
        (Optimizer::new(Adam::default(), &filled(0.0, &[("w", &[3])]))?, "has shape [2], not [3]"),
        (Optimizer::new(Adam::default().amsgrad(true), &params)?, "lacks `max_exp_avg_sq`"),
        (Optimizer::new(AdamW::default(), &params)?, "updated by Adam, and is now by AdamW"),
    ] {
        let error = target.load_state(&source.state()?).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
        assert_eq!(target.steps(), 0);
    }
    Ok(())
}

/// A checkpoint with another is refused.
#[test]
fn the_stored_names_of_the_optimizers_stay_as_released() -> Result<()> {
    let released = "sgd=Sgd adam=Adam adamw=AdamW adamax=Adamax nadam=NAdam nadamw=NAdamW radam=RAdam \
        rmsprop=RmsProp adagrad=Adagrad adadelta=Adadelta asgd=Asgd rprop=Rprop adafactor=Adafactor \
        lbfgs=Lbfgs lion=Lion lamb=Lamb lars=Lars adabelief=AdaBelief adan=Adan muon=Muon \
        cadamw=Cautious<AdamW> cnadamw=Cautious<NAdamW> clion=Cautious<Lion> csgdw=Cautious<Sgd> \
        cadan=CautiousAdan clamb=Lamb";
    for (name, stored) in released.split_whitespace().filter_map(|pair| pair.split_once('=')) {
        let rule = gradkiln_optim::rules::catalogue().build(name, &Default::default())?;
        let state = Optimizer::new(rule, &filled(0.0, &[("weight", &[16, 16])]))?.state()?;
        assert_eq!(state.get::<serde_json::Value>("parameters")?["weight"]["rule"], stored);
    }
    Ok(())
}
