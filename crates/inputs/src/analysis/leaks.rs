//! Target leakage: an input column that gives the target away.

use std::collections::HashMap;

use crate::numeric::correlation;

/// Whether a column has about as many values as there are classes, and each tells its class.
pub(super) fn renames_classes(pairs: &[(f64, f64)]) -> bool {
    let mut counts = HashMap::<_, usize>::new();
    for (value, class) in pairs {
        *counts.entry((value.to_bits(), class.to_bits())).or_default() += 1;
    }
    let (mut by_value, mut by_class) = (HashMap::<_, usize>::new(), HashMap::<_, usize>::new());
    for (&(value, class), &count) in &counts {
        by_value.entry(value).and_modify(|max| *max = count.max(*max)).or_insert(count);
        *by_class.entry(class).or_default() += count;
    }
    let errors = pairs.len() - by_value.values().sum::<usize>();
    let errors_without = pairs.len() - by_class.values().max().unwrap_or(&0);
    by_value.len() <= (2 * by_class.len()).min(pairs.len() / 4) && errors * 20 < errors_without
}

/// Whether a column is the target in other units.
pub(super) fn is_collinear(pairs: &[(f64, f64)]) -> bool {
    correlation(pairs).abs() > 0.99999
}

/// The warning for an input that gives the target away.
pub(crate) fn leak_warning(input: &str, target: &str) -> String {
    format!(
        "warning: {input} copies the target {target}, so the scores will be too good unless it is known in advance: leave it out"
    )
}
