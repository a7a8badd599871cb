//! TabM (Gorishniy et al., 2025): an ensemble of MLPs that share their weight matrices.

use gradkiln_backend::{Error, Kind, LayerPattern, ModuleT, Params, Result, Scope, Tensor};
use gradkiln_backend::{kernels, options};

use super::{Architecture, TableArchitecture, mark_head};
use crate::checks;
use crate::layers::{Activation, Columns, RowEmbedding, filled, normal, uniform};

/// A batch has this many dropout masks, or one for each member. One for each row would take longer
/// to draw than the layer takes.
const MASKS: i64 = 128;

options! {
    /// Embeddings of each column, then `blocks` and a `head`. Each member scales the inputs of each
    /// layer in its own way, and the output is the members' mean.
    ///
    /// A size that is not given follows the table.
    pub struct Tabm {
        /// The number of members.
        members: i64 = 16,
        /// How many of them learn from each example of a batch. It has to divide their number.
        members_per_example: Option<i64> = None,
        /// The width of each column's embedding.
        embed_dim: Option<i64> = None,
        /// The number of hidden units of a layer.
        hidden_dim: Option<i64> = None,
        /// The number of hidden layers.
        num_layers: Option<usize> = None,
        /// The dropout probability for hidden units.
        dropout: f64 = 0.0,
    }
}

impl Tabm {
    /// With each size that is not given chosen for a table of these `rows` and `columns`.
    #[must_use]
    pub fn sized(mut self, rows: usize, columns: &Columns) -> Self {
        self.embed_dim.get_or_insert(match RowEmbedding::embeddings(columns) {
            ..=16 => 16,
            17..=48 => 8,
            49..=256 => 4,
            _ => 2,
        });
        self.members_per_example.get_or_insert(2);
        self.hidden_dim.get_or_insert(match rows {
            ..500 => 64,
            500..200_000 => 128,
            _ => 256,
        });
        self.num_layers.get_or_insert(if rows < 1000 { 2 } else { 3 });
        self
    }

    /// The multiplications that one example takes in training, without its embeddings and the head.
    pub fn multiplications(&self, columns: &Columns) -> i64 {
        let [per_example, width, hidden] =
            [self.members_per_example, self.embed_dim, self.hidden_dim].map(|it| it.unwrap_or(1));
        let deeper = self.num_layers.unwrap_or(1) as i64 - 1;
        3 * per_example * hidden * (RowEmbedding::embeddings(columns) * width + deeper * hidden)
    }

    /// The weights of the categories' and the texts' embeddings, which each step updates.
    pub fn embedded_weights(&self, columns: &Columns) -> i64 {
        let tokens = columns.texts.iter().map(|text| text.buckets * RowEmbedding::TEXT_EMBEDDINGS);
        tokens.chain(columns.categories.iter().copied()).sum::<i64>() * self.embed_dim.unwrap_or(1)
    }

    fn network(&self, params: &mut Params, columns: &Columns, outputs: i64) -> Result<Network> {
        let sized = self.clone().sized(10_000, columns);
        let size = |name, value: Option<i64>| checks::size(name, value.unwrap_or_default());
        let (members, width) =
            (checks::size("members", self.members)?, size("embed_dim", sized.embed_dim)?);
        let hidden = size("hidden_dim", sized.hidden_dim)?;
        let per_example = size("members_per_example", sized.members_per_example)?.min(members);
        let depth = checks::depth("num_layers", sized.num_layers.unwrap_or_default())?;
        if members % per_example != 0 {
            return Err(Error::BadArgument(format!(
                "`members` must be a multiple of `members_per_example` ({per_example}), not {members}"
            )));
        }

        let embedding = RowEmbedding::new(params.scope("embedding"), columns, width)?;
        let embeddings = RowEmbedding::embeddings(columns);
        // The members differ from the start in how much they see of each column.
        let first =
            normal(&[members, embeddings, 1], 1.0)?.f_repeat([1, 1, width])?.f_flatten(1, 2)?;
        let (mut layers, alike) = (Vec::new(), filled(&[members, hidden], 1.0)?);
        for index in 0..depth {
            let scales = if index == 0 { &first } else { &alike };
            layers.push(Layer::new(params.scope("blocks").scope(index), scales, hidden)?);
        }
        let head = Layer::new(params.scope("head"), &alike, outputs)?;

        mark_head(params, "head");
        let hints = params.hints_mut();
        hints.layers = vec![LayerPattern::new("embedding"), LayerPattern::new(r"blocks\.(\d+)")];
        hints.fallback.extend(["embedding.*".into(), "*.scales".into()]);
        hints.no_weight_decay.extend(["embedding.gates".into(), "*.scales".into()]);
        let dropout = checks::dropout(self.dropout)?;
        Ok(Network { embedding, layers, head, members, per_example, dropout })
    }
}

