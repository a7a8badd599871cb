//! Which classes are taken for which: a matrix, or a list when that would be too large to read.

use std::cmp::Reverse;

use super::classes::{Counts, class_name, tallies};
use super::figures::{count, percent};
use super::html::{card, remark, table};

const LARGEST_MATRIX: usize = 26;
const MOST_PAIRS: usize = 25;

pub(crate) fn html(classes: &[String], counts: &Counts) -> String {
    if counts.is_empty() {
        remark("The split has no examples.")
    } else if classes.len() <= LARGEST_MATRIX {
        card("Confusion matrix", &matrix(classes, counts))
    } else {
        card("Most confused pairs", &pairs(classes, counts))
    }
}

fn matrix(classes: &[String], counts: &Counts) -> String {
    let all = || 0..classes.len();
    let has_long_names = classes.iter().any(|class| class.chars().count() > 3);
    let turn = if has_long_names { " class=\"turned\"" } else { "" };
    let mut rows = format!("<tr{turn}><td></td>");
    for class in all() {
        rows += &format!("<th scope=\"col\">{}</th>", class_name(classes, class));
    }
    rows += "</tr>\n";
    for truth in all() {
        let row = Vec::from_iter(all().map(|to| counts.get(&(truth, to)).copied().unwrap_or(0)));
        let total = row.iter().sum();
        let cells: String = all().map(|to| cell(row[to], total, to == truth)).collect();
        rows += &format!("<tr><th scope=\"row\">{}</th>{cells}</tr>\n", class_name(classes, truth));
    }
    format!("<div class=\"scroll\"><table class=\"matrix\">\n{rows}</table></div>\n")
        + &remark("Rows are the true classes, and columns the predicted ones.")
}

fn cell(examples: u64, row_total: u64, is_hit: bool) -> String {
    if examples == 0 {
        return "<td class=\"none\">0</td>".into();
    }
    let share = examples as f64 / row_total as f64;
    let class = if is_hit { "hit" } else { "miss" };
    // The root keeps rare mistakes visible beside a full diagonal.
    let (shade, share, examples) = (share.sqrt(), percent(share), count(examples));
    format!("<td class=\"{class}\" style=\"--shade:{shade:.2}\" title=\"{share}\">{examples}</td>")
}

fn pairs(classes: &[String], counts: &Counts) -> String {
    let mut confused: Vec<_> =
        counts.iter().filter(|&((truth, to), &examples)| truth != to && examples > 0).collect();
    if confused.is_empty() {
        return remark("No class was taken for another.");
    }
    confused.sort_by_key(|(_, examples)| Reverse(**examples));
    let tallies = tallies(counts);
    let rows = confused.into_iter().take(MOST_PAIRS).map(|(&(truth, predicted), &examples)| {
        let share = percent(examples as f64 / tallies[&truth].examples as f64);
        [class_name(classes, truth), class_name(classes, predicted), count(examples), share]
    });
    table(&["true", "predicted", "examples", "of the class"], 2, rows)
}
