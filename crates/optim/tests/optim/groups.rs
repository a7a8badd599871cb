//! Groups equal timm's, and their scales take effect.

use std::collections::BTreeMap;

use gradkiln_optim::groups::{Group, LayerDecayGroups, WeightDecayGroups, matching};
use gradkiln_optim::rules::{AdamW, Muon, Sgd};
use gradkiln_optim::schedules::Cosine;
use gradkiln_optim::{LayerPattern, Optimizer, Params, Result};
use proptest::prelude::*;

use crate::{assert_close, assert_weights, fill_grads, filled, json_fixture, seeded};

#[derive(serde::Deserialize)]
struct Recording {
    models: BTreeMap<String, Vec<(String, usize)>>,
    cases: Vec<Case>,
}

#[derive(serde::Deserialize)]
struct Case {
    model: String,
    kind: String,
    options: serde_json::Value,
    /// Name, scale, weight decay, fallback, and the parameters' indices.
    groups: Vec<(String, f64, f64, bool, Vec<usize>)>,
}

fn with_dimensions(names: &[(String, usize)]) -> Params {
    let shapes: Vec<_> = names
        .iter()
        .map(|(name, dimensions)| (name.as_str(), &[1_i64; 4][..*dimensions]))
        .collect();
    filled(1.0, &shapes)
}

fn with_timms_hints(mut params: Params, model: &str) -> Params {
    let hints = params.hints_mut();
    if model == "resnet18" {
        hints.layers =
            vec![LayerPattern::new("^conv1|bn1|maxpool"), LayerPattern::new(r"^layer(\d+)\.(\d+)")];
        hints.head = vec!["fc".into()];
    } else {
        let stem = LayerPattern::new("^cls_token|reg_token|pos_embed|patch_embed|norm_pre");
        hints.layers = vec![
            stem,
            LayerPattern::new(r"^blocks\.(\d+)"),
            LayerPattern::joining_previous("^norm"),
        ];
        hints.no_weight_decay =
            ["pos_embed", "cls_token", "reg_token", "dist_token"].map(String::from).into();
    }
    params
}

fn names(group: &Group) -> Vec<&str> {
    group.params.iter().map(|param| param.name()).collect()
}

#[test]
fn groups_equal_timms_name_for_name() -> Result<()> {
    let recording: Recording = json_fixture("groups.json");
    for case in recording.cases {
        let model = &recording.models[&case.model];
        let mut params = with_timms_hints(with_dimensions(model), &case.model);
        if case.kind == "counted" {
            params.hints_mut().layers.clear();
        }
        let context = format!("{} {} {}", case.model, case.kind, case.options);
        let groups = match case.kind.as_str() {
            "weight_decay" => {
                serde_json::from_value::<WeightDecayGroups>(case.options).unwrap().build(&params)?
            }
            _ => {
                serde_json::from_value::<LayerDecayGroups>(case.options).unwrap().build(&params)?
            }
        };

        assert_eq!(groups.len(), case.groups.len(), "{context}");
        for (group, (name, scale, decay, fallback, indices)) in groups.iter().zip(case.groups) {
            assert_eq!(
                (&group.name, group.weight_decay, group.use_fallback),
                (&name, Some(decay), fallback),
                "{context}"
            );
            assert_eq!(
                names(group),
                indices.iter().map(|&index| &model[index].0).collect::<Vec<_>>(),
                "{context}"
            );
            assert_close([group.lr_scale], &[scale], 1e-15);
        }
    }
    Ok(())
}

#[test]
fn resnet_has_10_layers_and_vit_14() -> Result<()> {
    let models = json_fixture::<Recording>("groups.json").models;
    for (model, head, stem_scale) in [
        ("resnet18", "layer_9_no_decay", 0.0751),
        ("vit_tiny_patch16_224", "layer_13_no_decay", 0.0238),
    ] {
        let groups = LayerDecayGroups::default()
            .build(&with_timms_hints(with_dimensions(&models[model]), model))?;
        assert_eq!(groups.last().unwrap().name, head);
        assert_close([groups[0].lr_scale], &[stem_scale], 5e-5);
        // `bn1` is an alternative of the stem's pattern, but only at the start of a name.
        assert!(groups[..2].iter().all(|stem| !names(stem).contains(&"layer1.0.bn1.weight")));
    }
    Ok(())
}

#[test]
fn layer_decay_takes_effect_with_any_schedule_or_none() -> Result<()> {
    let params = filled(1.0, &[("stem", &[]), ("block", &[]), ("head", &[])]);
    let groups =
        LayerDecayGroups::default().layer_decay(0.5).tensors_per_layer(1).build(&params)?;
    let mut optimizer = Optimizer::builder(Sgd::default()).lr(0.1).build_groups(groups)?;
    fill_grads(&params, 1.0);
    optimizer.step()?;
    assert_weights(&params, &[0.975, 0.95, 0.9]);

    optimizer.set_schedule(Cosine::new(1).floor(0.1))?;
    optimizer.step()?;
    assert_weights(&params, &[0.975 - 0.0025, 0.95 - 0.005, 0.9 - 0.01]);
    assert_close([optimizer.group_lr("layer_0_no_decay")?], &[0.0025], 1e-12);
    Ok(())
}

