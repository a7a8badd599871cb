//! Whole networks. Each type is a set of options, which builds the network for a size of data.

mod byte_cnn;
mod byte_gpt;
mod byte_transformer;
mod bytes;
mod cnn;
mod convnet;
mod linear;
mod mlp;
mod resnet;
mod tabm;
mod vit;

use gradkiln_backend::{Catalogue, Error, LayerPattern, ModuleT, Params, Result};

use crate::layers::Columns;
pub use byte_cnn::ByteCnn;
pub use byte_gpt::ByteGpt;
pub use byte_transformer::ByteTransformer;
pub use cnn::Cnn;
pub use convnet::ConvNet;
pub use linear::LinearModel;
pub use mlp::Mlp;
pub use resnet::ResNet;
pub use tabm::Tabm;
pub use vit::Vit;

/// A family of networks.
pub trait Architecture: std::fmt::Debug + Send + Sync {
    /// Builds the network that maps examples of shape `input` to `outputs` numbers each.
    /// Its tensors and its hints for grouping go into `params`.
    fn build(&self, params: &mut Params, input: &[i64], outputs: i64) -> Result<Box<dyn ModuleT>>;

    /// Whether it predicts the next byte, rather than reading floating-point examples.
    ///
    /// Such a network is built with `input = [context]` and 256 outputs. It maps `i64` bytes
    /// `[N, T]`, for any `T` from 1 to the context, to logits `[N, T, 256]`, and those at a position
    /// depend only on the bytes up to that position.
    fn reads_bytes(&self) -> bool {
        false
    }

    /// Itself, if it takes a table's categories and words as indices, and not as one-hot numbers.
    fn for_tables(&self) -> Option<&dyn TableArchitecture> {
        None
    }
}

/// A family of networks that embed a table's columns.
pub trait TableArchitecture {
    /// Builds the network that maps rows of `columns` to `[N, outputs]`.
    ///
    /// In training, an ensemble may return `[N, members, outputs]`. Each member then has its own loss.
    fn build_for_columns(
        &self,
        params: &mut Params,
        columns: &Columns,
        outputs: i64,
    ) -> Result<Box<dyn ModuleT>>;
}

/// The networks by name, for configuration files.
pub fn catalogue() -> Catalogue<Box<dyn Architecture>> {
    fn boxed(architecture: impl Architecture + 'static) -> Box<dyn Architecture> {
        Box::new(architecture)
    }
    Catalogue::new("model")
        .with("linear", LinearModel::default(), boxed)
        .with("mlp", Mlp::default(), boxed)
        .with("tabm", Tabm::default(), boxed)
        .with("cnn", Cnn::default(), boxed)
        .with("convnet", ConvNet::default(), boxed)
        .with("resnet18", ResNet::resnet18(), boxed)
        .with("resnet34", ResNet::resnet34(), boxed)
        .with("resnet50", ResNet::resnet50(), boxed)
        .with("vit-tiny", Vit::tiny(), boxed)
        .with("vit-small", Vit::small(), boxed)
        .with("vit-base", Vit::base(), boxed)
        .with("byte-cnn", ByteCnn::default(), boxed)
        .with("byte-transformer", ByteTransformer::default(), boxed)
        .with("byte-gpt", ByteGpt::default(), boxed)
}

/// Names the module that makes the outputs: it is the last layer, and Muon leaves it to AdamW.
fn mark_head(params: &mut Params, module: &str) {
    let hints = params.hints_mut();
    hints.head.push(format!("{module}."));
    hints.fallback.push(format!("{module}.*"));
}

/// Names the layers of a network that has a `stem`, numbered `blocks` and a final `norm`.
fn mark_blocks(params: &mut Params, stem: &str) {
    let (blocks, norm) =
        (LayerPattern::new(r"blocks\.(\d+)"), LayerPattern::joining_previous("norm"));
    params.hints_mut().layers = vec![LayerPattern::new(stem), blocks, norm];
}

/// The channels, height and width of `input`, if it is an image of at least `min_side` pixels a side.
fn image_sides(model: &str, input: &[i64], min_side: i64) -> Result<[i64; 3]> {
    match *input {
        [channels, height, width] if height.min(width) >= min_side => Ok([channels, height, width]),
        _ => Err(Error::BadArgument(format!(
            "`{model}` needs images of at least {min_side}×{min_side} pixels, and the examples have the shape {input:?}: try `mlp`"
        ))),
    }
}
