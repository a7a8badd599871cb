//! Writes a traced formula as CUDA source.

use std::fmt::Write;

use super::MAX_COLUMNS;
use super::trace::{Operation, Program, Value};
use crate::gpu::kernel::THREADS;
use crate::shim::{Binary, Unary};

/// These keep a kernel's arguments within CUDA's 4 KiB.
pub(super) const MAX_TENSORS: usize = 44;
pub(super) const MAX_CONSTANTS: usize = 96;

/// The elements of one block of threads.
pub(super) const BLOCK_ELEMENTS: usize = 4 * THREADS as usize;

/// A program as statements, and apart from them its constants. The learning rate and the bias
/// corrections change only the constants, so one compiled kernel serves a whole run.
pub(super) struct Listing {
    pub(super) statements: String,
    pub(super) constants: Vec<f32>,
}

impl Listing {
    pub(super) fn of(program: &Program) -> Self {
        let mut constants = Vec::new();
        let mut name = |value| match value {
            Value::Result(index) => format!("v{index}"),
            Value::Constant(value) => {
                constants.push(value as f32);
                format!("constants[{}]", constants.len() - 1)
            }
        };

        let mut statements = String::new();
        for (index, operation) in program.operations.iter().enumerate() {
            let expression = match *operation {
                Operation::Input => format!("columns[{index}][i]"),
                Operation::Unary(op, argument) => unary(op, &name(argument)),
                Operation::Binary(op, left, right) => binary(op, &name(left), &name(right)),
                Operation::Select(condition, yes, no) => {
                    format!("v{condition} > 0.0f ? {} : {}", name(yes), name(no))
                }
            };
            let _ = writeln!(statements, "  const float v{index} = {expression};");
        }
        for (input, &output) in program.outputs.iter().enumerate() {
            if output != Value::Result(input) {
                let _ = writeln!(statements, "  columns[{input}][i] = {};", name(output));
            }
        }
        Self { statements, constants }
    }

    pub(super) fn source(&self) -> String {
        format!(
            "constexpr int MAX_TENSORS = {MAX_TENSORS}, MAX_COLUMNS = {MAX_COLUMNS};\n\
             constexpr int MAX_CONSTANTS = {MAX_CONSTANTS};\n\
             constexpr int THREADS = {THREADS}, BLOCK_ELEMENTS = {BLOCK_ELEMENTS};\n\n\
             __device__ __forceinline__\n\
             void update(float* const* columns, long long i, const float* constants) {{\n{}}}\n\n{}",
            self.statements,
            include_str!("kernel.cu")
        )
    }
}

fn unary(op: Unary, a: &str) -> String {
    match op {
        Unary::Neg => format!("-{a}"),
        Unary::Sqrt => format!("sqrtf({a})"),
        // The norm of one element is its absolute value.
        Unary::Abs | Unary::Norm => format!("fabsf({a})"),
        Unary::Sign => format!("float({a} > 0.0f) - float({a} < 0.0f)"),
        Unary::Reciprocal => format!("1.0f / {a}"),
    }
}

fn binary(op: Binary, a: &str, b: &str) -> String {
    match op {
        Binary::Add => format!("{a} + {b}"),
        Binary::Sub => format!("{a} - {b}"),
        Binary::Mul => format!("{a} * {b}"),
        Binary::Div => format!("{a} / {b}"),
        // Not `fminf` and `fmaxf`, which hide a NaN.
        Binary::Min => format!("{a} < {b} || {a} != {a} ? {a} : {b}"),
        Binary::Max => format!("{a} > {b} || {a} != {a} ? {a} : {b}"),
    }
}
