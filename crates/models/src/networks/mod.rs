//! Whole networks. Each type is a set of options, which builds the network for a size of data.

mod cnn;
mod convnet;
mod linear;
mod mlp;

use gradkiln_backend::{Catalogue, Error, ModuleT, Params, Result};

pub use cnn::Cnn;
pub use convnet::ConvNet;
pub use linear::LinearModel;
pub use mlp::Mlp;

/// A family of networks.
pub trait Architecture {
    /// Builds the network that maps examples of shape `input` to `outputs` numbers each.
    /// Its tensors and its hints for grouping go into `params`.
    fn build(&self, params: &mut Params, input: &[i64], outputs: i64) -> Result<Box<dyn ModuleT>>;
}

/// The networks by name, for configuration files.
pub fn catalogue() -> Catalogue<Box<dyn Architecture>> {
    fn boxed(architecture: impl Architecture + 'static) -> Box<dyn Architecture> {
        Box::new(architecture)
    }
    Catalogue::new("model")
        .with("linear", LinearModel::default(), boxed)
        .with("mlp", Mlp::default(), boxed)
        .with("cnn", Cnn::default(), boxed)
        .with("convnet", ConvNet::default(), boxed)
}

/// Names the module that makes the outputs: it is the last layer, and no matrix for Muon.
fn mark_head(params: &mut Params, module: &str) {
    let hints = params.hints_mut();
    hints.head.push(format!("{module}."));
    hints.fallback.push(format!("{module}.*"));
}

/// The channels, height and width of `input`, if it is an image of at least `least` pixels a side.
fn image_sides(model: &str, input: &[i64], least: i64) -> Result<[i64; 3]> {
    match *input {
        [channels, height, width] if height.min(width) >= least => Ok([channels, height, width]),
        _ => Err(Error::BadArgument(format!(
            "`{model}` needs images of at least {least}×{least} pixels, and the examples have the shape {input:?}: try `mlp`"
        ))),
    }
}

fn checked_dropout(dropout: f64) -> Result<f64> {
    if !(0.0..1.0).contains(&dropout) {
        return Err(Error::BadArgument(format!(
            "`dropout` must be at least 0 and below 1, not {dropout}"
        )));
    }
    Ok(dropout)
}
