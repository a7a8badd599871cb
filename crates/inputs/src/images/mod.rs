//! Small labelled images of one size, in the file formats of MNIST and CIFAR.

mod arrays;
mod cifar;
mod files;
mod idx;

pub use arrays::{ImageArray, ImageSplits, to_unit_range};
pub use cifar::{holds_cifar, read_cifar};
pub use idx::{holds_idx, read_idx, read_idx_bytes};
