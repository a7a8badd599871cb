use gradkiln_backend::tch::nn;
use gradkiln_backend::{LayerPattern, ModuleT, Params, Result, options};

use super::{Architecture, image_sides, mark_head};
use crate::checks;
use crate::layers::{Activation, Conv2d, Conv2dOptions, Linear, MaxPool2d};

options! {
    /// The classic small image network: `conv1` and `conv2` of 3×3, each with ReLU and 2×2 max
    /// pooling, then `fc1` with ReLU, and `fc2`.
    pub struct Cnn {
        /// The channels of the two convolutions.
        channels: [i64; 2] = [32, 64],
        /// The units of `fc1`.
        hidden_dim: i64 = 128,
    }
}

impl Architecture for Cnn {
    fn build(&self, params: &mut Params, input: &[i64], outputs: i64) -> Result<Box<dyn ModuleT>> {
        let ([in_channels, height, width], [first, second]) =
            (image_sides("cnn", input, 4)?, self.channels);
        checks::size("channels", first).and(checks::size("channels", second))?;
        checks::size("hidden_dim", self.hidden_dim)?;
        let padded = Conv2dOptions::default().padding(1);
        let conv1 = Conv2d::new(params.scope("conv1"), in_channels, first, 3, padded.clone())?;
        let conv2 = Conv2d::new(params.scope("conv2"), first, second, 3, padded)?;
        let fc1 =
            Linear::new(params.scope("fc1"), second * (height / 4) * (width / 4), self.hidden_dim)?;
        let fc2 = Linear::new(params.scope("fc2"), self.hidden_dim, outputs)?;
        params.hints_mut().layers = vec![LayerPattern::new(r"conv(\d)"), LayerPattern::new("fc1")];
        mark_head(params, "fc2");

        Ok(Box::new(nn::func(move |images| {
            let pool = MaxPool2d::new(2).with_relu();
            let maps = conv2.forward_pooled(&conv1.forward_pooled(images, pool), pool);
            fc1.forward_activation(&maps.flatten(1, -1), Activation::Relu).apply(&fc2)
        })))
    }
}
