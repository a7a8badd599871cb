//! From a model's outputs to labels, probabilities and values.

use super::head::Head;

/// The answers for each target of a model. The numbers of several follow each other.
#[derive(Clone, Debug)]
pub struct Answers {
    heads: Vec<Head>,
}

impl Answers {
    /// `None` for a model that continues a text, and for a head whose keys do not agree.
    pub fn of(head: &Head) -> Option<Self> {
        let heads = if head.heads.is_empty() { vec![head.clone()] } else { head.heads.clone() };
        let is_whole = |head: &Head| match head.target_scaling {
            Some(_) => head.classes.is_empty() && head.outputs == 1 + head.quantiles.len() as i64,
            None => !head.classes.is_empty() && head.outputs == head.classes.len() as i64,
        };
        heads.iter().all(is_whole).then_some(Self { heads })
    }

    /// The number of a model's outputs for one example.
    pub fn width(&self) -> usize {
        self.heads.iter().map(|head| head.outputs as usize).sum()
    }

    /// Each target, with its part of one example's numbers.
    pub fn targets<'a>(&self, mut all: &'a [f64]) -> impl Iterator<Item = (&Head, &'a [f64])> {
        self.heads
            .iter()
            .map_while(move |head| Some((head, all.split_off(..head.outputs as usize)?)))
    }

    /// The numbers of each example, from the model's `outputs` for a batch: logits become probabilities.
    pub fn values(&self, outputs: &[f64]) -> Vec<Vec<f64>> {
        let of_target = |(head, outputs): (&Head, &[f64])| match head.classes.is_empty() {
            true => outputs.to_vec(),
            false => softmax(outputs),
        };
        outputs
            .chunks(self.width())
            .map(|row| self.targets(row).flat_map(of_target).collect())
            .collect()
    }

    /// The predicted class of each target that has classes.
    pub fn labels(&self, values: &[f64]) -> Vec<&str> {
        self.targets(values).filter_map(|(head, values)| head.label(values)).collect()
    }

    /// The headings of [`cells`](Self::cells).
    pub fn columns(&self) -> Vec<String> {
        let of_target = |head: &Head| {
            let suffix = head.suffix();
            let classes = head.classes.iter().map(|class| format!("probability{suffix}_{class}"));
            let quantiles = head.quantiles.iter().map(|level| format!("quantile_{level}{suffix}"));
            Vec::from_iter(
                [format!("prediction{suffix}")].into_iter().chain(classes).chain(quantiles),
            )
        };
        self.heads.iter().flat_map(of_target).collect()
    }

    pub fn cells(&self, values: &[f64]) -> Vec<String> {
        let mut cells = Vec::new();
        for (head, values) in self.targets(values) {
            cells.extend(head.label(values).map(String::from));
            cells.extend(values.iter().map(|&value| head.format(value)));
        }
        cells
    }
}

impl Head {
    /// The likeliest class, if it has classes.
    pub fn label(&self, probabilities: &[f64]) -> Option<&str> {
        self.classes.get(argmax(probabilities)).map(String::as_str)
    }

    /// With the digits of an `f32`, which is all that a network has, unless a target far from zero needs more.
    fn format(&self, value: f64) -> String {
        let narrowed = value as f32;
        let lost =
            self.target_scaling.map_or(0.0, |it| it.apply(narrowed.into()) - it.apply(value));
        if lost.abs() > 1e-5 {
            value.to_string()
        } else if value != 0.0 && value.abs() < 1e-4 {
            format!("{narrowed:e}")
        } else {
            narrowed.to_string()
        }
    }
}

/// The first of the largest.
pub fn argmax(values: &[f64]) -> usize {
    (0..values.len()).min_by(|&a, &b| values[b].total_cmp(&values[a])).unwrap_or(0)
}

/// Rounded to `f32`, as the logits were.
fn softmax(logits: &[f64]) -> Vec<f64> {
    let largest = logits[argmax(logits)];
    let weights = Vec::from_iter(logits.iter().map(|logit| (logit - largest).exp()));
    let sum: f64 = weights.iter().sum();
    weights.iter().map(|weight| f64::from((weight / sum) as f32)).collect()
}
