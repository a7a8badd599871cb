//! A linear layer with a low-rank update, as LoRA has.

use std::ffi::CStr;

use super::autograd::{Inputs, Node, Operation, apply};
use super::gemm::{Addend, Epilogue, Product, multiply};
use super::matrix::{Matrix, MatrixMut};
use super::memory::{dims, empty, read};
use super::simd::Vector;
use super::sums::column_sums;
use crate::Tensor;

/// `input × weightᵀ + codes × upᵀ + bias + residual`, for `input` `[N, D]` and `codes` `[N, rank]`.
///
/// No partial sum is stored for the backward pass.
pub fn linear_low_rank(
    [input, weight]: [&Tensor; 2],
    [codes, up]: [&Tensor; 2],
    bias: Option<&Tensor>,
    residual: Option<&Tensor>,
) -> Tensor {
    apply(LowRank, [Some(input), Some(weight), Some(codes), Some(up), bias, residual])
}

/// The left factor of each product. The right one follows it.
const PRODUCTS: [usize; 2] = [2, 0];
const BIAS: usize = 4;
const RESIDUAL: usize = 5;

struct LowRank;

impl Operation<6> for LowRank {
    const NAME: &CStr = c"FusedLowRankBackward";

    fn reference(&self, inputs: Inputs<6>) -> Tensor {
        let sum =
            inputs[0].linear(&inputs[1], inputs.get(BIAS)) + inputs[2].matmul(&inputs[3].tr());
        inputs.get(RESIDUAL).into_iter().fold(sum, |sum, residual| sum + residual)
    }

    fn forward<V: Vector>(&self, inputs: Inputs<6>) -> Option<(Tensor, Vec<Tensor>)> {
        let ([rows, width], [outputs, rank]) = (dims(&inputs[0])?, dims(&inputs[3])?);
        let fits = [dims(&inputs[1])?, dims(&inputs[2])?] == [[outputs, width], [rows, rank]]
            && inputs.get(BIAS).is_none_or(|bias| dims(bias) == Some([outputs]))
            && inputs.get(RESIDUAL).is_none_or(|residual| dims(residual) == Some([rows, outputs]));
        if !fits {
            return None;
        }
        let [bias, residual] = [BIAS, RESIDUAL].map(|index| inputs.get(index).map(read));
        let addend = residual.as_ref().map(|values| Addend::Matrix(Matrix::new(values, outputs)));
        let first =
            Epilogue { bias: bias.as_deref(), addend: addend.unwrap_or_default(), relu: false };
        let mut out = empty([rows, outputs]);
        for (index, epilogue) in PRODUCTS.into_iter().zip([first, Epilogue::summing(false)]) {
            let (left, right) = (read(&inputs[index]), read(&inputs[index + 1]));
            let [left, right] = [&left, &right].map(|it| Matrix::new(it, left.len() / rows));
            let product = Product::new(left, right.transposed(), MatrixMut::new(&mut out, outputs));
            multiply::<V>([product.with_epilogue(epilogue)]);
        }
        Some((out.into_tensor(), Vec::new()))
    }

    fn backward<V: Vector>(&self, node: &Node<6>, grad: &Tensor) -> [Option<Tensor>; 6] {
        let (values, outputs) = (read(grad), grad.size()[1] as usize);
        let rows = Matrix::new(&values, outputs);
        std::array::from_fn(|index| {
            node.needs_grad(index).then(|| match index {
                BIAS => column_sums::<V>(&values, outputs),
                RESIDUAL => grad.shallow_clone(),
                _ => {
                    let left = if PRODUCTS.contains(&index) { rows } else { rows.transposed() };
                    let other = read(&node.input(index ^ 1));
                    let width = other.len() / left.columns();
                    let mut out = empty([left.rows(), width]);
                    let right = Matrix::new(&other, width);
                    multiply::<V>([Product::new(left, right, MatrixMut::new(&mut out, width))]);
                    out.into_tensor()
                }
            })
        })
    }
}
