use std::ffi::CStr;

use super::Activation;
use super::autograd::{Inputs, Node, Operation, apply};
use super::gemm::{Addend, Epilogue, Product, multiply};
use super::matrix::{Matrix, MatrixMut};
use super::memory::{Layout, NewTensor, dims, empty, read};
use super::simd::Vector;
use super::sums::column_sums;
use crate::Tensor;

/// `input × weightᵀ + bias`, as `torch.nn.functional.linear`.
pub fn linear(input: &Tensor, weight: &Tensor, bias: Option<&Tensor>) -> Tensor {
    apply(Linear(None), [Some(input), Some(weight), bias, None])
}

/// [`linear`] and then `activation`, in one pass.
pub fn linear_activation(
    input: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    activation: Activation,
) -> Tensor {
    apply(Linear(Some(activation)), [Some(input), Some(weight), bias, None])
}

/// `residual` plus [`linear`], in one pass.
pub fn linear_add(
    input: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    residual: &Tensor,
) -> Tensor {
    apply(Linear(None), [Some(input), Some(weight), bias, Some(residual)])
}

const INPUT: usize = 0;
const WEIGHT: usize = 1;
const BIAS: usize = 2;
const RESIDUAL: usize = 3;

/// It has an activation or a residual, never both.
struct Linear(Option<Activation>);

impl Operation<4> for Linear {
    const NAME: &CStr = c"FusedLinearBackward";
    const IS_PRODUCT: bool = true;

    fn reference(&self, inputs: Inputs<4>) -> Tensor {
        let product = inputs[INPUT].linear(&inputs[WEIGHT], inputs.get(BIAS));
        match (self.0, inputs.get(RESIDUAL)) {
            (Some(activation), _) => product.apply(&activation),
            (None, Some(residual)) => residual + product,
            (None, None) => product,
        }
    }

    fn forward<V: Vector>(&self, inputs: Inputs<4>) -> Option<(Tensor, Vec<Tensor>)> {
        let [outputs, width] = dims(&inputs[WEIGHT])?;
        let mut shape = inputs[INPUT].size();
        let fits = std::mem::replace(shape.last_mut()?, outputs as i64) == width as i64
            && inputs.get(BIAS).is_none_or(|bias| dims(bias) == Some([outputs]))
            && inputs.get(RESIDUAL).is_none_or(|residual| residual.size() == shape);
        if !fits {
            return None;
        }

        let [input, weight] = [INPUT, WEIGHT].map(|index| read(&inputs[index]));
        let [bias, residual] = [BIAS, RESIDUAL].map(|index| inputs.get(index).map(read));
        let (is_relu, is_gelu) =
            (self.0 == Some(Activation::Relu), self.0 == Some(Activation::Gelu));
        let mut out = Layout::RowMajor.empty(&shape);
        let mut slopes =
            (is_gelu && inputs.requires_grad()).then(|| Layout::RowMajor.empty(&shape));

        let (input, weight) = (Matrix::new(&input, width), Matrix::new(&weight, width));
        let addend = residual.as_ref().map(|values| Addend::Matrix(Matrix::new(values, outputs)));
        let addend = addend.unwrap_or_default();
        multiply::<V>([Product {
            epilogue: Epilogue { bias: bias.as_deref(), addend, relu: is_relu },
            gelu: is_gelu.then(|| slopes.as_mut().map(|slopes| MatrixMut::new(slopes, outputs))),
            ..Product::new(input, weight.transposed(), MatrixMut::new(&mut out, outputs))
        }]);

        let out = out.into_tensor();
        let saved =
            if is_relu { Some(out.shallow_clone()) } else { slopes.map(NewTensor::into_tensor) };
        Some((out, Vec::from_iter(saved)))
    }

    fn backward<V: Vector>(&self, node: &Node<4>, grad: &Tensor) -> [Option<Tensor>; 4] {
        let residual_grad = node.needs_grad(RESIDUAL).then(|| grad.shallow_clone());
        let shape = grad.size();
        let outputs = shape[shape.len() - 1] as usize;
        let inner = self.0.map(|activation| {
            activation.backward::<V>(grad, &node.saved(0), Layout::RowMajor).into_tensor()
        });
        let grad = read(inner.as_ref().unwrap_or(grad));
        let grad_rows = Matrix::new(&grad, outputs);

        // Each factor is read only for the other's gradient, so only then must it be unchanged.
        let mut of_weight = node.needs_grad(WEIGHT).then(|| {
            let input = read(&node.input(INPUT));
            let width = input.len() / grad_rows.rows();
            (grad_rows.transposed(), input, width, empty([outputs, width]))
        });
        let mut of_input = node.needs_grad(INPUT).then(|| {
            let weight = read(&node.input(WEIGHT));
            let width = weight.len() / outputs;
            let shape = [&shape[..shape.len() - 1], &[width as i64]].concat();
            (grad_rows, weight, width, Layout::RowMajor.empty(&shape))
        });
        multiply::<V>(of_weight.iter_mut().chain(&mut of_input).map(
            |(left, right, width, out)| {
                Product::new(*left, Matrix::new(right, *width), MatrixMut::new(out, *width))
            },
        ));

        let [input_grad, weight_grad] = [of_input, of_weight].map(|of| Some(of?.3.into_tensor()));
        let bias_grad = node.needs_grad(BIAS).then(|| column_sums::<V>(&grad, outputs));
        [input_grad, weight_grad, bias_grad, residual_grad]
    }
}