impl Architecture for Tabm {
    /// For plain numbers. In training each example goes through one member.
    fn build(&self, params: &mut Params, input: &[i64], outputs: i64) -> Result<Box<dyn ModuleT>> {
        let columns =
            Columns::standardised(checks::size("the inputs", input.iter().product())? as usize);
        let network =
            self.clone().members_per_example(Some(1)).network(params, &columns, outputs)?;
        Ok(Box::new(gradkiln_backend::tch::nn::func_t(move |inputs, train| {
            network.forward_t(&inputs.flatten(1, -1), train).flatten(1, -1)
        })))
    }

    fn for_tables(&self) -> Option<&dyn TableArchitecture> {
        Some(self)
    }
}

impl TableArchitecture for Tabm {
    fn build_for_columns(
        &self,
        params: &mut Params,
        columns: &Columns,
        outputs: i64,
    ) -> Result<Box<dyn ModuleT>> {
        Ok(Box::new(self.network(params, columns, outputs)?))
    }
}

#[derive(Debug)]
struct Layer {
    /// `[members, inputs]`.
    scales: Tensor,
    weight: Tensor,
    bias: Tensor,
}

impl Layer {
    fn new(mut scope: Scope, scales: &Tensor, outputs: i64) -> Result<Self> {
        let (_, inputs) = scales.size2()?;
        Ok(Self {
            scales: scope.parameter("scales", scales)?,
            weight: scope.take_parameter("weight", uniform(&[outputs, inputs], inputs)?)?,
            bias: scope.parameter("bias", &uniform(&[outputs], inputs)?)?,
        })
    }

    fn forward(&self, inputs: &Tensor, scales: &Tensor, activation: Option<Activation>) -> Tensor {
        kernels::ensemble_linear(inputs, scales, &self.weight, Some(&self.bias), activation)
    }
}

#[derive(Debug)]
struct Network {
    embedding: RowEmbedding,
    layers: Vec<Layer>,
    head: Layer,
    members: i64,
    per_example: i64,
    dropout: f64,
}

impl Network {
    /// The groups that [`kernels::ensemble_linear`] deals out to the examples. In training the
    /// members take turns, so a shuffled epoch shows each of them other examples.
    fn groups(&self, scales: &Tensor, dropout: f64, train: bool) -> Tensor {
        if !train {
            return scales.unsqueeze(0);
        }
        let copies = if dropout > 0.0 { (MASKS / self.members).max(1) } else { 1 };
        let groups = copies * self.members / self.per_example;
        scales.repeat([copies, 1]).dropout(dropout, true).view([groups, self.per_example, -1])
    }
}

impl ModuleT for Network {
    fn forward_t(&self, rows: &Tensor, train: bool) -> Tensor {
        let embedded = rows.to_kind(Kind::Float).apply(&self.embedding);
        let mut hidden = embedded.flatten(1, 2).unsqueeze(1);
        for (index, layer) in self.layers.iter().enumerate() {
            let dropout = if index == 0 { 0.0 } else { self.dropout };
            let scales = self.groups(&layer.scales, dropout, train);
            hidden = layer.forward(&hidden, &scales, Some(Activation::Gelu));
        }
        let outputs =
            self.head.forward(&hidden, &self.groups(&self.head.scales, self.dropout, train), None);
        if train { outputs } else { outputs.mean_dim(1, false, Kind::Float) }
    }
}
