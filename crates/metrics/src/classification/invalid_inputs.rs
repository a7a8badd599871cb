use gradkiln_backend::ndarray::Zip;

use crate::numbers::{Numbers, Operands, maximum};
use crate::{Error, Max, Packed, PredictionKind, Problem, Result, Statistic};

/// What a record of bad values holds when there was none.
const NONE: f64 = f64::NEG_INFINITY;

/// Bad values among a classifier's inputs.
///
/// Reading them would synchronize with a GPU, so they stay in the state until `value`.
#[derive(Clone, Debug)]
pub struct InvalidInputs {
    label: Max,
    prediction: Max,
    /// The number of values that a label may take.
    choices: Max,
}

/// Whether the predictions can be scored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Predictions {
    Valid,
    /// The model has diverged. That is no mistake of the caller's, so it is not an error.
    HaveNan,
}

impl InvalidInputs {
    pub(crate) fn new(label: Max, prediction: Max, choices: usize) -> Self {
        Self { label, prediction, choices: Max(Numbers::scalar(choices as f64)) }
    }

    pub(crate) fn check(&self, problem: &Problem) -> Result<Predictions> {
        let (label, prediction) = (self.label.get()?, self.prediction.get()?);
        let (what, found) = match problem.predictions {
            _ if label != NONE => ("label", label),
            _ if prediction == NONE => return Ok(Predictions::Valid),
            _ if prediction.is_nan() => return Ok(Predictions::HaveNan),
            PredictionKind::Labels => ("predicted label", prediction),
            _ => ("probability", prediction),
        };
        let found = if found == f64::MIN { f64::NEG_INFINITY } else { found };
        let rule = match what {
            "probability" => "from 0 to 1: are the predictions logits?".to_owned(),
            _ => format!("a whole number from 0 to {}", self.choices.get()? - 1.0),
        };
        Err(Error::BadInput(format!("a {what} is {found}, but must be {rule}")))
    }
}

/// The largest of the `found` values that differs from its `valid` counterpart and is not masked.
///
/// A `mask` of one column applies to whole rows.
pub(super) fn largest_invalid(found: &Numbers, valid: &Numbers, mask: &Numbers) -> Result<Max> {
    // Clamping to `f64::MIN` keeps a bad −∞ apart from `NONE`.
    Ok(Max(match Operands::of([found, valid, mask])? {
        Operands::Arrays([found, valid, mask]) => {
            let mut largest = NONE;
            Zip::from(found).and(valid).and_broadcast(mask).for_each(|&found, &valid, &mask| {
                if found != valid && mask != 0.0 {
                    largest = maximum(largest, maximum(found, f64::MIN));
                }
            });
            Numbers::scalar(largest)
        }
        Operands::Tensors([found, valid, mask]) => {
            let is_fine = found.f_eq_tensor(&valid)?.f_logical_or(&mask.f_logical_not()?)?;
            let invalid = found.f_clamp_min(f64::MIN)?.f_masked_fill(&is_fine, NONE)?;
            Numbers::Tensor(invalid.f_amax([0, 1], true)?)
        }
    }))
}

impl Statistic for InvalidInputs {
    fn pack(self) -> Packed {
        [self.label, self.prediction, self.choices].pack()
    }

    fn unpack(packed: Packed) -> Result<Self> {
        let [label, prediction, choices] = Statistic::unpack(packed)?;
        Ok(Self { label, prediction, choices })
    }
}
