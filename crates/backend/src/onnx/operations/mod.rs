//! The table of translations, by libtorch's names for its operations.
//!
//! A name also stands for the operation's overloads, and for its variant in place. One that
//! libtorch builds of others, as it does `einsum` and `conv2d`, needs no row.

mod attention;
mod elementwise;
mod indexing;
mod layers;
mod pooling;
mod recurrent;
mod reductions;
mod shapes;

use std::f64::consts::{LOG2_E, LOG10_E};

use super::call::{Call, Translated};
use super::wire::Wire;
use elementwise::{compare, logical};
use reductions::{extreme, reduce};

type Translation = for<'g> fn(&Call<'g>) -> Translated<Wire<'g>>;

const OPERATIONS: &[(&str, Translation)] = &[
    ("alias clone contiguous detach lift_fresh to _to_copy type_as", |call| call.input()),
    ("dropout feature_dropout alpha_dropout feature_alpha_dropout", layers::dropout),
    // Each element by itself.
    ("abs", |call| Ok(call.input()?.map("Abs"))),
    ("asinh", elementwise::asinh),
    ("ceil", |call| Ok(call.input()?.map("Ceil"))),
    ("clamp clamp_min clamp_max", |call| elementwise::clamp(call, ["min", "max"])),
    ("cos", |call| Ok(call.input()?.map("Cos"))),
    ("cosh", |call| Ok((call.input()?.map("Exp") + (-call.input()?).map("Exp")) * 0.5)),
    ("erf", |call| Ok(call.input()?.map("Erf"))),
    ("exp", |call| Ok(call.input()?.map("Exp"))),
    ("expm1", |call| Ok(call.input()?.map("Exp") - 1.0)),
    ("floor", |call| Ok(call.input()?.map("Floor"))),
    ("isnan", |call| Ok(call.tensor("self")?.map("IsNaN").of_kind(call.kind()))),
    ("log", |call| Ok(call.input()?.map("Log"))),
    ("log10", |call| Ok(call.input()?.map("Log") * LOG10_E)),
    ("log1p", |call| Ok((call.input()? + 1.0).map("Log"))),
    ("log2", |call| Ok(call.input()?.map("Log") * LOG2_E)),
    ("nan_to_num", elementwise::nan_to_num),
    ("neg", |call| Ok(-call.input()?)),
    ("reciprocal", |call| Ok(call.input()?.map("Reciprocal"))),
    ("round", elementwise::round),
    ("rsqrt", |call| Ok(call.input()?.map("Sqrt").map("Reciprocal"))),
    ("sign", |call| Ok(call.input()?.map("Sign"))),
    ("sin", |call| Ok(call.input()?.map("Sin"))),
    ("sinh", elementwise::sinh),
    ("sqrt", |call| Ok(call.input()?.map("Sqrt"))),
    ("square", |call| Ok(call.input()? * call.input()?)),
    // Activations.
    ("elu", elementwise::elu),
    ("gelu", elementwise::gelu),
    ("glu", indexing::glu),
    ("hardsigmoid", |call| Ok(elementwise::hard_sigmoid(call.input()?))),
    ("hardswish", |call| Ok(elementwise::hard_sigmoid(call.input()?) * call.input()?)),
    ("hardtanh", |call| elementwise::clamp(call, ["min_val", "max_val"])),
    ("leaky_relu", |call| elementwise::leaky(call, "negative_slope")),
    ("log_sigmoid", |call| Ok(-elementwise::softplus(-call.input()?))),
    ("log_softmax", |call| reductions::softmax(call, "LogSoftmax")),
    ("mish", |call| Ok(elementwise::softplus(call.input()?).map("Tanh") * call.input()?)),
    ("_prelu_kernel", |call| elementwise::leaky(call, "weight")),
    ("relu", |call| Ok(call.input()?.map("Relu"))),
    ("sigmoid", |call| Ok(call.input()?.map("Sigmoid"))),
    ("silu", |call| Ok(call.input()?.map("Sigmoid") * call.input()?)),
    ("softmax", |call| reductions::softmax(call, "Softmax")),
    ("softplus", elementwise::scaled_softplus),
    ("tanh", |call| Ok(call.input()?.map("Tanh"))),
    // Pairs of elements.
    ("add", |call| Ok(call.input()? + elementwise::scaled(call, "other")?)),
    ("addcdiv", |call| elementwise::add_product(call, "Div")),
    ("addcmul", |call| elementwise::add_product(call, "Mul")),
    ("div", elementwise::divide),
    ("lerp", elementwise::lerp),
    ("maximum", |call| Ok(call.input()?.with("Max", call.operand("other")?))),
    ("minimum", |call| Ok(call.input()?.with("Min", call.operand("other")?))),
    ("mul", elementwise::multiply),
    ("pow", elementwise::power),
    ("remainder", elementwise::remainder),
    ("rsub", |call| Ok(call.operand("other")? - elementwise::scaled(call, "self")?)),
    ("sub", |call| Ok(call.input()? - elementwise::scaled(call, "other")?)),
    // Conditions.
    ("eq", |call| compare(call, "Equal")),
    ("ge", |call| compare(call, "GreaterOrEqual")),
    ("gt", |call| compare(call, "Greater")),
    ("le", |call| compare(call, "LessOrEqual")),
    ("lt", |call| compare(call, "Less")),
    ("ne", |call| Ok(compare(call, "Equal")?.map("Not"))),
    ("logical_and bitwise_and", |call| logical(call, "And")),
    ("logical_not bitwise_not", |call| logical(call, "Not")),
    ("logical_or bitwise_or", |call| logical(call, "Or")),
    ("logical_xor bitwise_xor", |call| logical(call, "Xor")),
    ("masked_fill", |call| Ok(call.tensor("mask")?.choose(call.operand("value")?, call.input()?))),
    ("where", |call| Ok(call.tensor("condition")?.choose(call.input()?, call.operand("other")?))),
    // Reductions.
    ("all", |call| reductions::truth(call, "ReduceMin")),
    ("amax", |call| reduce(call, "ReduceMax")),
    ("amin", |call| reduce(call, "ReduceMin")),
    ("any", |call| reductions::truth(call, "ReduceMax")),
    ("argmax", |call| reductions::position(call, "ArgMax")),
    ("argmin", |call| reductions::position(call, "ArgMin")),
    ("cumsum", |call| Ok(call.input()?.with("CumSum", call.graph.size(call.axis()?.into())))),
    ("logsumexp", reductions::log_sum_exp),
    ("max", |call| extreme(call, ["Max", "ReduceMax", "ArgMax"])),
    ("mean", |call| reduce(call, "ReduceMean")),
    ("min", |call| extreme(call, ["Min", "ReduceMin", "ArgMin"])),
    ("norm linalg_vector_norm", reductions::norm),
    ("prod", |call| reduce(call, "ReduceProd")),
    ("sort topk", reductions::top),
    ("std", |call| Ok(reductions::variance(call)?.map("Sqrt"))),
    ("sum", |call| reduce(call, "ReduceSum")),
    ("var", reductions::variance),
    // Shapes.
    ("cat", |call| shapes::join(call, false)),
    ("chunk split split_with_sizes unsafe_chunk unsafe_split", shapes::split),
    ("constant_pad_nd", |call| shapes::pad(call, "pad", "constant")),
    ("expand expand_as", |call| call.expand(call.input()?)),
    ("flatten reshape reshape_as squeeze unflatten _unsafe_view view view_as", shapes::reshape),
    ("flip", shapes::flip),
    ("permute", shapes::permute),
    ("reflection_pad1d reflection_pad2d", |call| shapes::pad(call, "padding", "reflect")),
    ("repeat", shapes::repeat),
    ("repeat_interleave", shapes::repeat_interleave),
    ("replication_pad1d replication_pad2d", |call| shapes::pad(call, "padding", "edge")),
    ("stack", |call| shapes::join(call, true)),
    ("t", |call| Ok(call.input()?.permute((0..call.rank("self")).rev().collect()))),
    ("transpose", shapes::transpose),
    ("unsqueeze", shapes::unsqueeze),
    // New tensors.
    ("arange", shapes::arange),
    ("copy", |call| call.expand(call.operand("src")?)),
    ("fill", |call| call.expand(call.operand("value")?)),
    ("full full_like new_full", |call| call.expand(call.operand("fill_value")?)),
    ("ones ones_like new_ones", |call| call.expand(call.graph.scalar(1.0, call.kind()))),
    ("zero zeros zeros_like new_zeros", |call| call.expand(call.graph.scalar(0.0, call.kind()))),
    // Indexing.
    ("embedding", |call| Ok(call.tensor("weight")?.gather(0, call.tensor("indices")?))),
    ("gather", indexing::gather),
    ("index", indexing::index),
    ("index_select", indexing::index_select),
    ("narrow", indexing::narrow),
    ("one_hot", indexing::one_hot),
    ("roll", indexing::roll),
    ("searchsorted", indexing::search_sorted),
    ("select", indexing::select),
    ("slice", indexing::slice),
    ("take", |call| Ok(call.input()?.reshape(&[-1]).gather(0, call.tensor("index")?))),
    ("tril", |call| indexing::triangle(call, "LessOrEqual")),
    ("triu", |call| indexing::triangle(call, "GreaterOrEqual")),
    ("unbind", indexing::unbind),
    // Layers.
    ("adaptive_avg_pool2d", pooling::adaptive_average),
    ("adaptive_max_pool2d", pooling::adaptive_max),
    ("addmm", |call| layers::add_product(call, ["mat1", "mat2"])),
    ("avg_pool2d", |call| pooling::pool(call, "AveragePool", 2)),
    ("baddbmm", |call| layers::add_product(call, ["batch1", "batch2"])),
    ("batch_norm", layers::batch_norm),
    ("bmm mm", |call| Ok(call.input()?.with("MatMul", call.operand("mat2")?))),
    ("convolution", layers::convolution),
    ("group_norm", layers::group_norm),
    ("gru lstm", recurrent::recurrent),
    ("layer_norm", layers::layer_norm),
    ("linear", layers::linear),
    ("matmul", |call| Ok(call.input()?.with("MatMul", call.operand("other")?))),
    ("max_pool1d", |call| pooling::pool(call, "MaxPool", 1)),
    ("max_pool2d", |call| pooling::pool(call, "MaxPool", 2)),
    ("mv", |call| Ok(call.input()?.with("MatMul", call.operand("vec")?))),
    ("rms_norm", layers::rms_norm),
    ("scaled_dot_product_attention", attention::attention),
    ("upsample_bilinear2d", pooling::upsample_bilinear),
    ("upsample_nearest2d", pooling::upsample_nearest),
];

pub(super) fn translation_of(name: &str) -> Option<Translation> {
    OPERATIONS.iter().find(|row| row.0.split(' ').any(|it| it == name)).map(|row| row.1)
}
