//! Metrics against `fixtures/make_further.py`, each from two batches of which one went through a saved state.

use std::collections::BTreeMap;

use gradkiln_backend::Tensor;
use gradkiln_metrics::*;

struct Recorded(BTreeMap<String, Vec<f64>>);

impl Recorded {
    fn open() -> Self {
        Self(serde_json::from_str(include_str!("../fixtures/further.json")).unwrap())
    }

    /// The tensors of these names, where `NAME.0` is a first column.
    fn tensors(&self, names: &str) -> Vec<Tensor> {
        let tensor = |name: &str| {
            let all = Tensor::from_slice(&self.0[name.trim_end_matches(".0")]).view([60, -1]);
            if name.ends_with(".0") { all.select(1, 0) } else { all.squeeze_dim(1) }
        };
        names.split(' ').map(tensor).collect()
    }

    fn values<M: Metric>(
        &self,
        metric: M,
        names: &str,
        input: fn(&[Tensor]) -> M::Input<'_>,
    ) -> Vec<f64> {
        let part = |start, length| {
            Vec::from_iter(self.tensors(names).iter().map(|it| it.narrow(0, start, length)))
        };
        let (mut first, mut all) = (Running::new(metric.clone()), Running::new(metric));
        first.update(input(&part(0, 23))).unwrap();
        all.load_state(&first.state().unwrap()).unwrap();
        all.update(input(&part(23, 37))).unwrap();
        all.compute().unwrap().entries("").into_iter().map(|(_, value)| value).collect()
    }

    #[track_caller]
    fn assert_is(&self, name: &str, found: &[f64]) {
        let expected = &self.0[name];
        let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 2e-6);
        assert!(is_close && found.len() == expected.len(), "{name}: {found:?} is not {expected:?}");
    }

    #[track_caller]
    fn two<M: for<'a> Metric<Input<'a> = (&'a Tensor, &'a Tensor)>>(
        &self,
        name: &str,
        metric: M,
        names: &str,
    ) {
        self.assert_is(name, &self.values(metric, names, |it| (&it[0], &it[1])));
    }

    #[track_caller]
    fn three<M: for<'a> Metric<Input<'a> = (&'a Tensor, &'a Tensor, &'a Tensor)>>(
        &self,
        name: &str,
        metric: M,
        names: &str,
    ) {
        self.assert_is(name, &self.values(metric, names, |it| (&it[0], &it[1], &it[2])));
    }
}

const CLASSES: &str = "probabilities labels";
const TAGS: &str = "scores tags";

fn problems() -> [Problem; 3] {
    [Problem::binary, Problem::multiclass, Problem::multilabel]
        .map(|of| of(PredictionKind::Probabilities))
}

#[test]
fn classification_equals_torchmetrics() {
    let (all, [binary, classes, tags]) = (Recorded::open(), problems());
    all.two("hamming", HammingDistance::new(tags), TAGS);
    all.two("npv", NegativePredictiveValue::new(classes), CLASSES);
    all.two("stat scores", StatScores::new(classes), CLASSES);
    all.two("exact match", ExactMatch::new(tags), TAGS);
    all.two("hinge", HingeLoss::new(classes), CLASSES);
    all.two("binary hinge", HingeLoss::new(binary), "scores.0 tags.0");
    all.two("coverage", CoverageError::new(tags), TAGS);
    all.two("ranking ap", RankingAveragePrecision::new(tags), TAGS);
    all.two("ranking loss", RankingLoss::new(tags), TAGS);
    all.two("linear kappa", WeightedKappa::new(classes, 1.0), CLASSES);
    all.two("quadratic kappa", WeightedKappa::new(classes, 2.0), CLASSES);
    all.two("eer", Eer::new(tags).per_class(), TAGS);
    all.two("log auc", LogAuc::new(tags).per_class(), TAGS);
    all.two("precision at", PrecisionAtRecall::new(classes, 0.71).per_class(), CLASSES);
    all.two("recall at", RecallAtPrecision::new(classes, 0.71).per_class(), CLASSES);
    all.two("sensitivity at", SensitivityAtSpecificity::new(tags, 0.71).per_class(), TAGS);
    all.two("specificity at", SpecificityAtSensitivity::new(tags, 0.71).per_class(), TAGS);
    all.assert_is(
        "curves",
        &all.values(Curves::new(binary), "scores.0 tags.0", |it| (&it[0], &it[1]))[4..],
    );
    all.three("group rates", GroupRates::new(binary, 4), "scores.0 tags.0 labels");
    all.three("fairness", Fairness::new(binary, 4), "scores.0 tags.0 labels");
}

