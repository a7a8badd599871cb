use crate::matrix::Matrix;
use crate::{Error, Max, Packed, PredictionKind, Problem, Result, Statistic};

/// What a record of bad values holds when there was none.
const NONE: f64 = f64::NEG_INFINITY;

/// Bad values among a classifier's inputs.
///
/// Looking at values would wait for a GPU, so they travel in the state until a value is asked for.
#[derive(Clone, Debug)]
pub struct Faults {
    label: Max,
    prediction: Max,
    /// The number of values that a label may take.
    choices: Max,
}

/// Whether the predictions can be scored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Health {
    Sound,
    /// Some were NaN. That is the model's fault rather than the caller's, so it is not an error.
    Diverged,
}

impl Faults {
    pub(crate) fn new(label: Max, prediction: Max, choices: usize) -> Self {
        Self { label, prediction, choices: Max(Matrix::scalar(choices as f64)) }
    }

    /// The largest of the `found` values that is `kept` but is not its `valid` counterpart.
    pub(crate) fn worst(found: &Matrix, valid: &Matrix, kept: &Matrix) -> Result<Max> {
        let is_bad = found.differs_from(valid)?.times(kept)?;
        // The floor keeps a bad −∞ apart from `NONE`.
        Max::of_matrix(&found.at_least(f64::MIN)?.where_or(&is_bad, NONE)?)
    }

    pub(crate) fn check(&self, problem: &Problem) -> Result<Health> {
        let (label, prediction) = (self.label.get()?, self.prediction.get()?);
        let (what, found) = match problem.predictions {
            _ if label != NONE => ("label", label),
            _ if prediction == NONE => return Ok(Health::Sound),
            _ if prediction.is_nan() => return Ok(Health::Diverged),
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

impl Statistic for Faults {
    fn pack(self) -> Packed {
        [self.label, self.prediction, self.choices].pack()
    }

    fn unpack(packed: Packed) -> Result<Self> {
        let [label, prediction, choices] = Statistic::unpack(packed)?;
        Ok(Self { label, prediction, choices })
    }
}
