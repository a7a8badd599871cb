use gradkiln_backend::tch::nn;
use gradkiln_backend::{Error, ModuleT, Params, Result, Tensor, options};

use super::{Architecture, image_sides, mark_blocks, mark_head};
use crate::checks;
use crate::layers::{
    Activation, BlockConfig, Conv2d, Conv2dOptions, LayerNorm, Linear, TransformerBlock, normal,
};

options! {
    /// timm's vision transformer: `cls_token`, `pos_embed`, `patch_embed`, `blocks`, `norm` and
    /// `head`. It takes images of the size that it was built for. The default is ViT-Base.
    pub struct Vit {
        /// The side of a patch in pixels, which must divide both sides of the images.
        patch_size: i64 = 16,
        /// The width of each token.
        embed_dim: i64 = 768,
        /// The number of blocks.
        depth: usize = 12,
        /// The number of attention heads, which must divide `embed_dim`.
        num_heads: i64 = 12,
        /// The hidden units of each feed-forward network, as a multiple of `embed_dim`.
        mlp_ratio: f64 = 4.0,
        /// The dropout probability for the head's inputs.
        dropout: f64 = 0.0,
        /// The stochastic depth of the last block. Earlier blocks have less.
        drop_path_rate: f64 = 0.0,
    }
}

/// timm truncates this distribution at ±2, a hundred standard deviations out, which changes nothing.
const STD: f64 = 0.02;
const CLS_TOKEN_STD: f64 = 1e-6;
const EPS: f64 = 1e-6;

impl Vit {
    /// timm's `vit_tiny_patch16_224`, for any size of image.
    pub fn tiny() -> Self {
        Self::default().embed_dim(192).num_heads(3)
    }

    /// timm's `vit_small_patch16_224`, for any size of image.
    pub fn small() -> Self {
        Self::default().embed_dim(384).num_heads(6)
    }

    /// timm's `vit_base_patch16_224`, for any size of image.
    pub fn base() -> Self {
        Self::default()
    }

    fn block_config(&self) -> Result<BlockConfig> {
        let width =
            checks::divisible_width(("embed_dim", self.embed_dim), ("num_heads", self.num_heads))?;
        let hidden = (width as f64 * checks::positive("mlp_ratio", self.mlp_ratio)?) as i64;
        Ok(BlockConfig {
            width,
            heads: self.num_heads,
            hidden: checks::size("mlp_ratio × embed_dim", hidden)?,
            activation: Activation::Gelu,
            causal: false,
            eps: EPS,
            dropout: 0.0,
            drop_path_rate: self.drop_path_rate,
            input_std: STD,
            output_std: STD,
        })
    }

    /// The channels of `input`, and the number of its patches.
    fn channels_and_patches(&self, input: &[i64]) -> Result<(i64, i64)> {
        let patch = checks::size("patch_size", self.patch_size)?;
        let [channels, height, width] = image_sides("vit", input, 2)?;
        // timm would silently drop the remaining pixels.
        if height % patch != 0 || width % patch != 0 {
            return Err(Error::BadArgument(format!(
                "`patch_size` must divide both sides of the {height}×{width} images, and {patch} does not: change it, or resize them"
            )));
        }
        Ok((channels, (height / patch).saturating_mul(width / patch)))
    }
}

impl Architecture for Vit {
    fn build(&self, params: &mut Params, input: &[i64], outputs: i64) -> Result<Box<dyn ModuleT>> {
        let (channels, patches) = self.channels_and_patches(input)?;
        let config @ BlockConfig { width, .. } = self.block_config()?;
        let depth = checks::depth("depth", self.depth)?;
        let dropout = checks::dropout(self.dropout)?;

        let mut root = params.root();
        let cls_token = root.parameter("cls_token", &normal(&[1, 1, width], CLS_TOKEN_STD)?)?;
        let positions = patches.saturating_add(1);
        let pos_embed = root.parameter("pos_embed", &normal(&[1, positions, width], STD)?)?;
        let strided = Conv2dOptions::default().stride(self.patch_size);
        let patch_embed =
            Conv2d::new(root.scope("patch_embed.proj"), channels, width, self.patch_size, strided)?;
        let blocks = TransformerBlock::stack(params, depth, config)?;
        let norm = LayerNorm::with_eps(params.scope("norm"), width, EPS)?;
        let head = Linear::normal(params.scope("head"), width, outputs, STD)?;
        mark_blocks(params, "cls_token|pos_embed|patch_embed");
        let hints = params.hints_mut();
        hints.no_weight_decay.extend(["cls_token", "pos_embed"].map(String::from));
        hints.fallback.extend(["cls_token", "pos_embed", "patch_embed.*"].map(String::from));
        mark_head(params, "head");

        Ok(Box::new(nn::func_t(move |images, train| {
            let patches = images.apply(&patch_embed).flatten(2, -1).transpose(1, 2);
            let class = cls_token.expand_as(&patches.narrow(1, 0, 1));
            let tokens = (Tensor::cat(&[class, patches], 1) + &pos_embed).apply_t(&blocks, train);
            tokens.select(1, 0).apply(&norm).dropout(dropout, train).apply(&head)
        })))
    }
}