#[test]
fn regression_equals_torchmetrics() {
    let (all, both, one) = (Recorded::open(), "values targets", "values.0 targets.0");
    all.two("msle", Msle, both);
    all.two("smape", Smape, both);
    all.two("wmape", Wmape, both);
    all.two("log cosh", LogCosh, one);
    all.two("minkowski", Minkowski::new(3.0), both);
    all.two("csi", CriticalSuccessIndex::new(2.0), both);
    all.two("cosine", CosineSimilarity, both);
    all.two("kl", KlDivergence, both);
    all.two("js", JensenShannon, both);
    all.two("crps", Crps, "values targets.0");
    all.two("concordance", Concordance, one);
    all.two("kendall", Kendall, one);
    all.two("rse", MeanOverOutputs(Rse), both);
    all.two("r2 of each", PerOutput(R2), both);
    for power in [-1.0, 0.0, 1.0, 1.5, 2.0, 3.0] {
        all.two(&format!("tweedie {power}"), TweedieDeviance(power), one);
    }
    for by in [Normalization::Mean, Normalization::Range, Normalization::Std, Normalization::L2] {
        all.two(&format!("nrmse {by:?}").to_lowercase(), Nrmse::new(by), one);
    }
}

#[test]
fn retrieval_equals_torchmetrics() {
    let (all, found) = (Recorded::open(), "scores.0 tags.0 queries");
    all.three("Precision", RetrievalPrecision::default().top_k(3), found);
    all.three("Recall", RetrievalRecall::default().top_k(3), found);
    all.three("HitRate", RetrievalHitRate::default().top_k(3), found);
    all.three("MRR", RetrievalMrr::default().top_k(3), found);
    all.three("MAP", RetrievalMap::default().top_k(3), found);
    all.three("AUROC", RetrievalAuroc::default().top_k(3), found);
    all.three("skipping", RetrievalMap::default().empty_queries(EmptyQuery::Skip), found);
    all.three(
        "fall-out",
        RetrievalFallOut::default().top_k(2).empty_queries(EmptyQuery::One),
        found,
    );
    all.three("r-precision", RetrievalRPrecision::default(), found);
    all.three("ndcg", RetrievalNdcg::default().top_k(3), "values.0 labels queries");
    all.three("retrieval curve", RetrievalCurve::new(5), found);
    all.three("retrieval recall at", RetrievalRecallAtPrecision::new(0.55, 5), found);
    all.two("recall at 2", RecallAtK::new(2), CLASSES);
}

#[test]
fn weights_count_as_in_scikit_learn() {
    let (all, [_, classes, tags]) = (Recorded::open(), problems());
    let [of_classes, of_tags, one] =
        [CLASSES, TAGS, "values.0 targets.0"].map(|it| format!("{it} weights"));
    all.three("weighted accuracy", Weighted(Accuracy::new(classes)), &of_classes);
    all.three("weighted f1", Weighted(F1::new(tags).per_class()), &of_tags);
    all.three("weighted matthews", Weighted(Matthews::new(classes)), &of_classes);
    all.three("weighted auroc", Weighted(Auroc::new(classes)), &of_classes);
    all.three("weighted ap", Weighted(AveragePrecision::new(tags)), &of_tags);
    all.three("weighted rmse", Weighted(Rmse), "values targets weights");
    all.three("weighted mae", Weighted(Mae), &one);
    all.three("weighted mape", Weighted(Mape), &one);
    all.three("weighted msle", Weighted(Msle), &one);
    all.three("weighted r2", Weighted(R2), &one);
    all.three("weighted variance", Weighted(ExplainedVariance), &one);
    all.three("weighted pearson", Weighted(Pearson), &one);
}

#[test]
fn a_collapsed_model_earns_nothing_and_bad_weights_and_shapes_are_refused() {
    let (same, labels) = (Tensor::from_slice(&[0.5; 4]), Tensor::from_slice(&[1, 1, 0, 0]));
    assert_eq!(
        Running::new(RecallAtK::new(1)).forward((&same.unsqueeze(1), &labels)).unwrap(),
        0.0
    );
    let mut hits = Running::new(RetrievalHitRate::default().top_k(2));
    assert_eq!(hits.forward((&same, &labels, &labels.zeros_like())).unwrap(), 0.0);
    assert!(hits.forward((&(&same * f64::NAN), &labels, &labels)).unwrap().is_nan());

    for (weights, part) in [
        (&same - 1.0, "a weight is -0.5"),
        (same.narrow(0, 0, 3), "one for each example"),
        (&same * f64::NAN, "not finite"),
    ] {
        let message = Running::new(Weighted(Mae))
            .forward((&same, &labels, &weights))
            .unwrap_err()
            .to_string();
        assert!(message.contains(part), "{message}");
    }
    assert!(Running::new(Msle).forward((&same.unsqueeze(1), &labels)).is_err());
    assert!(Running::new(Crps).forward((&same.view([2, 2]), &labels)).is_err());
}
