//! Predictions of a model that `gradkiln export` wrote as ONNX, in plain Rust and without libtorch.
//!
//! Raw rows, pictures and texts are encoded by the code that training ran, from the model's card.
//!
//! ```
//! use gradkiln_infer::Predictor;
//! use serde_json::json;
//!
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format_2"))?;
//! let predictor = Predictor::open("fruit.onnx")?;
//! let row = json!({"weight_g": 129, "width_cm": 6.9, "skin": "red", "picked_in": "autumn"});
//! let prediction = predictor.predict_row(&row)?;
//!
//! assert_eq!(prediction.label(), Some("apple"));
//! assert!(prediction.probability("apple") > Some(0.5));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod error;
mod examples;
mod files;
mod graph;
mod model;
mod prediction;
mod predictor;

pub use error::{Error, Result};
pub use examples::Reading;
pub use files::Predictions;
pub use gradkiln_inputs::table::DecimalMark;
pub use prediction::{Answer, Prediction};
pub use predictor::Predictor;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/shipping.md")]
struct Manual;
