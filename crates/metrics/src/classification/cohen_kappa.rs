use super::agreement::{Agreement, agreement_metric};

agreement_metric! {
    /// Cohen's kappa, unweighted: the agreement of labels and predictions beyond chance.
    ///
    /// It is NaN when both are always the same class. A multi-label problem is pooled into one
    /// binary problem.
    CohenKappa, "cohen_kappa", score
}

fn score(agreement: Agreement) -> f64 {
    agreement.beyond_chance / agreement.chance_disagreement
}
