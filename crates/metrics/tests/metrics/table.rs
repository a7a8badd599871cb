//! Every metric in every form, each under the key that its fixture gives its reference value.

use std::collections::BTreeMap;
use std::path::Path;

use gradkiln_backend::{Kind, Tensor};
use gradkiln_metrics::PredictionKind::{Labels, Logits, Probabilities};
use gradkiln_metrics::*;
use serde::Deserialize;

use crate::PairMetric;

/// The number of examples in each fixture.
pub(crate) const ROWS: i64 = 48;

pub(crate) type Values = BTreeMap<String, f64>;

/// One fixture, with all the metrics that apply to it.
pub(crate) struct Subject {
    pub(crate) name: String,
    pub(crate) metrics: Collection,
    /// Those of the metrics whose state does not grow with the data.
    pub(crate) bounded: Collection,
    /// Each of the metrics alone.
    pub(crate) singles: Vec<Collection>,
    pub(crate) predictions: Tensor,
    pub(crate) targets: Tensor,
    pub(crate) expected: Values,
}

pub(crate) fn subjects() -> Vec<Subject> {
    let mut subjects = vec![regression()];
    for (form, predictions) in
        [("logits", Logits), ("probabilities", Probabilities), ("labels", Labels)]
    {
        let (binary, multilabel) = (Problem::binary(predictions), Problem::multilabel(predictions));
        let multiclass = Problem::multiclass(predictions);
        let tuned = |problem: Problem| problem.threshold(0.3).ignore_index(-1);
        let problems = match predictions {
            Logits => [binary, multilabel, multiclass.ignore_index(-100)],
            Probabilities => [tuned(binary), tuned(multilabel), multiclass.ignore_index(0)],
            _ => [binary, multilabel, multiclass.classes(4)],
        };
        for (task, problem) in ["binary", "multilabel", "multiclass"].into_iter().zip(problems) {
            subjects.push(classification(task, form, problem));
        }
    }
    subjects
}

fn classification(task: &str, form: &str, problem: Problem) -> Subject {
    let mut subject = Subject::read(format!("{task}_{form}"));
    macro_rules! in_each_average {
        ($add:ident, $key:literal, $metric:expr) => {
            if task == "binary" {
                subject.$add($key, $metric);
            } else {
                subject.$add(concat!($key, "_micro"), $metric.average(Average::Micro));
                subject.$add(concat!($key, "_macro"), $metric.average(Average::Macro));
                subject.$add(concat!($key, "_weighted"), $metric.average(Average::Weighted));
                subject.$add(concat!($key, "_each"), $metric.per_class());
            }
        };
    }
    in_each_average!(add, "accuracy", Accuracy::new(problem));
    in_each_average!(add, "precision", Precision::new(problem));
    in_each_average!(add, "recall", Recall::new(problem));
    in_each_average!(add, "f1", F1::new(problem));
    in_each_average!(add, "f2", FBeta::new(problem, 2.0));
    in_each_average!(add, "specificity", Specificity::new(problem));
    in_each_average!(add, "jaccard", Jaccard::new(problem));
    subject.add("confusion_matrix", ConfusionMatrix::new(problem));
    subject.add("matthews", Matthews::new(problem));
    subject.add("cohen_kappa", CohenKappa::new(problem));
    if form == "labels" {
        return subject;
    }
    in_each_average!(add_growing, "auroc", Auroc::new(problem));
    in_each_average!(add_growing, "average_precision", AveragePrecision::new(problem));
    in_each_average!(add, "binned_auroc", Auroc::new(problem).bins(7));
    in_each_average!(add, "binned_average_precision", AveragePrecision::new(problem).bins(7));
    subject.add("calibration_l1", CalibrationError::new(problem));
    subject.add("calibration_l2", CalibrationError::new(problem).norm(Norm::L2));
    subject.add("calibration_max", CalibrationError::new(problem).norm(Norm::Max));
    if task == "multiclass" {
        in_each_average!(add, "top_2", TopKAccuracy::new(problem, 2));
        subject.add("perplexity", Perplexity::new(problem));
        subject.add("bits_per_byte", BitsPerByte::new(problem));
        subject.add("bits_per_token_byte", BitsPerByte::new(problem).token_bytes([1, 3, 2, 4]));
    }
    subject
}

fn regression() -> Subject {
    let mut subject = Subject::read("regression".to_owned());
    subject.add("mse", Mse);
    subject.add("rmse", Rmse);
    subject.add("mae", Mae);
    subject.add("mape", Mape);
    subject.add("r2", R2);
    subject.add("explained_variance", ExplainedVariance);
    subject.add("pearson", Pearson);
    subject.add_growing("spearman", Spearman);
    subject.add("total", OfPredictions(Total));
    subject.add("mean", OfPredictions(Mean));
    subject.add("minimum", OfPredictions(Minimum));
    subject.add("maximum", OfPredictions(Maximum));
    subject.add("weighted_mean", WeightedMean);
    subject
}

impl Subject {
    /// The metrics, after one batch of the examples at `rows`.
    pub(crate) fn after(&self, rows: &[i64]) -> Running<Collection> {
        let mut running = Running::new(self.metrics.clone());
        self.feed(&mut running, rows);
        running
    }

    pub(crate) fn feed(&self, running: &mut Running<Collection>, rows: &[i64]) {
        let select = |tensor: &Tensor| tensor.index_select(0, &Tensor::from_slice(rows));
        running.update((&select(&self.predictions), &select(&self.targets))).unwrap();
    }

    fn read(name: String) -> Self {
        let path =
            Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/{name}.json"));
        let fixture: Fixture = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let expected = fixture.expected.into_iter().map(|(key, it)| (key, it.unwrap_or(f64::NAN)));
        let target_kind = if name == "regression" { Kind::Double } else { Kind::Int64 };
        Self {
            name,
            metrics: Collection::new(),
            bounded: Collection::new(),
            singles: Vec::new(),
            predictions: fixture.predictions.tensor(),
            targets: fixture.targets.tensor().to_kind(target_kind),
            expected: expected.collect(),
        }
    }

    fn add(&mut self, key: &str, metric: impl PairMetric) {
        self.bounded = std::mem::take(&mut self.bounded).with_key(key, metric.clone()).unwrap();
        self.add_growing(key, metric);
    }

    fn add_growing(&mut self, key: &str, metric: impl PairMetric) {
        self.singles.push(Collection::new().with_key(key, metric.clone()).unwrap());
        self.metrics = std::mem::take(&mut self.metrics).with_key(key, metric).unwrap();
    }
}

#[derive(Deserialize)]
struct Fixture {
    predictions: Array,
    targets: Array,
    expected: BTreeMap<String, Option<f64>>,
}

#[derive(Deserialize)]
struct Array {
    shape: Vec<i64>,
    values: Vec<f64>,
}

impl Array {
    fn tensor(&self) -> Tensor {
        Tensor::from_slice(&self.values).reshape(&self.shape)
    }
}

/// Gives an aggregate the first of two tensors.
#[derive(Clone)]
struct OfPredictions<M>(M);

impl<M: for<'a> Metric<Input<'a> = &'a Tensor>> Metric for OfPredictions<M> {
    type Input<'a> = (&'a Tensor, &'a Tensor);
    type State = M::State;
    type Value = M::Value;

    fn observe(&self, (predictions, _): Self::Input<'_>) -> Result<M::State> {
        self.0.observe(predictions)
    }

    fn value(&self, state: &M::State) -> Result<M::Value> {
        self.0.value(state)
    }
}
