use gradkiln_backend::{Error, LayerPattern, ModuleT, Params, Result, Tensor, options};

use super::{Architecture, checked_dropout, image_sides, mark_head};
use crate::checks;
use crate::layers::{BatchNorm, Conv2d, Conv2dOptions, Linear, MaxPool2d};

options! {
    /// The best small image network here. Each of its `blocks` is a 3×3 `conv`, perhaps 2×2 max
    /// pooling, batch normalisation (`norm`) and ReLU. A linear `head` reads the last maps.
    pub struct ConvNet {
        /// The channels of each block.
        widths: Vec<i64> = vec![24, 48, 64, 96],
        /// The blocks, from 0, that halve the maps.
        pools: Vec<usize> = vec![0, 2, 3],
        /// The share of the head's inputs that each training step drops.
        dropout: f64 = 0.0,
    }
}

/// The head reads at most this many places along each side, so its size does not follow a photo's.
const GRID: i64 = 4;

#[derive(Debug)]
struct Block {
    conv: Conv2d,
    pools: bool,
    norm: BatchNorm,
}

#[derive(Debug)]
struct Network {
    blocks: Vec<Block>,
    /// The size to average the last maps down to, if they are larger.
    grid: Option<[i64; 2]>,
    dropout: f64,
    head: Linear,
}

impl Architecture for ConvNet {
    fn build(&self, params: &mut Params, input: &[i64], outputs: i64) -> Result<Box<dyn ModuleT>> {
        if let Some(stray) = self.pools.iter().find(|&&block| block >= self.widths.len()) {
            return Err(Error::BadArgument(format!(
                "`pools` names block {stray}, but `widths` has only {} blocks, counted from 0",
                self.widths.len()
            )));
        }
        let [mut channels, mut height, mut width] =
            image_sides("convnet", input, 2_i64.saturating_pow(self.pools.len() as u32))?;

        let mut blocks = Vec::new();
        for (index, &outputs) in self.widths.iter().enumerate() {
            let mut scope = params.scope(format!("blocks.{index}"));
            let conv = Conv2d::new(
                scope.scope("conv"),
                channels,
                checks::size("widths", outputs)?,
                3,
                Conv2dOptions::default().padding(1).bias(false),
            )?;
            let pools = self.pools.contains(&index);
            blocks.push(Block { conv, pools, norm: BatchNorm::new(scope.scope("norm"), outputs)? });
            (channels, height, width) =
                (outputs, height >> u8::from(pools), width >> u8::from(pools));
        }
        let grid = [height.min(GRID), width.min(GRID)];
        let head = Linear::zeros(params.scope("head"), channels * grid[0] * grid[1], outputs)?;
        params.hints_mut().layers = vec![LayerPattern::new(r"blocks\.(\d+)")];
        mark_head(params, "head");

        let grid = (grid != [height, width]).then_some(grid);
        Ok(Box::new(Network { blocks, grid, dropout: checked_dropout(self.dropout)?, head }))
    }
}

impl ModuleT for Network {
    fn forward_t(&self, images: &Tensor, train: bool) -> Tensor {
        let mut maps = images.shallow_clone();
        for block in &self.blocks {
            maps = match block.pools {
                true => block.conv.forward_pooled(&maps, MaxPool2d::new(2)),
                false => maps.apply(&block.conv),
            };
            maps = block.norm.forward_relu(&maps, None, train);
        }
        if let Some(grid) = self.grid {
            maps = maps.adaptive_avg_pool2d(grid);
        }
        maps.flatten(1, -1).dropout(self.dropout, train).apply(&self.head)
    }
}
