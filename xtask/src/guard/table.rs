//! The comparison as Markdown.

use super::comparison::{Comparison, Verdict};

/// The largest slowdown comes first.
pub(super) fn markdown(
    commit: &str,
    comparisons: &[Comparison],
    added: &[String],
    removed: &[String],
) -> String {
    let mut sorted: Vec<&Comparison> = comparisons.iter().collect();
    sorted.sort_by(|a, b| b.change().value.total_cmp(&a.change().value));
    let mut lines = vec![
        format!("| benchmark | {commit} | working tree | change | standard error | pairs | |"),
        "|---|--:|--:|--:|--:|--:|---|".into(),
    ];
    lines.extend(sorted.into_iter().map(row));
    for (names, note) in [(added, "new"), (removed, "removed")] {
        lines.extend(names.iter().map(|name| format!("| {} | | | | | | {note} |", code(name))));
    }
    lines.join("\n")
}

fn row(comparison: &Comparison) -> String {
    let [old, new] = comparison.times().map(duration);
    let change = comparison.change();
    let note = match comparison.verdict() {
        Some(Verdict::Slower) => "**slower**",
        Some(Verdict::TooNoisy) => "too noisy to tell",
        Some(Verdict::Passed) | None => "",
    };
    format!(
        "| {} | {old} | {new} | {:+.1}% | {:.1}% | {} | {note} |",
        code(&comparison.name),
        100.0 * change.value.exp_m1(),
        100.0 * change.standard_error,
        comparison.pairs(),
    )
}

fn code(name: &str) -> String {
    format!("`{}`", name.replace('|', r"\|"))
}

fn duration(nanoseconds: f64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    let (size, unit) = units.into_iter().find(|unit| nanoseconds >= unit.0).unwrap_or((1.0, "ns"));
    format!("{:.2} {unit}", nanoseconds / size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slowdowns_come_first_and_benchmarks_of_one_side_last() {
        let comparisons =
            [Comparison::of_ratios("a|b", 1500.0, &[0.5]), Comparison::of_ratios("c", 2e6, &[1.5])];
        let table = markdown("abc123", &comparisons, &["d".into()], &["e".into()]);
        assert_eq!(
            table.lines().skip(2).collect::<Vec<_>>(),
            [
                "| `c` | 2.00 ms | 3.00 ms | +50.0% | 0.0% | 16 | **slower** |",
                r"| `a\|b` | 1.50 µs | 750.00 ns | -50.0% | 0.0% | 2 |  |",
                "| `d` | | | | | | new |",
                "| `e` | | | | | | removed |",
            ]
        );
    }
}
