use gradkiln_backend::internal::catch_panic;
use gradkiln_backend::{Params, State, Tensor};
use gradkiln_data::{Batch, Loader};

use crate::{Context, Error, Result};

/// The result of a task's own code, in which `?` works on any error.
pub type TaskResult<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// A model, and how a batch becomes its loss.
///
/// A panic in these methods, as `tch` raises on a bad shape, becomes an error of the fit.
pub trait Task {
    /// What the loaders yield. It arrives on the device of the parameters.
    type Batch: Batch;

    /// Every parameter and buffer, for checkpoints and the best weights.
    fn params(&self) -> &Params;

    /// The mean loss of one batch, in training, validation and test alike.
    /// The fit logs it, and in training runs its backward pass.
    fn step(&mut self, batch: &Self::Batch, cx: &mut Context) -> TaskResult<Tensor>;

    /// Whether a GPU may capture one training `step` as a CUDA graph, and replay it for later batches.
    ///
    /// It pays if `step` does the same tensor operations for all batches of one shape. `step` still
    /// runs for each batch, and a replay does its work only if its operations, numbers and tensors
    /// are the captured ones. So the task may change in any way, at the price of ordinary steps.
    /// For a number that changes often, use a tensor on the GPU, and change it in place.
    ///
    /// Only the fit's thread is watched: say no if `step` hands its tensors to another.
    fn is_replayable(&self) -> bool {
        false
    }

    /// Runs before each pass over the data of any stage.
    fn epoch_start(&mut self, _cx: &mut Context) -> TaskResult<()> {
        Ok(())
    }

    /// Runs after each such pass, and can read values and log more for early stopping to watch.
    /// A training epoch ends after its validation.
    fn epoch_end(&mut self, _cx: &mut Context) -> TaskResult<()> {
        Ok(())
    }

    /// Runs without gradients when a fit with validation data has its final weights, before any
    /// test. It is the place to fit a temperature or a threshold. Every process gets all of `val`.
    ///
    /// Returns whether it changed the model, which is then validated once more.
    fn calibrate(&mut self, _val: &Loader<Self::Batch>) -> TaskResult<bool> {
        Ok(false)
    }

    /// What a checkpoint needs of the task besides its `params`.
    fn save_state(&self) -> TaskResult<State> {
        Ok(State::new())
    }

    /// Resumes from what [`save_state`](Self::save_state) gave. Its tensors are on the CPU.
    fn load_state(&mut self, _state: &State) -> TaskResult<()> {
        Ok(())
    }
}

/// Runs a task's own code, and names the `location` if it fails or panics.
pub(crate) fn guarded<T>(
    location: impl FnOnce() -> String,
    code: impl FnOnce() -> TaskResult<T>,
) -> Result<T> {
    let outcome = catch_panic(code).unwrap_or_else(|panic| Err(panic.into()));
    outcome.map_err(|cause| Error::Task { location: location(), cause })
}
