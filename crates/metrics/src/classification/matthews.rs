use super::agreement::{Agreement, agreement_metric};

agreement_metric! {
    /// The Matthews correlation coefficient of labels and predictions.
    ///
    /// It is 0 when either of them is always one class. A multi-label problem is pooled into one
    /// binary problem.
    Matthews, "matthews", score
}

fn score(agreement: Agreement) -> f64 {
    let spread = (agreement.label_spread * agreement.prediction_spread).sqrt();
    if spread == 0.0 { 0.0 } else { agreement.beyond_chance / spread }
}