#[test]
fn biases_and_norm_scales_do_not_decay() -> Result<()> {
    let params = filled(1.0, &[("fc.weight", &[1, 1]), ("fc.bias", &[1]), ("norm.weight", &[1])]);
    let groups = WeightDecayGroups::default().weight_decay(0.5).build(&params)?;
    fill_grads(&params, 0.0);
    Optimizer::builder(AdamW::default()).lr(0.1).build_groups(groups)?.step()?;
    assert_weights(&params, &[0.95, 1.0, 1.0]);
    Ok(())
}

#[test]
fn groups_by_hand_have_their_own_settings_and_change_in_mid_run() -> Result<()> {
    let params = filled(0.0, &[("body.w", &[]), ("head.w", &[]), ("late", &[])]);
    let body =
        Group::matching("body", &params, &["body.*"])?.lr(0.5).rule(Sgd::default().momentum(0.5));
    let head = Group::matching("head", &params, &["head.*"])?.lr_scale(2.0);
    let mut optimizer = Optimizer::builder(Sgd::default()).lr(1.0).build_groups([body, head])?;
    let step = |optimizer: &mut Optimizer, expected| {
        fill_grads(&params, -1.0);
        optimizer.step().map(|()| assert_weights(&params, expected))
    };

    step(&mut optimizer, &[0.5, 2.0, 0.0])?;
    optimizer.freeze("body")?;
    optimizer.add_group(Group::matching("late", &params, &["late"])?)?;
    step(&mut optimizer, &[0.5, 4.0, 1.0])?;
    optimizer.unfreeze("body")?;
    step(&mut optimizer, &[1.25, 6.0, 2.0])
}

#[test]
fn settings_without_effect_and_overlapping_groups_are_errors() -> Result<()> {
    let params = filled(0.0, &[("fc.weight", &[2, 2]), ("fc.bias", &[2])]);
    let overlapping =
        [Group::new("all", params.parameters()), Group::matching("bias", &params, &["*.bias"])?];
    for (error, expected) in [
        (matching(&params, &["fc"]).unwrap_err(), "try `fc*`"),
        (matching(&params, &["fc.[wb"]).unwrap_err(), "malformed"),
        (
            WeightDecayGroups::default()
                .fallback_list(vec!["head.*".into()])
                .build(&params)
                .unwrap_err(),
            "`head.*` matches no parameter",
        ),
        (LayerDecayGroups::default().build(&params).unwrap_err(), "only one layer"),
        (
            Optimizer::builder(Sgd::default()).build_groups(overlapping).unwrap_err(),
            "`fc.bias`, which is already in `all`",
        ),
    ] {
        assert!(error.to_string().contains(expected), "{error}");
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn each_trainable_parameter_is_in_exactly_one_group(
        tensors in prop::collection::vec((0..4_usize, any::<bool>()), 2..40),
        tensors_per_layer in 1..8_usize,
        no_opt_scale in 0.0..0.5,
    ) {
        let model: Vec<_> = tensors.iter().enumerate().map(|(index, tensor)| (format!("m{index}.weight"), tensor.0)).collect();
        let params = with_dimensions(&model);
        params.parameters().zip(&tensors).for_each(|(param, tensor)| param.set_trainable(tensor.1).unwrap());
        let fallback = vec!["m*1.*".to_owned()];

        let by_layer = LayerDecayGroups::default().tensors_per_layer(tensors_per_layer).no_opt_scale(no_opt_scale);
        let by_layer = by_layer.fallback_list(fallback.clone()).build(&params).unwrap();
        for groups in [by_layer, WeightDecayGroups::default().fallback_list(fallback).build(&params).unwrap()] {
            prop_assert!(groups.iter().all(|group| !group.params.is_empty()));
            for param in params.parameters() {
                let homes = groups.iter().flat_map(names).filter(|name| *name == param.name()).count();
                prop_assert_eq!(homes, usize::from(param.is_trainable()));
            }
        }
    }
}

#[test]
fn only_an_optimizer_with_a_fallback_gets_a_group_for_the_hinted_parameters() -> Result<()> {
    let mut params = filled(1.0, &[("body", &[4, 4]), ("head", &[2, 4])]);
    params.hints_mut().fallback.push("head".into());
    let outline = |optimizer: Optimizer| {
        let groups = optimizer.groups().iter();
        Vec::from_iter(groups.map(|group| (group.params.len(), group.use_fallback)))
    };
    assert_eq!(outline(Optimizer::new(Muon::default(), &params)?), [(1, false), (1, true)]);
    assert_eq!(outline(Optimizer::new(AdamW::default(), &params)?), [(2, false)]);
    Ok(())
}

#[test]
fn a_weight_decay_that_no_group_would_take_is_refused() -> Result<()> {
    let groups = WeightDecayGroups::default().build(&filled(1.0, &[("weight", &[2, 2])]))?;
    let refusal = Optimizer::builder(AdamW::default()).weight_decay(0.05).build_groups(groups);
    assert!(refusal.unwrap_err().to_string().contains("would do nothing"));
    Ok(())
}
