use gradkiln_backend::tch::nn;
use gradkiln_backend::{Error, LayerPattern, ModuleT, Params, Result, options};

use super::{Architecture, image_sides, mark_head};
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
        /// The dropout probability for the head's inputs.
        dropout: f64 = 0.0,
    }
}

/// Larger maps are averaged down to this side, so that the head does not grow with the images.
const GRID: i64 = 4;

impl Architecture for ConvNet {
    fn build(&self, params: &mut Params, input: &[i64], outputs: i64) -> Result<Box<dyn ModuleT>> {
        if let Some(block) = self.pools.iter().find(|&&index| index >= self.widths.len()) {
            return Err(Error::BadArgument(format!(
                "`pools` names block {block}, but `widths` has only {} blocks, counted from 0",
                self.widths.len()
            )));
        }
        let [mut channels, mut height, mut width] =
            image_sides("convnet", input, 2_i64.saturating_pow(self.pools.len() as u32))?;

        let mut blocks = Vec::new();
        for (index, &outputs) in self.widths.iter().enumerate() {
            let mut scope = params.scope(format!("blocks.{index}"));
            checks::size("widths", outputs)?;
            let options = Conv2dOptions::default().padding(1).bias(false);
            let conv = Conv2d::new(scope.scope("conv"), channels, outputs, 3, options)?;
            let pools = self.pools.contains(&index);
            blocks.push((conv, pools, BatchNorm::new(scope.scope("norm"), outputs)?));
            (channels, height, width) =
                (outputs, height >> u8::from(pools), width >> u8::from(pools));
        }
        let grid = [height.min(GRID), width.min(GRID)];
        let head = Linear::zeros(params.scope("head"), channels * grid[0] * grid[1], outputs)?;
        params.hints_mut().layers = vec![LayerPattern::new(r"blocks\.(\d+)")];
        mark_head(params, "head");

        let (is_larger, dropout) = (grid != [height, width], checks::dropout(self.dropout)?);
        Ok(Box::new(nn::func_t(move |images, train| {
            let mut maps = images.shallow_clone();
            for (conv, pools, norm) in &blocks {
                maps = match pools {
                    true => conv.forward_pooled(&maps, MaxPool2d::new(2)),
                    false => maps.apply(conv),
                };
                maps = norm.forward_relu(&maps, None, train);
            }
            if is_larger {
                maps = maps.adaptive_avg_pool2d(grid);
            }
            maps.flatten(1, -1).dropout(dropout, train).apply(&head)
        })))
    }
}
