//! The logits at a position predict the next byte, so they may depend on no later byte.

use gradkiln_backend::{ModuleT, Result, Tensor, tch};
use gradkiln_models::cross_entropy;
use serde_json::{Value, json};

use crate::{assert_close, build, formula, largest_difference, seeded};

const CONTEXT: i64 = 12;

fn networks(options: &Value) -> impl Iterator<Item = (&'static str, Box<dyn ModuleT>)> {
    let models = ["byte-cnn", "byte-transformer", "byte-gpt"].into_iter();
    models.map(move |model| (model, build(model, options, &[CONTEXT], 256).unwrap().1))
}

#[test]
fn a_byte_changes_every_later_prediction_and_no_other() {
    let _generator = seeded(0);
    // With dropout, attention on a CPU takes another kernel.
    for (dropout, train) in [(0.0, false), (0.0, true), (0.1, true)] {
        for (model, network) in networks(&json!({ "dropout": dropout })) {
            let logits = |bytes: &Tensor| {
                tch::manual_seed(1);
                network.forward_t(bytes, train)
            };
            let bytes = formula::bytes(2, CONTEXT);
            let before = logits(&bytes);
            for changed in 0..CONTEXT {
                let other = bytes.copy();
                other.select(1, changed).copy_(&(255 - bytes.select(1, changed)));
                let after = logits(&other);
                for position in 0..CONTEXT {
                    let effect =
                        largest_difference(&before.select(1, position), &after.select(1, position));
                    let is_causal = if position < changed { effect == 0.0 } else { effect > 1e-4 };
                    assert!(
                        is_causal,
                        "{model}: byte {changed} moves position {position} by {effect}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_shorter_window_gives_the_start_of_a_longer_ones_logits() {
    let _generator = seeded(0);
    for (model, network) in networks(&json!({})) {
        let bytes = formula::bytes(2, CONTEXT);
        let whole = network.forward_t(&bytes, false);
        for length in 1..=CONTEXT {
            let logits = network.forward_t(&bytes.narrow(1, 0, length), false);
            assert_eq!(logits.size(), [2, length, 256]);
            assert_close(&logits, &whole.narrow(1, 0, length), 1e-5, model);
        }
    }
}

#[test]
fn an_untrained_network_takes_about_eight_bits_a_byte() {
    let _generator = seeded(0);
    let text = formula::bytes(16, CONTEXT + 1);
    for (model, network) in networks(&json!({})) {
        let logits = network.forward_t(&text.narrow(1, 0, CONTEXT), false);
        let bits =
            cross_entropy(&logits, &text.narrow(1, 1, CONTEXT)).double_value(&[]) / 2_f64.ln();
        assert!((bits - 8.0).abs() < 0.15, "{model}: {bits}");
    }
}

#[test]
fn any_width_goes_with_any_context() -> Result<()> {
    let _generator = seeded(0);
    for (width, context) in [(3, 1), (3, 40), (24, 2)] {
        let options = json!({ "d_model": width, "nhead": 3 });
        let (params, network) = build("byte-transformer", &options, &[context], 256)?;
        assert!(params.all_finite()?);
        assert_eq!(network.forward_t(&formula::bytes(1, context), true).size(), [1, context, 256]);
    }
    Ok(())
}
