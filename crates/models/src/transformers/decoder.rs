use gradkiln_backend::{Device, GradMode, ModuleT, Result, Tensor, kernels};

use super::builder::Builder;
use super::cache::Cache;
use super::projection::Projection;
use super::stack::Stack;
use super::tokens::{Padded, Pass, Tokens};

/// Maps a batch of tokens to the logits `[N, T, vocabulary]` of each next one. Padding gets zeros.
#[derive(Debug)]
pub struct Decoder {
    stack: Stack,
    head: Projection,
}

impl Decoder {
    pub(super) fn new(builder: &mut Builder) -> Result<Self> {
        let stack = Stack::new(builder)?;
        let weight = match stack.spec.is_tied {
            true => stack.tokens.shallow_clone(),
            false => builder.tensor("lm_head.weight", &stack.tokens.size())?,
        };
        Ok(Self {
            stack,
            head: Projection { weight, is_transposed: false, bias: None, adapter: None, index: 0 },
        })
    }

    /// The most tokens of a sequence.
    pub fn context(&self) -> usize {
        self.stack.spec.sizes.context as usize
    }

    /// Adds any adapters to the weights that they adapt. It then runs faster, and trains no further.
    pub fn merge_adapters(&mut self) {
        self.stack.merge_adapters();
    }

    /// The logits for a padded batch, outside training. Those of the padding mean nothing.
    pub fn forward_padded(&self, batch: Padded) -> Tensor {
        let hidden = self.stack.forward_padded(batch, None);
        kernels::linear(&hidden, &self.head.weight, None).unflatten(0, batch.ids.size())
    }

    /// The mean cross-entropy over the `labels` `[N, T]` that are not negative, of which there must be
    /// one. Each is the token that follows the batch's token in its place. The batch's logits never exist all at once.
    pub fn loss(&self, batch: &Tensor, labels: &Tensor, smoothing: f64, train: bool) -> Tensor {
        let tokens = Tokens::of(batch, true);
        let all = Vec::<i64>::try_from(labels.to_device(Device::Cpu).reshape(-1)).unwrap();
        let labels = tokens.places.iter().map(|&place| all[place as usize]);
        let (kept, labels): (Vec<_>, Vec<_>) =
            (0..).zip(labels).filter(|(_, label)| *label >= 0).unzip();
        let kept = Some(&kept[..]).filter(|kept| kept.len() < tokens.ids.len());
        let hidden = self.stack.forward(&tokens, kept, train, None);
        kernels::linear_cross_entropy(
            &hidden,
            &self.head.weight,
            &self.stack.on_device(&labels),
            smoothing,
        )
    }

    /// The logits `[vocabulary]` of the token after those in the `cache` and then `ids`, of which
    /// there must be one. The cache then has them too.
    pub fn next_logits(&self, cache: &mut Cache, ids: &[u32]) -> Tensor {
        assert!(!ids.is_empty(), "there is no token to go on from");
        let (_no_grad, mut hidden) = (GradMode::set(false), Tensor::new());
        // Only a first call can take several tokens in one pass.
        for ids in ids.chunks(if cache.length == 0 { ids.len() } else { 1 }) {
            let last = [ids.len() as i64 - 1];
            let kept = Some(&last[..]).filter(|_| ids.len() > 1);
            hidden =
                self.stack.forward(&Tokens::following(cache.length, ids), kept, false, Some(cache));
            cache.length += ids.len();
        }
        let pass = &mut Pass { cache: Some(cache), ..Pass::default() };
        self.head.forward(&hidden, None, pass).squeeze_dim(0)
    }
}

impl ModuleT for Decoder {
    fn forward_t(&self, batch: &Tensor, train: bool) -> Tensor {
        let (tokens, shape) = (Tokens::of(batch, true), batch.size());
        let (rows, length) = (shape[0], shape[shape.len() - 1]);
        let hidden = self.stack.forward(&tokens, None, train, None);
        let padded =
            hidden.new_zeros([rows * length, hidden.size()[1]], (hidden.kind(), hidden.device()));
        let padded = padded.index_copy(0, &self.stack.on_device(&tokens.places), &hidden);
        kernels::linear(&padded.view([rows, length, -1]), &self.head.weight, None)
    }
}
