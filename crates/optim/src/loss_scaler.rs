//! Loss scaling, for training in `float16`.

use gradkiln_backend::{Device, GradMode, Kind, State, Tensor, gpu, options};

use crate::error::{positive, require};
use crate::{Error, Optimizer, Result};

options! {
    /// How a [`LossScaler`] moves its scale. The names and defaults are `torch.amp.GradScaler`'s.
    pub struct LossScaling {
        /// The initial scale.
        init_scale: f64 = 65536.0,
        /// What multiplies the scale after `growth_interval` steps without an overflow.
        growth_factor: f64 = 2.0,
        /// What multiplies the scale after an overflow.
        backoff_factor: f64 = 0.5,
        /// The number of good steps in a row after which the scale grows.
        growth_interval: u32 = 2000,
    }
}

/// Keeps small `float16` gradients from vanishing, as `torch.amp.GradScaler` does, without making a
/// GPU wait for the host. Use one for each optimizer.
///
/// ```
/// use gradkiln_optim::tch::{Device, Tensor};
/// use gradkiln_optim::{LossScaler, LossScaling, Optimizer, Params, rules::Sgd};
///
/// let mut params = Params::new(Device::Cpu);
/// let weight = params.root().parameter("weight", &Tensor::from(1.0_f32))?;
/// let mut optimizer = Optimizer::builder(Sgd::default()).lr(0.25).build(&params)?;
/// let mut scaler = LossScaler::new(LossScaling::default(), Device::Cpu)?;
///
/// optimizer.zero_grad()?;
/// scaler.scale(&weight.square())?.backward();
/// scaler.step(&mut optimizer)?;
/// assert_eq!(weight.double_value(&[]), 0.5);
/// # Ok::<(), gradkiln_optim::Error>(())
/// ```
#[derive(Debug)]
pub struct LossScaler {
    settings: LossScaling,
    /// Both are changed in place, so that a captured graph sees the change.
    scale: Tensor,
    good_steps: Tensor,
}

impl LossScaler {
    /// A scaler for losses and gradients on `device`.
    pub fn new(settings: LossScaling, device: Device) -> Result<Self> {
        let LossScaling { init_scale, growth_factor, backoff_factor, growth_interval } = settings;
        positive("init_scale", f64::from(init_scale as f32))?;
        let can_grow = growth_factor > 1.0 && growth_factor.is_finite();
        require(can_grow, "growth_factor", growth_factor, "a finite number above 1")?;
        let can_back_off = backoff_factor > 0.0 && backoff_factor < 1.0;
        require(can_back_off, "backoff_factor", backoff_factor, "above 0 and below 1")?;
        let can_count = (1..1 << 31).contains(&u64::from(growth_interval));
        require(can_count, "growth_interval", growth_interval, "from 1 to 2147483647")?;
        Ok(Self {
            settings,
            scale: Tensor::f_full([0; 0], init_scale, (Kind::Float, device))?,
            good_steps: Tensor::f_zeros([0; 0], (Kind::Int, device))?,
        })
    }

    /// `loss` times the scale, to run the backward pass of.
    pub fn scale(&self, loss: &Tensor) -> Result<Tensor> {
        Ok(loss.f_mul(&self.scale)?)
    }

    /// Divides the gradients by the scale, steps `optimizer`, and adjusts the scale.
    ///
    /// Clipping sees the divided gradients. If any is infinite or NaN, the weights and the
    /// optimizer's state stay as they are, and only the schedule moves on.
    pub fn step(&mut self, optimizer: &mut Optimizer) -> Result<()> {
        if optimizer.evaluates_repeatedly() {
            return Err(Error::Lbfgs("cannot work with a scaled loss".into()));
        }
        let _no_grad = GradMode::set(false);
        let mut grads = Vec::new();
        for param in optimizer.parameters() {
            let Some(grad) = param.grad() else { continue };
            let expected = "wider under loss scaling, as small gradients would vanish again";
            if grad.f_kind()? == Kind::Half {
                return Err(Error::setting(param.name(), "`float16`", expected));
            }
            grads.push(grad);
        }
        let overflowed = self.scale.f_zeros_like()?;
        gpu::unscale_all(&grads, &self.scale.f_reciprocal()?, &overflowed)?;
        optimizer.step_unless(overflowed.shallow_clone())?;
        drop(self.scale.f_internal_amp_update_scale_(
            &self.good_steps,
            &overflowed,
            self.settings.growth_factor,
            self.settings.backoff_factor,
            self.settings.growth_interval.into(),
        )?);
        Ok(())
    }

    /// The present scale. It waits for the device.
    pub fn value(&self) -> Result<f64> {
        Ok(f64::try_from(&self.scale)?)
    }

    /// A copy of the scale, and of the number of good steps since it changed.
    pub fn state(&self) -> Result<State> {
        let mut state = State::new();
        state.put("scale", &self.value()?)?;
        state.put("good_steps", &i32::try_from(&self.good_steps)?)?;
        Ok(state)
    }

    /// Resumes from a [`state`](Self::state), which may be from another device.
    pub fn load_state(&mut self, state: &State) -> Result<()> {
        let (scale, good_steps): (f64, i32) = (state.get("scale")?, state.get("good_steps")?);
        drop(self.scale.f_fill_(scale)?);
        drop(self.good_steps.f_fill_(i64::from(good_steps))?);
        Ok(())
    }
}
