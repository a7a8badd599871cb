use super::average::Tally;
use super::faults::Health;
use super::outcomes::{OutcomeCounter, OutcomeState, Outcomes};
use crate::Result;

/// How far labels and decisions agree beyond chance.
///
/// Each field is a probability times the squared number of decisions. They are worked out in
/// integers, since each is a difference of large and nearly equal numbers.
pub(super) struct Agreement {
    /// That the two agree, less the chance of it were they independent.
    pub(super) beyond_chance: f64,
    /// That the two would differ were they independent.
    pub(super) chance_disagreement: f64,
    /// That two labels drawn at random differ.
    pub(super) label_spread: f64,
    /// That two decisions drawn at random differ.
    pub(super) decision_spread: f64,
}

impl Agreement {
    /// `None` if the model diverged. A multi-label problem is pooled into one binary problem.
    pub(super) fn of(counter: &OutcomeCounter, state: &OutcomeState) -> Result<Option<Self>> {
        let (mut classes, health) = counter.outcomes(state)?;
        if health == Health::Diverged {
            return Ok(None);
        }
        if !counter.problem.is_multiclass() {
            let positive = Outcomes::pooled(classes);
            let negative = Outcomes {
                true_negatives: positive.true_positives,
                false_positives: positive.false_negatives,
                false_negatives: positive.false_positives,
                true_positives: positive.true_negatives,
            };
            classes = vec![negative, positive];
        }
        let dot = |a: fn(&Outcomes) -> i64, b: fn(&Outcomes) -> i64| -> i128 {
            classes.iter().map(|class| i128::from(a(class)) * i128::from(b(class))).sum()
        };
        let pairs = dot(Outcomes::actual, Outcomes::total);
        let agreeing = dot(|class| class.true_positives, Outcomes::total);
        let by_chance = dot(Outcomes::actual, Outcomes::predicted);
        Ok(Some(Self {
            beyond_chance: (agreeing - by_chance) as f64,
            chance_disagreement: (pairs - by_chance) as f64,
            label_spread: (pairs - dot(Outcomes::actual, Outcomes::actual)) as f64,
            decision_spread: (pairs - dot(Outcomes::predicted, Outcomes::predicted)) as f64,
        }))
    }
}
