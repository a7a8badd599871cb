//! What holds for the optimizer whatever its kind, and clipping and averaging.

use gradkiln_backend::{Device, Params, Tensor};
use gradkiln_optim::groups::Group;
use gradkiln_optim::rules::{self, Adam, Lbfgs, Muon, Sgd};
use gradkiln_optim::{Ema, Error, Optimizer, Result, clip_grad_norm};
use serde_json::json;

use crate::{assert_close, assert_weights, fill_grads, filled, flat};

#[test]
fn a_tied_parameter_is_updated_once() -> Result<()> {
    let mut params = Params::new(Device::Cpu);
    let first = params.root().parameter("first", &Tensor::from(1.0_f32))?;
    let second = params.root().parameter("second", &first)?;
    Optimizer::builder(Sgd::default()).lr(0.1).build(&params)?.backward_step(&(first + second))?;
    assert_weights(&params, &[0.8]);
    Ok(())
}

#[test]
fn no_optimizer_makes_nan_from_zeros_or_moves_a_parameter_without_a_gradient() -> Result<()> {
    for name in rules::catalogue().names() {
        let mut params = filled(0.0, &[("conv", &[8, 4, 3, 3]), ("bias", &[4]), ("scalar", &[])]);
        let unused = params.root().parameter("unused", &Tensor::from(1.0_f32))?;
        let mut optimizer =
            Optimizer::new(rules::catalogue().build(name, &Default::default())?, &params)?;
        for _ in 0..7 {
            let curvature = optimizer.curvature();
            drop(optimizer.step_with(|| {
                curvature.iter().try_for_each(|it| it.estimate(&Tensor::from(0.0)))?;
                fill_grads(&params, 0.0);
                params
                    .get("unused")
                    .unwrap()
                    .clear_grad()
                    .map(|()| Tensor::from(0.0))
                    .map_err(Error::from)
            })?);
        }
        assert_eq!(
            (flat(&params).abs().sum(None).double_value(&[]), unused.double_value(&[])),
            (1.0, 1.0),
            "{name}"
        );
    }
    Ok(())
}

#[test]
fn muon_hands_to_adamw_what_it_cannot_or_should_not_orthogonalise() -> Result<()> {
    let shapes: [(&str, &[i64]); 7] = [
        ("conv", &[8, 4, 3, 3]),
        ("matrix", &[8, 4]),
        ("bias", &[4]),
        ("depthwise", &[8, 1, 3, 3]),
        ("narrow", &[8, 3]),
        ("long", &[4, 513]),
        ("head", &[8, 4]),
    ];
    let params = filled(1.0, &shapes);
    let groups = [
        Group::new("body", params.parameters().take(6)),
        Group::new("head", params.get("head")).use_fallback(true),
    ];
    let mut optimizer = Optimizer::builder(Muon::default()).build_groups(groups)?;
    fill_grads(&params, 1.0);
    optimizer.step()?;

    let state = optimizer.state()?;
    let with_slot =
        |slot| state.tensors().keys().filter_map(|key| key.strip_suffix(slot)).collect::<Vec<_>>();
    assert_eq!(with_slot("/momentum_buffer"), ["conv", "matrix"]);
    assert_eq!(with_slot("/exp_avg"), ["bias", "depthwise", "head", "long", "narrow"]);
    Ok(())
}

#[test]
fn settings_out_of_range_are_refused_by_name() {
    let params = filled(0.0, &[("w", &[])]);
    let named = |name, options: serde_json::Value| {
        rules::catalogue().build(name, options.as_object().unwrap()).unwrap_err().into()
    };
    for (error, expected) in [
        (
            Optimizer::builder(Sgd::default()).lr(-0.1).build(&params).unwrap_err(),
            "`lr` must be a finite number of at least 0, not -0.1",
        ),
        (
            Optimizer::new(Adam::default().betas([0.9, 1.0]), &params).unwrap_err(),
            "`betas` must be at least 0 and below 1, not 1",
        ),
        (Optimizer::new(Sgd::default().nesterov(true), &params).unwrap_err(), "`nesterov`"),
        (
            Optimizer::builder(Lbfgs::default()).weight_decay(0.1).build(&params).unwrap_err(),
            "no weight decay",
        ),
        (Optimizer::new(Lbfgs::default(), &params).unwrap().step().unwrap_err(), "`step_with`"),
        (named("adam", json!({"momentum": 0.9})), "has no option `momentum`"),
        (named("sgd", json!({"momentum": "high"})), "`momentum`: invalid type"),
        (named("adamm", json!({})), "no optimizer named `adamm`; did you mean `adam`?"),
    ] {
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn gradients_are_clipped_by_joint_norm_and_by_value() -> Result<()> {
    let params = filled(0.0, &[("a", &[3]), ("b", &[])]);
    fill_grads(&params, 5.0);
    assert_close([clip_grad_norm(params.parameters(), 100.0)?.double_value(&[])], &[10.0], 1e-6);

    let sgd = || Optimizer::builder(Sgd::default()).lr(1.0);
    sgd().max_grad_norm(1.0).build(&params)?.step()?;
    assert_weights(&params, &[-0.5; 4]);

    fill_grads(&params, -5.0);
    sgd().max_grad_value(2.0).build(&params)?.step()?;
    assert_weights(&params, &[1.5; 4]);
    Ok(())
}

#[test]
fn the_moving_average_follows_the_weights_and_resumes() -> Result<()> {
    let params = filled(0.0, &[("w", &[])]);
    let mut ema = Ema::new(&params, 0.75)?;
    params.load_state(&filled(8.0, &[("w", &[])]).state()?)?;
    ema.update()?;

    // The second update's decay is capped at 3 / 12.
    let mut resumed = Ema::new(&params, 0.75)?.with_warmup();
    resumed.load_state(&ema.state()?)?;
    resumed.update()?;

    ema.copy_to_model()?;
    assert_weights(&params, &[2.0]);
    resumed.copy_to_model()?;
    assert_weights(&params, &[6.5]);
    Ok(())
}
