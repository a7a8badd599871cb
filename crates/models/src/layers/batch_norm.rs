use gradkiln_backend::kernels::{self, BatchNormTensors};
use gradkiln_backend::{ModuleT, Result, Scope, Tensor, autograd};

use super::filled;

/// Normalises each channel over the batch, as `torch.nn.BatchNorm1d` and `BatchNorm2d`.
#[derive(Debug)]
pub struct BatchNorm {
    weight: Tensor,
    bias: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    num_batches_tracked: Tensor,
}

impl BatchNorm {
    /// Registers a scale and a shift for each channel, and the running statistics.
    pub fn new(scope: Scope, channels: i64) -> Result<Self> {
        Self::with_scale(scope, channels, 1.0)
    }

    /// As [`new`](Self::new), with every scale starting at `scale`.
    pub(crate) fn with_scale(mut scope: Scope, channels: i64, scale: f64) -> Result<Self> {
        let (zeros, ones) = (filled(&[channels], 0.0)?, filled(&[channels], 1.0)?);
        Ok(Self {
            weight: scope.parameter("weight", &filled(&[channels], scale)?)?,
            bias: scope.parameter("bias", &zeros)?,
            running_mean: scope.buffer("running_mean", &zeros)?,
            running_var: scope.buffer("running_var", &ones)?,
            num_batches_tracked: scope.buffer("num_batches_tracked", &Tensor::from(0_i64))?,
        })
    }

    /// This layer, plus `shortcut` if there is one, and then ReLU, in one pass.
    pub fn forward_relu(&self, inputs: &Tensor, shortcut: Option<&Tensor>, train: bool) -> Tensor {
        kernels::batch_norm_relu(inputs, self.tensors(), shortcut, self.track(inputs, train))
    }

    fn tensors(&self) -> BatchNormTensors<'_> {
        BatchNormTensors::new(&self.weight, &self.bias, &self.running_mean, &self.running_var)
    }

    /// Counts a batch that will move the statistics, and says whether this is one.
    fn track(&self, inputs: &Tensor, train: bool) -> bool {
        // One value per channel has no variance: PyTorch refuses it, and libtorch would store a NaN.
        let train = train && inputs.numel() > self.weight.numel();
        if train && !autograd::is_recomputing() {
            drop(self.num_batches_tracked.shallow_clone().g_add_scalar_(1));
        }
        train
    }
}

impl ModuleT for BatchNorm {
    fn forward_t(&self, inputs: &Tensor, train: bool) -> Tensor {
        kernels::batch_norm(inputs, self.tensors(), self.track(inputs, train))
    }
}
