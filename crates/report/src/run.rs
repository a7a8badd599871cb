//! The sections of a run's page.

use super::axis::Scale;
use super::chart::Chart;
use super::figures::number;
use super::html::{definitions, escape, grid, name, section};
use super::series::{BLUE, GREY, Mark, Series};
use super::{RunPage, Scores, classes, confusion, curves, mistakes};

pub(crate) fn sections(run: &RunPage) -> String {
    let metrics = run.metrics.iter().map(|(metric, value)| (name(metric), number(*value)));
    [
        section("Final metrics", &definitions("tiles", metrics)),
        section("Training", &curves::html(&run.lines)),
        run.scores.as_ref().map(predictions).unwrap_or_default(),
        section("Recipe", &recipe(&run.recipe)),
    ]
    .concat()
}

fn predictions(scores: &Scores) -> String {
    let heading = |split| format!("Predictions on the {} split", name(split));
    match scores {
        Scores::Classes { split, classes, counts, mistakes } => {
            let cards = confusion::html(classes, counts) + &classes::html(classes, counts);
            section(&heading(split), &grid(&cards))
                + &section("Worst mistakes", &mistakes::html(classes, mistakes))
        }
        Scores::Values { split, target, pairs } => {
            section(&heading(split), &grid(&predicted_against_true(target, pairs)))
        }
    }
}

fn predicted_against_true(target: &str, pairs: &[[f64; 2]]) -> String {
    // Spanning truths and predictions alike gives both axes the same range.
    let values = || pairs.iter().flatten().copied().filter(|value| value.is_finite());
    let ends = [values().reduce(f64::min), values().reduce(f64::max)];
    let series = vec![
        Series::new("perfect", Mark::Line, GREY, ends.into_iter().flatten().map(|end| (end, end))),
        Series::new("examples", Mark::Dots, BLUE, pairs.iter().map(|&pair| pair.into())),
    ];
    Chart { title: target, x: ("true", Scale::Linear), y: ("predicted", Scale::Linear), series }
        .html()
}

fn recipe(toml: &str) -> String {
    if toml.is_empty() {
        return String::new();
    }
    format!("<pre class=\"card\">{}</pre>\n", escape(toml))
}
