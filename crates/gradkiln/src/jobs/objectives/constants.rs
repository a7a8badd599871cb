use std::cell::RefCell;

use gradkiln_backend::{Device, Kind, Tensor};

/// Numbers of a loss, which move to a device once. A copy in each step would make the host wait for
/// a GPU, and keep the step from being replayed.
#[derive(Debug)]
pub(super) struct Constants(RefCell<Tensor>);

impl Constants {
    pub(super) fn new(values: &[f64]) -> Self {
        Self(RefCell::new(Tensor::from_slice(values).to_kind(Kind::Float)))
    }

    pub(super) fn on(&self, device: Device) -> Tensor {
        let mut tensor = self.0.borrow_mut();
        if tensor.device() != device {
            *tensor = tensor.to_device(device);
        }
        tensor.shallow_clone()
    }
}
