use gradkiln_backend::internal::{Formula, Operands, apply_formula, upcast_half};
use gradkiln_backend::{Device, GradMode, Param, Params, Real, State, Tensor, UpdatePath};

use crate::{Error, Result, error};

/// An exponential moving average of a model's weights, which often scores better than they do.
///
/// Floating-point buffers are averaged too, as in timm's `ModelEmaV3`.
#[derive(Debug)]
pub struct Ema {
    decay: f64,
    warmup: bool,
    updates: u64,
    averages: Vec<(Param, Tensor)>,
}

struct MoveToward(f64);

impl Formula for MoveToward {
    #[inline(always)]
    fn apply<R: Real>(&self, average: &mut R, weight: R, _state: &mut [R]) {
        *average = average.lerp(weight, self.0);
    }
}

impl Ema {
    /// Starts at the present weights. Each update keeps the fraction `decay` of the average.
    pub fn new(params: &Params, decay: f64) -> Result<Self> {
        error::decay("decay", decay)?;
        let _no_grad = GradMode::set(false);
        let mut averages = Vec::new();
        for param in params.parameters().chain(params.buffers()) {
            if param.tensor().f_is_floating_point()? {
                averages.push((param.clone(), upcast_half(param.tensor())?.f_mul_scalar(1.0)?));
            }
        }
        Ok(Self { decay, warmup: false, updates: 0, averages })
    }

    /// Caps the decay of update `n` at `(1 + n) / (10 + n)`, so a short run forgets its start.
    #[must_use]
    pub fn with_warmup(self) -> Self {
        Self { warmup: true, ..self }
    }

    /// Takes in the present weights. Call it after each optimizer step.
    pub fn update(&mut self) -> Result<()> {
        self.updates = self.updates.saturating_add(1);
        let count = self.updates as f64;
        let decay =
            if self.warmup { self.decay.min((1.0 + count) / (10.0 + count)) } else { self.decay };
        let pairs = self.averages.iter();
        let operands: Vec<_> =
            pairs.map(|(param, average)| Operands::new(average, param.tensor(), &[])).collect();
        Ok(apply_formula(&MoveToward(1.0 - decay), &operands, UpdatePath::default())?)
    }

    /// Overwrites the model's weights with the average. To train on afterwards, keep
    /// [`Params::state`] from before and load it again.
    pub fn copy_to_model(&self) -> Result<()> {
        let _no_grad = GradMode::set(false);
        for (param, average) in &self.averages {
            param.tensor().shallow_clone().f_copy_(average)?;
        }
        Ok(())
    }

    /// A copy of the average, by parameter name.
    pub fn state(&self) -> Result<State> {
        let mut state = State::new();
        state.put("updates", &self.updates)?;
        for (param, average) in &self.averages {
            state.put_tensor(param.name(), &average.f_to_device(Device::Cpu)?)?;
        }
        Ok(state)
    }

    /// Resumes from a [`state`](Self::state). Unless all of it fits, nothing changes.
    pub fn load_state(&mut self, state: &State) -> Result<()> {
        let updates = state.get("updates")?;
        for (param, average) in &self.averages {
            if state.tensor(param.name())?.size() != average.size() {
                let problem = format!("the average of `{}` has another shape", param.name());
                return Err(Error::BadState(problem));
            }
        }
        for (param, average) in &mut self.averages {
            average.f_copy_(state.tensor(param.name())?)?;
        }
        self.updates = updates;
        Ok(())
    }
}
