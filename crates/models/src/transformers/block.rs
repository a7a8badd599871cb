//! One block of any family: attention, then a feed-forward part, each around a residual.

use gradkiln_backend::kernels::{self, AttentionSpec};
use gradkiln_backend::{Result, Tensor};

use super::builder::Builder;
use super::projection::{Norm, Projection};
use super::spec::{Nonlinearity, Sizes, Spec};
use super::tokens::Pass;

#[derive(Debug)]
pub(super) struct Block {
    index: usize,
    queries_keys_values: Vec<Projection>,
    query_key_norms: Vec<Norm>,
    attention_output: Projection,
    attention_norm: Norm,
    gate: Option<Projection>,
    up: Projection,
    down: Projection,
    feed_forward_norm: Norm,
}

impl Block {
    pub(super) fn new(builder: &mut Builder, index: usize) -> Result<Self> {
        let Spec { names, sizes, biases, .. } = builder.spec;
        let Sizes { width, heads, key_heads, head_dim, hidden, .. } = *sizes;
        let name = |part: &str| format!("{}.{}.{index}.{part}", names.base, names.blocks);
        let mut widths = [heads, key_heads, key_heads].map(|count| count * head_dim);
        if names.queries_keys_values.len() == 1 {
            widths[0] = widths.iter().sum();
        }
        let queries_keys_values = (names.queries_keys_values.iter().zip(widths))
            .map(|(part, outputs)| {
                builder.projection(&name(part), width, outputs, biases.queries_keys_values)
            })
            .collect::<Result<_>>()?;
        let norms = names.query_key_norms.iter().flatten();
        let gate = Some(names.gate).filter(|gate| !gate.is_empty());
        Ok(Self {
            index,
            queries_keys_values,
            query_key_norms: norms
                .map(|part| builder.norm(&name(part), head_dim))
                .collect::<Result<_>>()?,
            attention_output: builder.projection(
                &name(names.attention_output),
                heads * head_dim,
                width,
                biases.attention_output,
            )?,
            attention_norm: builder.norm(&name(names.attention_norm), width)?,
            gate: gate
                .map(|gate| builder.projection(&name(gate), width, hidden, biases.feed_forward))
                .transpose()?,
            up: builder.projection(&name(names.up), width, hidden, biases.feed_forward)?,
            down: builder.projection(&name(names.down), hidden, width, biases.feed_forward)?,
            feed_forward_norm: builder.norm(&name(names.feed_forward_norm), width)?,
        })
    }

    pub(super) fn merge_adapters(&mut self) {
        let others = [&mut self.attention_output, &mut self.up, &mut self.down];
        let all = self.queries_keys_values.iter_mut().chain(&mut self.gate).chain(others);
        all.for_each(Projection::merge_adapter);
    }

    /// Maps `[tokens, width]` to the same, or to the `kept` rows alone: after attention, the others are of no use.
    pub(super) fn forward(
        &self,
        spec: &Spec,
        tokens: &Tensor,
        kept: Option<&Tensor>,
        pass: &mut Pass,
    ) -> Tensor {
        // A decoder normalises what goes into each part, and an encoder each sum.
        let norm = |rows: &Tensor, norm: &Norm, is_input: bool| match is_input == spec.is_decoder {
            true => rows.apply(norm),
            false => rows.shallow_clone(),
        };
        let keep =
            |rows: &Tensor| kept.map_or(rows.shallow_clone(), |kept| rows.index_select(0, kept));

        let mixed = keep(&self.attend(spec, &norm(tokens, &self.attention_norm, true), pass));
        let sum = self.attention_output.forward_dropped(
            &mixed,
            spec.dropout.after_attention,
            &keep(tokens),
            pass,
        );
        let tokens = norm(&sum, &self.attention_norm, false);

        let hidden =
            self.expand(spec.activation, &norm(&tokens, &self.feed_forward_norm, true), pass);
        let sum =
            self.down.forward_dropped(&hidden, spec.dropout.after_feed_forward, &tokens, pass);
        norm(&sum, &self.feed_forward_norm, false)
    }

    fn attend(&self, spec: &Spec, tokens: &Tensor, pass: &mut Pass) -> Tensor {
        let Sizes { head_dim, key_heads, .. } = spec.sizes;
        let mut parts = Vec::from_iter(
            self.queries_keys_values.iter().map(|it| it.forward(tokens, None, pass)),
        );
        if let [all] = &parts[..] {
            parts = all.chunk(3, 1);
        }
        for (part, norm) in parts.iter_mut().zip(&self.query_key_norms) {
            *part = part.view([-1, head_dim]).apply(norm).view_as(part);
        }
        if let Some([cos, sin]) = &pass.angles {
            parts[..2].iter_mut().for_each(|part| *part = kernels::rotary(part, cos, sin));
        }
        if let Some(cache) = &mut pass.cache {
            let [keys, values] = cache.append(self.index, [&parts[1], &parts[2]], head_dim);
            if cache.length > 0 {
                // The one token's heads of a group take the place of several tokens.
                let queries = parts[0].view([1, key_heads, -1, head_dim]);
                let (mask, scale) = (None::<Tensor>, None);
                let mixed = Tensor::scaled_dot_product_attention(
                    &queries, &keys, &values, mask, 0.0, false, scale, false,
                );
                return mixed.reshape([1, -1]);
            }
        }
        if let Some(mask) = &pass.mask {
            let (rows, _, _, length) = mask.size4().expect("the mask has four dimensions");
            let heads = |part: &Tensor| {
                part.view([rows, length, part.size()[1] / head_dim, head_dim]).transpose(1, 2)
            };
            let [queries, keys, values] = [0, 1, 2].map(|index| heads(&parts[index]));
            let is_grouped = key_heads != spec.sizes.heads;
            let mixed = Tensor::scaled_dot_product_attention(
                &queries,
                &keys,
                &values,
                Some(mask),
                0.0,
                false,
                None,
                is_grouped,
            );
            return mixed.transpose(1, 2).reshape_as(&parts[0]);
        }
        let dropout = if pass.train { spec.dropout.attention } else { 0.0 };
        let attention =
            AttentionSpec::default().head_dim(head_dim).causal(spec.is_decoder).dropout(dropout);
        kernels::packed_attention([&parts[0], &parts[1], &parts[2]], pass.lengths, &attention)
    }

    fn expand(&self, activation: Nonlinearity, tokens: &Tensor, pass: &mut Pass) -> Tensor {
        let Some(gate) = &self.gate else {
            return self.up.forward_activation(tokens, activation, pass);
        };
        let [gates, values] = [gate, &self.up].map(|it| it.forward(tokens, None, pass));
        match activation {
            Nonlinearity::Silu => kernels::swiglu(&gates, &values),
            other => gates.apply(&other) * values,
        }
    }
}
