use gradkiln_backend::{ModuleT, Result, Scope, Tensor, options};

use super::uniform;
use crate::checks;

options! {
    /// The settings of an [`Lstm`] or a [`Gru`], with PyTorch's defaults.
    pub struct RecurrentOptions {
        /// The number of stacked layers.
        num_layers: usize = 1,
        /// Whether each layer also reads backwards, which doubles the width of its outputs.
        bidirectional: bool = false,
        /// The dropout probability between layers.
        dropout: f64 = 0.0,
    }
}

/// `torch.nn.LSTM` with `batch_first`. Its state is the hidden values and the cells.
pub type Lstm = Recurrent<2>;

/// `torch.nn.GRU` with `batch_first`. Its state is the hidden values.
pub type Gru = Recurrent<1>;

/// Maps sequences `[N, T, inputs]` to `[N, T, directions × hidden]`. Its state is `STATES` tensors of
/// `[layers × directions, N, hidden]`.
#[derive(Debug)]
pub struct Recurrent<const STATES: usize> {
    weights: Vec<Tensor>,
    hidden: i64,
    options: RecurrentOptions,
}

impl<const STATES: usize> Recurrent<STATES> {
    /// Registers `weight_ih_l0`, `weight_hh_l0`, `bias_ih_l0` and so on.
    pub fn new(
        mut scope: Scope,
        inputs: i64,
        hidden: i64,
        options: RecurrentOptions,
    ) -> Result<Self> {
        const { assert!(STATES == 1 || STATES == 2) };
        checks::dropout(options.dropout)?;
        let gates = checks::size("hidden", hidden)? * (2 + STATES as i64);
        let directions = &["", "_reverse"][..1 + usize::from(options.bidirectional)];
        let mut weights = Vec::new();
        for layer in 0..checks::depth("num_layers", options.num_layers)? {
            let inputs = if layer == 0 { inputs } else { hidden * directions.len() as i64 };
            for suffix in directions {
                let shapes = [&[gates, inputs][..], &[gates, hidden], &[gates], &[gates]];
                for (name, shape) in
                    ["weight_ih", "weight_hh", "bias_ih", "bias_hh"].into_iter().zip(shapes)
                {
                    weights.push(scope.parameter(
                        &format!("{name}_l{layer}{suffix}"),
                        &uniform(shape, hidden)?,
                    )?);
                }
            }
        }
        Ok(Self { weights, hidden, options })
    }

    /// The outputs and the last state, from `state` or else from zeros.
    pub fn forward_from(
        &self,
        sequences: &Tensor,
        state: Option<&[Tensor; STATES]>,
        train: bool,
    ) -> (Tensor, [Tensor; STATES]) {
        let (zeros, both) = (self.zeros(sequences), self.options.bidirectional);
        self.by_layer(sequences, state.unwrap_or(&zeros), train, |inputs, state, weights| {
            if STATES == 2 {
                let (outputs, hidden, cells) =
                    inputs.lstm(state, weights, true, 1, 0.0, train, both, true);
                return (outputs, vec![hidden, cells]);
            }
            let (outputs, hidden) = inputs.gru(&state[0], weights, true, 1, 0.0, train, both, true);
            (outputs, vec![hidden])
        })
    }

    /// Reads each sequence only up to its length, of at least 1, in either direction. The outputs beyond
    /// it are zeros, and the state is that at its own end.
    pub fn forward_padded(
        &self,
        sequences: &Tensor,
        lengths: &[i64],
        train: bool,
    ) -> (Tensor, [Tensor; STATES]) {
        let shape = sequences.size();
        let fits = matches!(shape[..], [count, longest, _] if count == lengths.len() as i64 && lengths.iter().all(|it| (1..=longest).contains(it)));
        assert!(fits, "sequences of the shape {shape:?} cannot have the lengths {lengths:?}");

        // libtorch packs them longest first.
        let (sorted, order) = Tensor::from_slice(lengths).sort(0, true);
        let (order, both) = (order.to_device(sequences.device()), self.options.bidirectional);
        let (packed, counts) =
            sequences.index_select(0, &order).internal_pack_padded_sequence(&sorted, true);
        let run = |inputs: &Tensor, state: &[Tensor], weights: &[Tensor]| {
            if STATES == 2 {
                let (outputs, hidden, cells) =
                    Tensor::lstm_data(inputs, &counts, state, weights, true, 1, 0.0, train, both);
                return (outputs, vec![hidden, cells]);
            }
            let (outputs, hidden) =
                Tensor::gru_data(inputs, &counts, &state[0], weights, true, 1, 0.0, train, both);
            (outputs, vec![hidden])
        };
        let (outputs, last) = self.by_layer(&packed, &self.zeros(sequences), train, run);
        let (outputs, _) =
            Tensor::internal_pad_packed_sequence(&outputs, &counts, true, 0, shape[1]);
        let back = order.argsort(0, false);
        (
            outputs.index_select(0, &back),
            std::array::from_fn(|index| last[index].index_select(1, &back)),
        )
    }

    /// Dropout is applied here, since cuDNN sets its own up again after each step's seeding, which stalls it.
    fn by_layer(
        &self,
        inputs: &Tensor,
        state: &[Tensor; STATES],
        train: bool,
        run: impl Fn(&Tensor, &[Tensor], &[Tensor]) -> (Tensor, Vec<Tensor>),
    ) -> (Tensor, [Tensor; STATES]) {
        let RecurrentOptions { num_layers, bidirectional, dropout } = self.options;
        let directions = 1 + usize::from(bidirectional);
        let state = state.each_ref().map(|all| all.split(directions as i64, 0));
        assert!(
            state.iter().all(|it| it.len() == num_layers),
            "a state has a row for each layer and direction"
        );
        let (mut outputs, mut lasts) = (inputs.shallow_clone(), Vec::new());
        for (layer, weights) in self.weights.chunks(4 * directions).enumerate() {
            let inputs = outputs.dropout(dropout, train && layer > 0);
            let (next, state) =
                run(&inputs, &state.each_ref().map(|all| all[layer].shallow_clone()), weights);
            lasts.push(state);
            outputs = next;
        }
        let joined =
            |index: usize| Tensor::cat(&Vec::from_iter(lasts.iter().map(|it| &it[index])), 0);
        (outputs, std::array::from_fn(joined))
    }

    fn zeros(&self, sequences: &Tensor) -> [Tensor; STATES] {
        let shape = [self.weights.len() as i64 / 4, sequences.size()[0], self.hidden];
        std::array::from_fn(|_| Tensor::zeros(shape, (sequences.kind(), sequences.device())))
    }
}

impl<const STATES: usize> ModuleT for Recurrent<STATES> {
    fn forward_t(&self, sequences: &Tensor, train: bool) -> Tensor {
        self.forward_from(sequences, None, train).0
    }
}
