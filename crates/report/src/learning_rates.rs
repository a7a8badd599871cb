//! The page of a search for a learning rate.

use crate::chart::{BLUE, Chart, Mark, ORANGE, Scale, Series};
use crate::format::significant;
use crate::html::{document, section};

/// The HTML file that plots the `losses` and their `smoothed` values over the learning rates `lrs`.
pub fn learning_rate_page(
    lrs: &[f64],
    [losses, smoothed]: [&[f64]; 2],
    suggestion: Option<f64>,
) -> String {
    // The explosion at the end would flatten all else.
    let (first, least) = (
        smoothed.first().copied().unwrap_or(0.0),
        losses.iter().copied().fold(f64::INFINITY, f64::min),
    );
    let ceiling = first + (first - least).max(first.abs() / 10.0);
    let points = |values: &[f64]| {
        Vec::from_iter(
            lrs.iter()
                .zip(values)
                .map(|(lr, loss)| (*lr, *loss))
                .filter(|point| point.1 <= ceiling),
        )
    };
    let marked = suggestion.and_then(|lr| {
        points(smoothed).into_iter().find(|point| point.0 >= lr).map(|point| (lr, point.1))
    });
    let series = vec![
        Series::new("by step", Mark::Hairline, BLUE, points(losses)),
        Series::new("smoothed", Mark::Line, BLUE, points(smoothed)),
        Series::new("suggestion", Mark::Highlight, ORANGE, marked),
    ];
    let chart =
        Chart { title: "loss", x: ("learning rate", Scale::Log), y: ("", Scale::Linear), series };
    let suggestion =
        suggestion.map_or("none, as the loss never fell".into(), |lr| significant(lr, 2));
    let facts = [("suggestion".into(), suggestion), ("steps".into(), lrs.len().to_string())];
    document(
        "Learning rates",
        &facts,
        &[],
        section("The loss as the learning rate grows", chart.html()),
    )
}
