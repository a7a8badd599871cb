//! Runs a graph on libtorch by ONNX's definitions, to check an export before it is written.

use std::collections::HashMap;

use super::graph::{Attribute, Entry, Node};
use crate::{Device, Kind, Tensor};

/// The value of the entry `output`. Like `tch`, it panics on a bad shape.
pub(super) fn run(entries: &[(usize, Entry)], inputs: &[Tensor], output: usize) -> Tensor {
    let mut values = HashMap::<usize, Tensor>::new();
    for (index, entry) in entries {
        let outputs = match entry {
            Entry::Input(input) => vec![inputs[*input].shallow_clone()],
            Entry::Constant(tensor) => vec![tensor.shallow_clone()],
            Entry::Node(node) => {
                let inputs = node.inputs.iter().map(|input| input.map(|it| &values[&it]));
                Step { node, inputs: inputs.collect() }.outputs()
            }
            Entry::FurtherOutput { .. } => continue,
        };
        values.extend((*index..).zip(outputs));
    }
    values[&output].shallow_clone()
}

struct Step<'a> {
    node: &'a Node,
    inputs: Vec<Option<&'a Tensor>>,
}

impl<'a> Step<'a> {
    fn optional(&self, index: usize) -> Option<&'a Tensor> {
        self.inputs.get(index).copied().flatten()
    }

    fn input(&self, index: usize) -> &'a Tensor {
        self.optional(index).expect("the operator has this input")
    }

    fn list(&self, index: usize) -> Vec<i64> {
        Vec::try_from(self.input(index).reshape(-1)).expect("the input holds integers")
    }

    fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.node.attributes.iter().find(|it| it.0 == name).map(|it| &it.1)
    }

    fn int(&self, name: &str) -> i64 {
        if let Some(Attribute::Int(value)) = self.attribute(name) { *value } else { 0 }
    }

    fn ints(&self, name: &str) -> &[i64] {
        if let Some(Attribute::Ints(values)) = self.attribute(name) { values } else { &[] }
    }

    fn outputs(&self) -> Vec<Tensor> {
        match self.node.operator {
            "TopK" => {
                let (count, is_descending) = (self.list(1)[0], self.int("largest") == 1);
                <[_; 2]>::from(self.input(0).topk(count, self.int("axis"), is_descending, true))
                    .into()
            }
            "GRU" | "LSTM" => self.recurrent(),
            _ => {
                vec![self.elementwise().or_else(|| self.arranged()).unwrap_or_else(|| self.layer())]
            }
        }
    }

    fn elementwise(&self) -> Option<Tensor> {
        let x = self.input(0);
        let y = || {
            assert_eq!(x.kind(), self.input(1).kind(), "the operands of {}", self.node.operator);
            self.input(1)
        };
        Some(match (self.node.operator, self.attribute("to")) {
            ("Cast", Some(Attribute::Kind(kind))) => x.to_kind(*kind),
            ("Abs", _) => x.abs(),
            ("Add", _) => x + y(),
            ("And", _) => x.logical_and(y()),
            ("Asinh", _) => x.asinh(),
            ("Ceil", _) => x.ceil(),
            ("Cos", _) => x.cos(),
            ("Div", _) => x / y(),
            ("Equal", _) => x.eq_tensor(y()),
            ("Erf", _) => x.erf(),
            ("Exp", _) => x.exp(),
            ("Floor", _) => x.floor(),
            ("Greater", _) => x.gt_tensor(y()),
            ("GreaterOrEqual", _) => x.ge_tensor(y()),
            ("IsNaN", _) => x.isnan(),
            ("Less", _) => x.lt_tensor(y()),
            ("LessOrEqual", _) => x.le_tensor(y()),
            ("Log", _) => x.log(),
            ("Max", _) => x.maximum(y()),
            ("Min", _) => x.minimum(y()),
            ("Mul", _) => x * y(),
            ("Neg", _) => x.neg(),
            ("Not", _) => x.logical_not(),
            ("Or", _) => x.logical_or(y()),
            ("Pow", _) => x.pow(y()),
            ("Reciprocal", _) => x.reciprocal(),
            ("Relu", _) => x.relu(),
            ("Round", _) => x.round(),
            ("Sigmoid", _) => x.sigmoid(),
            ("Sign", _) => x.sign(),
            ("Sin", _) => x.sin(),
            ("Sinh", _) => x.sinh(),
            ("Sqrt", _) => x.sqrt(),
            ("Sub", _) => x - y(),
            ("Tanh", _) => x.tanh(),
            ("Where", _) => self.input(1).where_self(x, self.input(2)),
            ("Xor", _) => x.logical_xor(y()),
            _ => return None,
        })
    }

    /// The operators that move or reduce elements.
    fn arranged(&self) -> Option<Tensor> {
        let (x, axis, keeps) = (self.input(0), self.int("axis"), self.int("keepdims") == 1);
        Some(match self.node.operator {
            "ArgMax" => x.argmax(axis, keeps),
            "ArgMin" => x.argmin(axis, keeps),
            "Concat" => Tensor::cat(&Vec::from_iter(self.inputs.iter().flatten().copied()), axis),
            "CumSum" => x.cumsum(self.list(1)[0], x.kind()),
            "Expand" => x.expand_as(
                &(x.zeros_like() + Tensor::zeros(self.list(1), (x.kind(), Device::Cpu))),
            ),
            "Gather" => {
                let indices = (0..axis).map(|_| None).chain([self.optional(1)]);
                x.index(&Vec::from_iter(indices))
            }
            "GatherElements" => x.gather(axis, self.input(1), false),
            "Identity" => x.shallow_clone(),
            "Pad" => self.padded(),
            "Range" => {
                let [start, end, step] = [0, 1, 2].map(|index| self.list(index)[0]);
                Tensor::arange_start_step(start, end, step, (Kind::Int64, Device::Cpu))
            }
            "ReduceMax" => x.amax(self.list(1), keeps),
            "ReduceMean" => x.mean_dim(self.list(1), keeps, None),
            "ReduceMin" => x.amin(self.list(1), keeps),
            "ReduceProd" => {
                let mut axes = self.list(1);
                axes.sort_unstable();
                axes.iter().rfold(x.shallow_clone(), |x, &axis| x.prod_dim_int(axis, keeps, None))
            }
            "ReduceSum" => x.sum_dim_intlist(self.list(1), keeps, x.kind()),
            "Reshape" => x.reshape(self.list(1)),
            "Shape" => Tensor::from_slice(&x.size()),
            "Slice" => x.slice(self.list(3)[0], self.list(1)[0], self.list(2)[0], self.list(4)[0]),
            "Tile" => x.repeat(self.list(1)),
            "Transpose" => x.permute(self.ints("perm")),
            "Unsqueeze" => x.unsqueeze(self.list(1)[0]),
            _ => return None,
        })
    }

    fn padded(&self) -> Tensor {
        let (x, pads) = (self.input(0), self.list(1));
        let pairs =
            |first| (first..x.dim()).rev().flat_map(|axis| [pads[axis], pads[x.dim() + axis]]);
        match self.attribute("mode") {
            Some(Attribute::Text("reflect")) => x.pad(Vec::from_iter(pairs(2)), "reflect", None),
            Some(Attribute::Text("edge")) => x.pad(Vec::from_iter(pairs(2)), "replicate", None),
            _ => x.pad(Vec::from_iter(pairs(0)), "constant", self.input(2).double_value(&[])),
        }
    }

    fn layer(&self) -> Tensor {
        let (x, operator, ceils) = (self.input(0), self.node.operator, self.int("ceil_mode") == 1);
        let [kernel, strides, dilations, pads, extra] =
            ["kernel_shape", "strides", "dilations", "pads", "output_padding"]
                .map(|it| self.ints(it));
        let (pads, weight, bias) = (&pads[..pads.len() / 2], self.optional(1), self.optional(2));
        let eps =
            if let Some(Attribute::Float(eps)) = self.attribute("epsilon") { *eps } else { 0.0 };
        match operator {
            "AveragePool" => {
                x.avg_pool2d(kernel, strides, pads, ceils, self.int("count_include_pad") == 1, None)
            }
            "BatchNormalization" => x.batch_norm(
                weight,
                bias,
                self.optional(3),
                self.optional(4),
                false,
                0.0,
                eps,
                false,
            ),
            "Conv" | "ConvTranspose" => {
                let (is_transposed, groups) = (operator != "Conv", self.int("group"));
                let extra = if is_transposed { extra } else { &[0] };
                x.convolution(
                    self.input(1),
                    bias,
                    strides,
                    pads,
                    dilations,
                    is_transposed,
                    extra,
                    groups,
                )
            }
            "Gemm" => x.linear(self.input(1), bias),
            "LayerNormalization" => x.layer_norm(self.input(1).size(), weight, bias, eps, false),
            "LogSoftmax" => x.log_softmax(self.int("axis"), None),
            "MatMul" => x.matmul(self.input(1)),
            "MaxPool" if kernel.len() == 1 => x.max_pool1d(kernel, strides, pads, dilations, ceils),
            "MaxPool" => x.max_pool2d(kernel, strides, pads, dilations, ceils),
            "Softmax" => x.softmax(self.int("axis"), None),
            _ => panic!("the check does not know the operator {operator}"),
        }
    }

    fn recurrent(&self) -> Vec<Tensor> {
        let (steps, is_lstm) = (self.input(0).unbind(0), self.node.operator == "LSTM");
        let mut outputs = Vec::from_iter((0..self.node.outputs).map(|_| Vec::new()));
        for direction in 0..self.input(1).size()[0] {
            let own = |index: usize| self.optional(index).map(|it| it.get(direction));
            let biases = own(3).map_or(Vec::new(), |both| both.chunk(2, 0));
            let gates = |input: &Tensor, part: usize| {
                let sums = input.linear(&self.input(1 + part).get(direction), biases.get(part));
                sums.split(self.int("hidden_size"), 1)
            };
            let (mut states, mut sequence) = (Vec::from_iter((5..7).filter_map(own)), Vec::new());
            for at in 0..steps.len() {
                let step = &steps[if direction == 0 { at } else { steps.len() - 1 - at }];
                let (new, old) = (gates(step, 0), gates(&states[0], 1));
                let gate = |index: usize| (&new[index] + &old[index]).sigmoid();
                if is_lstm {
                    states[1] = gate(2) * &states[1] + gate(0) * (&new[3] + &old[3]).tanh();
                    states[0] = gate(1) * states[1].tanh();
                } else {
                    let candidate = (&new[2] + gate(1) * &old[2]).tanh();
                    states[0] = (1.0 - gate(0)) * candidate + gate(0) * &states[0];
                }
                sequence.push(states[0].shallow_clone());
            }
            let sequence = Tensor::stack(&sequence, 0);
            states.insert(0, if direction == 0 { sequence } else { sequence.flip(0) });
            outputs.iter_mut().zip(states).for_each(|(all, own)| all.push(own));
        }
        (0..).zip(outputs).map(|(index, all)| Tensor::stack(&all, i64::from(index == 0))).collect()
    }
}
