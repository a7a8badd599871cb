//! Element-wise update rules.

use gradkiln_backend::internal::{Formula, Operands, apply_formula_unless, upcast_half};
use gradkiln_backend::{Real, Tensor};

use crate::any_rule::{PerParameter, Target};
use crate::error::require;
use crate::{AnyRule, Defaults, Result, Tick};

const MAX_FACTORS: usize = 6;

/// An optimizer that treats each element on its own, written once as its paper prints it.
///
/// The formula is compiled into one vector loop for the CPU and one kernel for a GPU, and is
/// replayed with libtorch's multi-tensor operations for other devices, types and layouts.
///
/// ```
/// use gradkiln_optim::{Real, Rule, Slot, Step};
///
/// #[derive(Clone)]
/// struct Signum {
///     momentum: f64,
/// }
///
/// impl Rule for Signum {
///     fn slots(&self) -> Vec<Slot> {
///         vec![Slot::zeros("average")]
///     }
///
///     #[inline(always)]
///     fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]) {
///         state[0] = state[0].lerp(grad, 1.0 - self.momentum);
///         *weight = *weight * step.shrink - step.lr * state[0].sign();
///     }
/// }
/// ```
pub trait Rule: Clone + Send + Sync + 'static {
    /// The state that each weight needs, in the order of `update`'s `state`. At most six.
    fn slots(&self) -> Vec<Slot>;

    /// Updates one element, and applies the weight decay.
    ///
    /// Mark it `#[inline(always)]`, so that it is compiled with the loop's vector instructions.
    fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]);

    /// Up to six numbers that depend on the step count, such as bias corrections.
    /// They are worked out once in `f64`, and reach `update` as [`Step::factors`].
    fn factors(&self, _tick: &Tick) -> Vec<f64> {
        Vec::new()
    }

    /// Takes the momentum of a schedule that cycles it, and says whether it has one.
    fn set_momentum(&mut self, _momentum: f64) -> bool {
        false
    }

    /// A name that saved state is checked against, so it must never change. Without one, only
    /// the names and shapes of the state's tensors are checked.
    fn name(&self) -> String {
        String::new()
    }

    /// The learning rate and weight decay to use when none is given.
    fn defaults(&self) -> Defaults {
        Defaults::lr(1e-3)
    }

    /// Refuses options that are out of range, with [`Error::setting`](crate::Error::setting).
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

/// A state tensor with the shape of its weight.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    name: &'static str,
    initial: f64,
}

impl Slot {
    /// A slot that starts at zero.
    pub fn zeros(name: &'static str) -> Self {
        Self::filled(name, 0.0)
    }

    /// A slot that starts at `initial`.
    pub fn filled(name: &'static str, initial: f64) -> Self {
        Self { name, initial }
    }
}

/// One update, as a formula sees it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Step<R> {
    /// The learning rate, after the schedule and the group's scale.
    pub lr: R,
    /// The group's weight decay.
    pub weight_decay: R,
    /// `1 - lr * weight_decay`, by which decoupled weight decay multiplies a weight.
    pub shrink: R,
    pub(crate) factors: [R; MAX_FACTORS],
}

impl<R: Real> Step<R> {
    /// What [`Rule::factors`] returned, followed by zeros: `let [size, unbias] = step.factors();`
    #[inline(always)]
    pub fn factors<const N: usize>(&self) -> [R; N] {
        const { assert!(N <= MAX_FACTORS, "a `Rule` has at most six factors") };
        let mut first = [self.lr; N];
        first.copy_from_slice(&self.factors[..N]);
        first
    }

    /// Applies the weight decay, and returns the gradient to go on with. Decoupled decay shrinks
    /// the weight, as in AdamW. The other kind joins the gradient, as an L2 penalty would.
    #[inline(always)]
    pub fn decay(&self, weight: &mut R, grad: R, decoupled: bool) -> R {
        if decoupled {
            *weight *= self.shrink;
            grad
        } else {
            grad + self.weight_decay * *weight
        }
    }
}

/// A rule with one update's numbers. It owns them all, so the compiler can keep them in registers.
struct Bound<T> {
    rule: T,
    tick: Tick,
    factors: [f64; MAX_FACTORS],
}

impl<T: Rule> Bound<T> {
    fn new(rule: &T, tick: &Tick) -> Result<Self> {
        let mut rule = rule.clone();
        tick.cycle_momentum(|momentum| rule.set_momentum(momentum))?;
        let (given, mut factors) = (rule.factors(tick), [0.0; MAX_FACTORS]);
        require(given.len() <= MAX_FACTORS, "factors", given.len(), "at most 6 numbers")?;
        factors[..given.len()].copy_from_slice(&given);
        Ok(Self { rule, tick: *tick, factors })
    }
}

impl<T: Rule> Formula for Bound<T> {
    #[inline(always)]
    fn apply<R: Real>(&self, weight: &mut R, grad: R, state: &mut [R]) {
        let [a, b, c, d, e, f] = self.factors;
        let step = Step {
            lr: R::constant(self.tick.lr),
            weight_decay: R::constant(self.tick.weight_decay),
            shrink: R::constant(self.tick.shrink()),
            // Not `map`, which is not always inlined.
            factors: [
                R::constant(a),
                R::constant(b),
                R::constant(c),
                R::constant(d),
                R::constant(e),
                R::constant(f),
            ],
        };
        self.rule.update(&step, weight, grad, state);
    }
}

impl<T: Rule> From<T> for AnyRule {
    fn from(rule: T) -> Self {
        Self::new(rule.name(), rule.defaults(), ElementWise(rule))
    }
}

struct ElementWise<T>(T);

impl<T: Rule> PerParameter for ElementWise<T> {
    fn check(&self) -> Result<()> {
        self.0.check()
    }

    fn initial_state(&self, weight: &Tensor) -> Result<Vec<(&'static str, Tensor)>> {
        initial_state(&self.0, weight)
    }

    fn update(&self, tick: &Tick, targets: &mut [Target], skip: Option<&Tensor>) -> Result<()> {
        let operands = targets.iter().map(|it| Operands::new(it.weight, &it.grad, it.state));
        let operands: Vec<_> = operands.collect();
        Ok(apply_formula_unless(&Bound::new(&self.0, tick)?, &operands, tick.path, skip)?)
    }
}

/// Updates one tensor.
pub(crate) fn run_rule(rule: &impl Rule, tick: &Tick, operands: Operands) -> Result<()> {
    Ok(apply_formula_unless(&Bound::new(rule, tick)?, &[operands], tick.path, None)?)
}

/// The state of a half-precision weight is `f32`: in `bfloat16`, an average with beta 0.999 stalls.
pub(crate) fn initial_state(
    rule: &impl Rule,
    weight: &Tensor,
) -> Result<Vec<(&'static str, Tensor)>> {
    let like = upcast_half(weight)?;
    rule.slots().iter().map(|slot| Ok((slot.name, like.f_full_like(slot.initial)?))).collect()
}
