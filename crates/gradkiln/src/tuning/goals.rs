//! What a search wants besides its watched value: further objectives, and constraints.

use gradkiln_backend::internal::suggest;
use gradkiln_search::Direction;
use gradkiln_train::Summary;
use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::{Error, Result};

/// The one quantity that is known before training.
pub(super) const PARAMETERS: &str = "parameters";
const SECONDS: &str = "seconds";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Goals {
    pub(super) objectives: Vec<Objective>,
    pub(super) constraints: Vec<Constraint>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Objective {
    pub(super) quantity: String,
    pub(super) maximize: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Constraint {
    pub(super) quantity: String,
    is_upper: bool,
    is_strict: bool,
    bound: f64,
}

impl Goals {
    pub(super) fn parse(objectives: &[String], constraints: &[String]) -> Result<Self> {
        Ok(Self {
            objectives: objectives
                .iter()
                .map(|text| Objective::parse(text))
                .collect::<Result<_>>()?,
            constraints: constraints
                .iter()
                .map(|text| Constraint::parse(text))
                .collect::<Result<_>>()?,
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// `metrics` are the names that the job logs.
    pub(super) fn check(&self, watched: &str, metrics: &[String]) -> Result<()> {
        let known = Vec::from_iter(
            metrics
                .iter()
                .map(|name| format!("val/{name}"))
                .chain([PARAMETERS, SECONDS].map(String::from)),
        );
        let further = Vec::from_iter(self.objectives.iter().map(|it| &*it.quantity));
        for name in further.iter().copied().chain(self.constraints.iter().map(|it| &*it.quantity)) {
            require(
                !name.starts_with("test/"),
                format!("a search that follows `{name}` would spoil the test: use a `val/…` value"),
            )?;
            let advice = suggest(name, known.iter().map(String::as_str));
            require(
                known.iter().any(|it| it == name),
                format!("a trial has no `{name}`; {advice}"),
            )?;
        }
        let repeated = (0..further.len())
            .find(|&at| further[at] == watched || further[..at].contains(&further[at]));
        repeated.map_or(Ok(()), |at| {
            Err(Error::BadInput(format!("`{}` is already an objective", further[at])))
        })
    }
}

impl std::fmt::Display for Goals {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let objectives = self
            .objectives
            .iter()
            .map(|it| format!("{}:{}", if it.maximize { "max" } else { "min" }, it.quantity));
        let all = Vec::from_iter(objectives.chain(self.constraints.iter().map(Constraint::name)));
        out.write_str(&if all.is_empty() { "none".into() } else { all.join(", ") })
    }
}

impl Objective {
    fn parse(text: &str) -> Result<Self> {
        match text
            .split_once(':')
            .map(|(end, quantity)| (end.trim().to_lowercase(), quantity.trim()))
        {
            Some((end, quantity)) if end == "min" || end == "max" => {
                Ok(Self { quantity: quantity.into(), maximize: end == "max" })
            }
            _ => Err(Error::BadInput(format!(
                "`{text}` is no objective, such as `min:parameters` or `max:val/f1`"
            ))),
        }
    }

    pub(super) fn direction(&self) -> Direction {
        if self.maximize { Direction::Maximize } else { Direction::Minimize }
    }
}

impl Constraint {
    fn parse(text: &str) -> Result<Self> {
        let parsed = text.rsplit_once(['<', '>']).and_then(|(quantity, rest)| {
            let bound = rest
                .strip_prefix('=')
                .unwrap_or(rest)
                .trim()
                .replace('_', "")
                .parse()
                .ok()
                .filter(|it: &f64| it.is_finite())?;
            let is_upper = text[quantity.len()..].starts_with('<');
            Some(Self {
                quantity: quantity.trim().into(),
                is_upper,
                is_strict: !rest.starts_with('='),
                bound,
            })
        });
        parsed.ok_or_else(|| {
            Error::BadInput(format!(
                "`{text}` is no constraint, such as 'parameters<=50000' in quotes"
            ))
        })
    }

    pub(super) fn name(&self) -> String {
        format!(
            "{}{}{}{}",
            self.quantity,
            if self.is_upper { '<' } else { '>' },
            if self.is_strict { "" } else { "=" },
            self.bound
        )
    }

    /// Above 0 if `value` breaks it, as an undefined one does.
    pub(super) fn excess(&self, value: f64) -> f64 {
        match if self.is_upper { value - self.bound } else { self.bound - value } {
            0.0 if self.is_strict => f64::EPSILON,
            excess if excess.is_nan() => f64::INFINITY,
            excess => excess,
        }
    }
}

pub(super) fn measure(quantity: &str, summary: &Summary) -> Result<f64> {
    Ok(match quantity {
        PARAMETERS => summary.parameters as f64,
        SECONDS => summary.seconds,
        name => summary.value(name)?,
    })
}
