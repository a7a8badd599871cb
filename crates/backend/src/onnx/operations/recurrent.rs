use crate::Tensor;
use crate::onnx::call::{Call, Translated, fixed, unsupported};
use crate::onnx::graph::Attribute::{Int, Text};
use crate::onnx::wire::Wire;

/// libtorch's gates in the order that ONNX has them in.
const LSTM_GATES: [usize; 4] = [0, 3, 1, 2];
const GRU_GATES: [usize; 3] = [1, 0, 2];

/// An LSTM or a GRU, with a node for each layer. The results are the outputs and the last states.
pub(super) fn recurrent<'g>(call: &Call<'g>) -> Translated<Wire<'g>> {
    let (states, layers) = (call.tensors("hx")?, call.int("num_layers")?);
    let weights =
        call.tensors("params")?.iter().map(|(it, _)| it.content()).collect::<Option<Vec<_>>>();
    let (directions, has_biases) =
        (1 + i64::from(call.flag("bidirectional")), call.flag("has_biases"));
    let per_direction = if has_biases { 4 } else { 2 };
    let weights = weights.filter(|it| it.len() as i64 == layers * directions * per_direction);
    let drops = call.flag("train") && call.float("dropout")? > 0.0;
    let Some(weights) = weights.filter(|_| call.has("input") && !drops) else {
        return unsupported("with packed sequences, projections, computed weights or dropout");
    };

    let (is_lstm, hidden) = (states.len() == 2, fixed(&states[0].1[2..])?[0]);
    let gates = if is_lstm { &LSTM_GATES[..] } else { &GRU_GATES };
    let direction = Text(if directions == 2 { "bidirectional" } else { "forward" });
    let mut attributes = vec![("hidden_size", Int(hidden)), ("direction", direction)];
    attributes.extend((!is_lstm).then_some(("linear_before_reset", Int(1))));
    let swap = |it: Wire<'g>| if call.flag("batch_first") { it.transpose(3, [0, 1]) } else { it };
    let mut shape = call.results[0].1.clone();
    shape.swap(0, usize::from(call.flag("batch_first")));

    let (mut sequence, mut last_states) = (swap(call.operand("input")?), Vec::new());
    for (layer, weights) in (0..).zip(weights.chunks((directions * per_direction) as usize)) {
        let stacked = |parts: &[usize]| {
            let of_direction = |own: &[Tensor]| {
                let chunks = parts.iter().map(|&part| own[part].split(hidden, 0));
                let ordered =
                    chunks.flat_map(|all| gates.iter().map(move |&gate| all[gate].shallow_clone()));
                Tensor::cat(&Vec::from_iter(ordered), 0)
            };
            let each = Vec::from_iter(weights.chunks(per_direction as usize).map(of_direction));
            Some(call.graph.constant(&Tensor::stack(&each, 0)))
        };
        let biases = has_biases.then(|| stacked(&[2, 3])).flatten();
        let own = [layer, layer + 1].map(|at| (at * directions).into());
        let starts = states.iter().map(|(state, _)| Some(state.slice(0, own, 1)));
        let others =
            Vec::from_iter([stacked(&[0]), stacked(&[1]), biases, None].into_iter().chain(starts));
        let outputs = match is_lstm {
            true => sequence.apply_for::<3>("LSTM", &others, &attributes).to_vec(),
            false => sequence.apply_for::<2>("GRU", &others, &attributes).to_vec(),
        };
        sequence = call.reshape(outputs[0].transpose(4, [1, 2]), &shape)?;
        last_states.push(outputs[call.result]);
    }
    Ok(if call.result == 0 { swap(sequence) } else { Wire::concat(&last_states, 0) })
}
