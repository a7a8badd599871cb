use gradkiln_backend::tch::nn;
use gradkiln_backend::{LayerPattern, ModuleT, Params, Result, Scope, Tensor, options};

use super::{Architecture, image_sides, mark_head};
use crate::checks;
use crate::layers::{BatchNorm, Conv2d, Conv2dOptions, DropPath, Linear, MaxPool2d, normal};

options! {
    /// timm's residual network: `conv1` and `bn1`, the stages `layer1` to `layer4`, and `fc`.
    /// The default is ResNet-18.
    pub struct ResNet {
        /// The number of blocks in each stage.
        layers: [usize; 4] = [2, 2, 2, 2],
        /// Whether a block is 1×1, 3×3 and a four times wider 1×1, rather than 3×3 twice.
        bottleneck: bool = false,
        /// The dropout probability for the inputs of `fc`.
        dropout: f64 = 0.0,
        /// The stochastic depth of the last block. Earlier blocks have less.
        drop_path_rate: f64 = 0.0,
        /// Whether each block's last scale starts at zero, so that only its shortcut acts at first.
        zero_init_last: bool = true,
    }
}

const STEM_WIDTH: i64 = 64;
const STAGE_WIDTHS: [i64; 4] = [64, 128, 256, 512];

impl ResNet {
    /// timm's `resnet18`.
    pub fn resnet18() -> Self {
        Self::default()
    }

    /// timm's `resnet34`.
    pub fn resnet34() -> Self {
        Self::default().layers([3, 4, 6, 3])
    }

    /// timm's `resnet50`.
    pub fn resnet50() -> Self {
        Self::resnet34().bottleneck(true)
    }

    /// A block with this `shortcut`, whose 3×3 convolutions have `width` channels.
    fn block(
        &self,
        mut scope: Scope,
        shortcut: Shape,
        width: i64,
        drop_path: DropPath,
    ) -> Result<Block> {
        let Shape { inputs, outputs, stride, .. } = shortcut;
        let shape = |inputs, outputs, size, stride| Shape { inputs, outputs, size, stride };
        let shapes = if self.bottleneck {
            let (reduce, expand) = (shape(inputs, width, 1, 1), shape(width, outputs, 1, 1));
            vec![reduce, shape(width, width, 3, stride), expand]
        } else {
            vec![shape(inputs, width, 3, stride), shape(width, outputs, 3, 1)]
        };
        let mut branch = Vec::new();
        for (number, &shape) in (1..).zip(&shapes) {
            let scale = if self.zero_init_last && number == shapes.len() { 0.0 } else { 1.0 };
            let (conv, norm) = (format!("conv{number}"), format!("bn{number}"));
            branch.push(ConvNorm::new(&mut scope, [&conv, &norm], shape, scale)?);
        }
        let downsample = (stride > 1 || outputs != inputs)
            .then(|| ConvNorm::new(&mut scope.scope("downsample"), ["0", "1"], shortcut, 1.0))
            .transpose()?;
        Ok(Block { branch, downsample, drop_path })
    }
}

impl Architecture for ResNet {
    fn build(&self, params: &mut Params, input: &[i64], outputs: i64) -> Result<Box<dyn ModuleT>> {
        let [in_channels, ..] = image_sides("resnet", input, 8)?;
        let dropout = checks::dropout(self.dropout)?;
        let depths = self.layers.iter().map(|&depth| checks::depth("layers", depth));
        let total_depth = depths.sum::<Result<usize>>()?;

        let shape = Shape { inputs: in_channels, outputs: STEM_WIDTH, size: 7, stride: 2 };
        let stem = ConvNorm::new(&mut params.root(), ["conv1", "bn1"], shape, 1.0)?;
        let (mut blocks, mut channels) = (Vec::new(), STEM_WIDTH);
        for (stage, (depth, width)) in (1..).zip(self.layers.into_iter().zip(STAGE_WIDTHS)) {
            for index in 0..depth {
                let stride = if stage > 1 && index == 0 { 2 } else { 1 };
                let outputs = if self.bottleneck { 4 * width } else { width };
                let shortcut = Shape { inputs: channels, outputs, size: 1, stride };
                let drop_path = DropPath::of_block(blocks.len(), total_depth, self.drop_path_rate)?;
                let scope = params.scope(format!("layer{stage}.{index}"));
                blocks.push(self.block(scope, shortcut, width, drop_path)?);
                channels = outputs;
            }
        }
        let fc = Linear::new(params.scope("fc"), channels, outputs)?;
        params.hints_mut().layers =
            vec![LayerPattern::new("conv1|bn1"), LayerPattern::new(r"layer(\d+)\.(\d+)")];
        mark_head(params, "fc");

        Ok(Box::new(nn::func_t(move |images, train| {
            let pool = MaxPool2d::new(3).stride(2).padding(1).with_relu();
            let maps = images.apply_t(&stem, train).apply(&pool);
            let maps = blocks.iter().fold(maps, |maps, block| maps.apply_t(block, train));
            maps.adaptive_avg_pool2d([1, 1]).flatten(1, -1).dropout(dropout, train).apply(&fc)
        })))
    }
}

#[derive(Clone, Copy)]
struct Shape {
    inputs: i64,
    outputs: i64,
    size: i64,
    stride: i64,
}

/// A convolution with He's initialisation, and its batch normalisation.
#[derive(Debug)]
struct ConvNorm(Conv2d, BatchNorm);

impl ConvNorm {
    fn new(scope: &mut Scope, [conv, norm]: [&str; 2], shape: Shape, scale: f64) -> Result<Self> {
        let Shape { inputs, outputs, size, stride } = shape;
        let fan_out = (outputs * size * size) as f64;
        let weight = normal(&[outputs, inputs, size, size], (2.0 / fan_out).sqrt())?;
        let options = Conv2dOptions::default().stride(stride).padding(size / 2).bias(false);
        Ok(Self(
            Conv2d::from_values(scope.scope(conv), &weight, None, options)?,
            BatchNorm::with_scale(scope.scope(norm), outputs, scale)?,
        ))
    }

    fn forward_relu(&self, maps: &Tensor, shortcut: Option<&Tensor>, train: bool) -> Tensor {
        self.1.forward_relu(&maps.apply(&self.0), shortcut, train)
    }
}

impl ModuleT for ConvNorm {
    fn forward_t(&self, maps: &Tensor, train: bool) -> Tensor {
        maps.apply(&self.0).apply_t(&self.1, train)
    }
}

#[derive(Debug)]
struct Block {
    branch: Vec<ConvNorm>,
    downsample: Option<ConvNorm>,
    drop_path: DropPath,
}

impl ModuleT for Block {
    fn forward_t(&self, inputs: &Tensor, train: bool) -> Tensor {
        let Some((last, earlier)) = self.branch.split_last() else { return inputs.relu() };
        let step = |maps: Tensor, conv: &ConvNorm| conv.forward_relu(&maps, None, train);
        let maps = earlier.iter().fold(inputs.shallow_clone(), step);
        let shortcut = inputs.apply_opt_t(&self.downsample, train);
        if self.drop_path.drops(train) {
            maps.apply_t(last, train).apply_t(&self.drop_path, train).g_add_(&shortcut).relu_()
        } else {
            last.forward_relu(&maps, Some(&shortcut), train)
        }
    }
}
