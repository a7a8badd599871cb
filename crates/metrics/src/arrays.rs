//! Lets `ndarray` arrays stand in for tensors.

use gradkiln_backend::Tensor;
use gradkiln_backend::internal::tensor_from_array;
use gradkiln_backend::ndarray::{ArrayBase, Data, Dimension};
use gradkiln_backend::tch::kind::Element;

use crate::{Metric, Result, Running};

/// A CPU tensor with the shape and elements of `array`, whatever its layout in memory.
pub fn to_tensor(array: &ArrayBase<impl Data<Elem: Element>, impl Dimension>) -> Result<Tensor> {
    Ok(tensor_from_array(array)?)
}

impl<M> Running<M>
where
    M: for<'a> Metric<Input<'a> = (&'a Tensor, &'a Tensor)>,
{
    /// [`forward`](Self::forward), for a pair of arrays or views.
    pub fn forward_arrays(
        &mut self,
        predictions: &ArrayBase<impl Data<Elem: Element>, impl Dimension>,
        targets: &ArrayBase<impl Data<Elem: Element>, impl Dimension>,
    ) -> Result<M::Value> {
        self.forward((&to_tensor(predictions)?, &to_tensor(targets)?))
    }

    /// [`update`](Self::update), for a pair of arrays or views.
    pub fn update_arrays(
        &mut self,
        predictions: &ArrayBase<impl Data<Elem: Element>, impl Dimension>,
        targets: &ArrayBase<impl Data<Elem: Element>, impl Dimension>,
    ) -> Result<()> {
        self.update((&to_tensor(predictions)?, &to_tensor(targets)?))
    }
}
