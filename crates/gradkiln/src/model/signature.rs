//! What goes into a model and what comes out.

use std::fmt;

use gradkiln_backend::Kind;
use gradkiln_data::photos::Preprocess;
use gradkiln_data::table::{Encoding, Scale};
use serde::{Deserialize, Serialize};

use super::Scaling;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Signature {
    /// The shape of one example.
    pub(crate) input: Vec<i64>,
    pub(crate) outputs: i64,
    /// Empty for a regression and for bytes.
    pub(crate) classes: Vec<String>,
    pub(crate) reads: Reads,
    /// What the model applies to its inputs before the network.
    pub(crate) scaling: Option<Scaling>,
    /// What a regression's network was trained to undo.
    pub(crate) target_scaling: Option<Scale>,
}

/// How a file becomes inputs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Reads {
    Images {
        preprocess: Preprocess,
    },
    Table {
        encoding: Box<Encoding>,
    },
    Arrays {
        /// The values of `y` that stand for a missing one.
        #[serde(default)]
        missing_targets: Vec<f64>,
    },
    Bytes,
}

impl Signature {
    pub(crate) fn new(reads: Reads, input: Vec<i64>, classes: Vec<String>) -> Self {
        Self {
            input,
            outputs: classes.len().max(1) as i64,
            classes,
            reads,
            scaling: None,
            target_scaling: None,
        }
    }

    /// The type of the inputs.
    pub(crate) fn input_kind(&self) -> Kind {
        match self.reads {
            Reads::Bytes => Kind::Int64,
            _ => self.scaling.as_ref().map_or(Kind::Float, Scaling::kind),
        }
    }

    pub(crate) fn of_images(preprocess: Preprocess, classes: &[String]) -> Self {
        let input =
            [preprocess.channels, preprocess.height, preprocess.width].map(|side| side as i64);
        Self::new(Reads::Images { preprocess }, input.into(), classes.to_vec())
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = Vec::from_iter(self.input.iter().map(i64::to_string)).join("×");
        match self.reads {
            Reads::Images { .. } => write!(out, "images of {size}")?,
            Reads::Table { .. } => write!(out, "table rows of {size} inputs")?,
            Reads::Arrays { .. } => write!(out, "NPZ rows of {size} numbers")?,
            Reads::Bytes => return write!(out, "windows of {size} bytes"),
        }
        match &self.classes[..] {
            [] => write!(out, ", with a number to predict"),
            few @ ([_, _] | [_, _, _] | [_, _, _, _] | [_, _, _, _, _]) => {
                // The names come from a file, and go to a terminal.
                let names = few.join(", ").replace(char::is_control, "\u{fffd}");
                write!(out, " in {} classes ({names})", few.len())
            }
            many => write!(out, " in {} classes", many.len()),
        }
    }
}
