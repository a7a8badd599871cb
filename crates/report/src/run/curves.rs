//! How the metrics and the learning rate moved during a run.

use std::collections::BTreeSet;

use maud::Markup;

use super::Line;
use crate::chart::{BLUE, Chart, Mark, ORANGE, Scale, Series};
use crate::html::{grid, remark};

pub(super) fn charts(lines: &[Line]) -> Markup {
    if lines.is_empty() {
        return remark("The run has logged nothing.");
    }
    let names = lines.iter().flat_map(|line| line.values.keys());
    let metrics: BTreeSet<&str> = names
        .filter_map(|name| name.strip_prefix("train/").or_else(|| name.strip_prefix("val/")))
        .collect();
    let mut metrics = Vec::from_iter(metrics);
    metrics.sort_by_key(|metric| *metric != "loss");

    // Steps order both kinds of line, but readers think in epochs, so the axis names both.
    let steps = match lines.iter().map(|line| line.epoch).max() {
        Some(last @ 2..) => format!("step, over {last} epochs"),
        _ => "step".into(),
    };
    let curves = metrics.iter().map(|metric| metric_chart(lines, metric, &steps));
    grid(curves.chain([learning_rate_chart(lines, &steps)]))
}

fn metric_chart(lines: &[Line], metric: &str, steps: &str) -> Markup {
    let points = |split: &str, keep: fn(&Line) -> bool| -> Vec<(f64, f64)> {
        let name = format!("{split}/{metric}");
        let kept = lines.iter().filter(|line| keep(line));
        kept.filter_map(|line| Some((line.step as f64, *line.values.get(&name)?))).collect()
    };
    let series = vec![
        Series::new("train, by step", Mark::Hairline, BLUE, points("train", |line| !line.is_epoch)),
        Series::new("train, by epoch", Mark::Curve, BLUE, points("train", |line| line.is_epoch)),
        Series::new("val", Mark::Curve, ORANGE, points("val", |_| true)),
    ];
    Chart { title: metric, x: (steps, Scale::Integer), y: (metric, Scale::Auto), series }.html()
}

fn learning_rate_chart(lines: &[Line], steps: &str) -> Markup {
    let rates = lines.iter().map(|line| (line.step as f64, line.lr));
    let series = vec![Series::new("", Mark::Curve, BLUE, rates)];
    Chart { title: "learning rate", x: (steps, Scale::Integer), y: ("lr", Scale::Linear), series }
        .html()
}
