//! Points that are drawn alike, and how many of them are worth drawing.

use maud::{Markup, html};
use plotters::style::{Color, RGBAColor};

// Told apart also by readers who confuse red and green, on a light and on a dark page.
pub(crate) const BLUE: RGBAColor = RGBAColor(47, 125, 214, 1.0);
pub(crate) const ORANGE: RGBAColor = RGBAColor(232, 113, 26, 1.0);
pub(crate) const GREY: RGBAColor = RGBAColor(135, 143, 156, 1.0);

const LINE_BUCKETS: usize = 400;
const MAX_DOTS: usize = 2_000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mark {
    /// A line through measurements, which it shows if they are few.
    Curve,
    Line,
    /// A line that should not draw the eye.
    Hairline,
    Dots,
    /// Large dots that should.
    Highlight,
}

pub(crate) struct Series {
    /// Its entry in the legend; series may share one, or have an empty one.
    pub(crate) label: &'static str,
    pub(crate) mark: Mark,
    pub(crate) color: RGBAColor,
    /// Finite, and few enough to draw.
    pub(crate) points: Vec<(f64, f64)>,
    /// How many points were dropped as NaN or infinite.
    pub(crate) non_finite: usize,
}

impl Series {
    pub(crate) fn new(
        label: &'static str,
        mark: Mark,
        color: RGBAColor,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        let (points, dropped): (Vec<_>, Vec<_>) =
            points.into_iter().partition(|(x, y)| x.is_finite() && y.is_finite());
        let (points, opacity) = match mark {
            Mark::Curve | Mark::Line => (downsample(points), 1.0),
            Mark::Hairline => (downsample(points), 0.45),
            Mark::Dots => (subsample(&points, MAX_DOTS).copied().collect(), 0.6),
            Mark::Highlight => (points, 1.0),
        };
        Self { label, mark, color: color.mix(opacity), points, non_finite: dropped.len() }
    }

    pub(super) fn legend_entry(&self) -> Option<Markup> {
        let RGBAColor(red, green, blue, opacity) = self.color;
        let shape = if matches!(self.mark, Mark::Dots | Mark::Highlight) { "dot" } else { "line" };
        let style = format!("background:rgba({red},{green},{blue},{opacity})");
        (!self.label.is_empty())
            .then(|| html! { li { i class=(shape) style=(style) {} (self.label) } })
    }
}

/// At most `max` of the items, evenly spaced.
pub(crate) fn subsample<T>(items: &[T], max: usize) -> impl Iterator<Item = &T> {
    items.iter().step_by(items.len().div_ceil(max).max(1))
}

/// Downsamples a long line to its ends and the extremes of each bucket, so that no spike is lost.
fn downsample(points: Vec<(f64, f64)>) -> Vec<(f64, f64)> {
    if points.len() <= 2 * LINE_BUCKETS {
        return points;
    }
    let indices: Vec<usize> = (0..points.len()).collect();
    let by_height = |a: &&usize, b: &&usize| points[**a].1.total_cmp(&points[**b].1);
    let mut kept = vec![0, points.len() - 1];
    for bucket in indices.chunks(points.len().div_ceil(LINE_BUCKETS)) {
        kept.extend(bucket.iter().min_by(by_height));
        kept.extend(bucket.iter().max_by(by_height));
    }
    kept.sort_unstable();
    kept.dedup();
    kept.into_iter().map(|index| points[index]).collect()
}
