//! The kernels' vector types by themselves, to be built for Arm and tested under `qemu-user`.
#![allow(dead_code, unused_imports, unused_macros)]

#[path = "../crates/backend/src/vector_unit.rs"]
mod vector_unit;

#[path = "../crates/backend/src/kernels"]
mod kernels {
    mod simd;
}
