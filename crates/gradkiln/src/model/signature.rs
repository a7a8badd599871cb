//! What goes into a model and what comes out.

use std::fmt;

use gradkiln_data::Images;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Signature {
    /// The shape of one example.
    pub(crate) input: Vec<i64>,
    pub(crate) outputs: i64,
    pub(crate) classes: Vec<String>,
}

impl Signature {
    pub(crate) fn of_images(images: &Images) -> Self {
        Self {
            input: images.shape().into(),
            outputs: images.classes().len() as i64,
            classes: images.classes().to_vec(),
        }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sides: Vec<_> = self.input.iter().map(i64::to_string).collect();
        write!(out, "images of {} in {} classes", sides.join("×"), self.classes.len())
    }
}
