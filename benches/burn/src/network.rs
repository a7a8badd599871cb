//! `mlp` and `cnn` in burn, from our weights.

use std::error::Error;

use burn::module::Param;
use burn::nn::conv::{Conv2d, Conv2dConfig};
use burn::nn::pool::{MaxPool2d, MaxPool2dConfig};
use burn::nn::{Linear, PaddingConfig2d};
use burn::prelude::*;
use burn::tensor::activation::relu;
use safetensors::SafeTensors;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// An `mlp` is a `cnn` without convolutions.
#[derive(Module, Debug)]
pub struct Network {
    convolutions: Vec<Conv2d>,
    pool: MaxPool2d,
    hidden: Linear,
    head: Linear,
}

impl Network {
    pub fn load(model: &str, path: &str, device: &Device) -> Result<Self> {
        let content = std::fs::read(path)?;
        let weights = Weights { file: SafeTensors::deserialize(&content)?, device };
        let (convolutions, hidden, head) = match model {
            "mlp" => (Vec::new(), "ln1", "ln2"),
            "cnn" => (vec![weights.conv("conv1")?, weights.conv("conv2")?], "fc1", "fc2"),
            _ => return Err(format!("`{model}` has no twin in burn").into()),
        };
        let pool = MaxPool2dConfig::new([2, 2]).with_strides([2, 2]).init();
        Ok(Self {
            convolutions,
            pool,
            hidden: weights.linear(hidden)?,
            head: weights.linear(head)?,
        })
    }

    pub fn forward(&self, mut maps: Tensor<4>) -> Tensor<2> {
        for convolution in &self.convolutions {
            maps = relu(self.pool.forward(convolution.forward(maps)));
        }
        self.head.forward(relu(self.hidden.forward(maps.flatten(1, 3))))
    }
}

struct Weights<'a> {
    file: SafeTensors<'a>,
    device: &'a Device,
}

impl Weights<'_> {
    fn read(&self, name: &str) -> Result<(Vec<f32>, Vec<usize>)> {
        let tensor = self.file.tensor(name)?;
        let values = tensor.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
        Ok((values.collect(), tensor.shape().to_vec()))
    }

    fn param<const D: usize>(&self, (values, shape): (Vec<f32>, Vec<usize>)) -> Param<Tensor<D>> {
        Param::from_tensor(Tensor::from_data(TensorData::new(values, shape), self.device))
    }

    fn conv(&self, name: &str) -> Result<Conv2d> {
        let weight = self.read(&format!("{name}.weight"))?;
        let config = Conv2dConfig::new([weight.1[1], weight.1[0]], [3, 3]);
        let mut layer = config.with_padding(PaddingConfig2d::Same).init(self.device);
        layer.weight = self.param(weight);
        layer.bias = Some(self.param(self.read(&format!("{name}.bias"))?));
        Ok(layer)
    }

    /// burn keeps the transpose of PyTorch's matrix.
    fn linear(&self, name: &str) -> Result<Linear> {
        let (values, shape) = self.read(&format!("{name}.weight"))?;
        let (outputs, inputs) = (shape[0], shape[1]);
        let columns = (0..inputs).flat_map(|input| values[input..].iter().step_by(inputs));
        Ok(Linear {
            weight: self.param((columns.copied().collect(), vec![inputs, outputs])),
            bias: Some(self.param(self.read(&format!("{name}.bias"))?)),
        })
    }
}
