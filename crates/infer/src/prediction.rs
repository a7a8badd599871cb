//! What a model says of one example.

use gradkiln_inputs::card::{Answers, Head};
use serde::{Serialize, Serializer};

/// An answer for each of the model's targets. The methods are for the first, which is mostly the only one.
///
/// One answer is serialised as itself, and several as a list.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// In the order of `--target`.
    pub answers: Vec<Answer>,
}

/// A class or a number.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Answer {
    /// The column's name, if the model has several targets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// The likeliest class, as the training data spells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// Each class with its probability.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "as_map")]
    pub probabilities: Vec<(String, f64)>,
    /// A regression's value, in the target's units.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    /// Each level of `--quantiles` with its value.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "as_map")]
    pub quantiles: Vec<(f64, f64)>,
}

fn as_map<S: Serializer>(pairs: &[(impl ToString, f64)], out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(pairs.iter().map(|(key, value)| (key.to_string(), value)))
}

impl Serialize for Prediction {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if let [only] = &self.answers[..] {
            only.serialize(out)
        } else {
            self.answers.serialize(out)
        }
    }
}

impl Prediction {
    pub(crate) fn new(answers: &Answers, values: &[f64]) -> Self {
        let answer = |(head, values): (&Head, &[f64])| Answer {
            target: head.target.clone(),
            label: head.label(values).map(String::from),
            probabilities: head.classes.iter().cloned().zip(values.iter().copied()).collect(),
            value: head.classes.is_empty().then_some(values[0]),
            quantiles: head.quantiles.iter().copied().zip(values[1..].iter().copied()).collect(),
        };
        Self { answers: answers.targets(values).map(answer).collect() }
    }

    /// The likeliest class. A regression has none.
    pub fn label(&self) -> Option<&str> {
        self.answers.first()?.label.as_deref()
    }

    /// That of a class, if the model has it.
    pub fn probability(&self, class: &str) -> Option<f64> {
        self.answers.first()?.probabilities.iter().find(|it| it.0 == class).map(|it| it.1)
    }

    /// A regression's value.
    pub fn value(&self) -> Option<f64> {
        self.answers.first()?.value
    }

    /// The quantile of this level, if the model was trained for it.
    pub fn quantile(&self, level: f64) -> Option<f64> {
        self.answers.first()?.quantiles.iter().find(|it| it.0 == level).map(|it| it.1)
    }
}
