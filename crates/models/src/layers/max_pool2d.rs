use gradkiln_backend::{Module, Tensor, kernels};

/// The largest value of each square window, as `torch.nn.MaxPool2d`.
#[derive(Clone, Copy, Debug)]
pub struct MaxPool2d {
    size: i64,
    stride: i64,
    padding: i64,
}

impl MaxPool2d {
    /// Windows of `size` by `size` that do not overlap.
    pub fn new(size: i64) -> Self {
        Self { size, stride: size, padding: 0 }
    }

    /// The distance between windows.
    #[must_use]
    pub fn stride(self, stride: i64) -> Self {
        Self { stride, ..self }
    }

    /// How far a window may reach past each side.
    #[must_use]
    pub fn padding(self, padding: i64) -> Self {
        Self { padding, ..self }
    }

    /// Pools and applies ReLU in one pass. ReLU first would give the same for more work.
    pub fn forward_relu(&self, images: &Tensor) -> Tensor {
        kernels::max_pool2d_relu(images, self.size, self.stride, self.padding)
    }
}

impl Module for MaxPool2d {
    fn forward(&self, images: &Tensor) -> Tensor {
        kernels::max_pool2d(images, self.size, self.stride, self.padding)
    }
}
