//! Draws series as inline SVG, in a card with a caption and a legend.

mod axis;
mod series;

use std::error::Error;

use maud::{Markup, PreEscaped, html};
use plotters::prelude::*;

use self::axis::Axis;
pub(crate) use self::axis::Scale;
pub(crate) use self::series::{BLUE, GREY, Mark, ORANGE, Series, subsample};
use crate::format::{count, shorten};
use crate::html::{card, name, remark};

/// About twice the size on the screen, as plotters rounds to whole units.
const SIZE: (u32, u32) = (960, 560);
const FONT_SIZE: u32 = 26;
const CHARACTER_WIDTH: u32 = 17;
/// A curve with no more points than this shows each of them.
const FEW_POINTS: usize = 30;

pub(crate) struct Chart<'a> {
    pub(crate) title: &'a str,
    pub(crate) x: (&'a str, Scale),
    pub(crate) y: (&'a str, Scale),
    /// From back to front.
    pub(crate) series: Vec<Series>,
}

impl Chart<'_> {
    pub(crate) fn html(mut self) -> Markup {
        let non_finite: usize = self.series.iter().map(|series| series.non_finite).sum();
        self.series.retain(|series| !series.points.is_empty());
        let mut legend = Vec::from_iter(self.series.iter().filter_map(Series::legend_entry));
        legend.dedup_by(|a, b| a.0 == b.0);
        let body = html! {
            @if self.series.is_empty() {
                (remark("Nothing to plot."))
            } @else {
                div role="img" aria-label=(self.title) {
                    (self.svg().unwrap_or_else(|error| remark(error.to_string())))
                }
                ul.legend { @for entry in legend { (entry) } }
            }
            @if non_finite > 0 {
                (remark(format!("Left out as NaN or infinite: {}.", count(non_finite))))
            }
        };
        card(name(self.title), body)
    }

    /// Plotters escapes the text that it draws.
    fn svg(&self) -> Result<Markup, Box<dyn Error>> {
        let points = || self.series.iter().flat_map(|series| &series.points);
        let x = Axis::around(points().map(|point| point.0), &self.x.1);
        let y = Axis::around(points().map(|point| point.1), &self.y.1);
        let (x_name, y_name) = (axis_name(self.x.0, &x), axis_name(self.y.0, &y));
        let y_name_width = if y_name.is_empty() { 0 } else { FONT_SIZE + 10 };

        let mut svg = String::new();
        let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        let mut plot = ChartBuilder::on(&area)
            .margin_top(16)
            .margin_right(36)
            .margin_bottom(6)
            .x_label_area_size(3 * FONT_SIZE)
            .y_label_area_size(y.label_length() as u32 * CHARACTER_WIDTH + y_name_width + 16)
            .build_cartesian_2d(x, y)?;
        plot.configure_mesh()
            .bold_line_style(GREY.mix(0.2).stroke_width(2))
            .axis_style(GREY.mix(0.6).stroke_width(2))
            .label_style(("sans-serif", FONT_SIZE))
            .x_desc(x_name)
            .y_desc(y_name)
            .draw()?;
        for Series { mark, color, points, .. } in &self.series {
            let (width, radius) = match mark {
                Mark::Curve if points.len() <= FEW_POINTS => (4, 6),
                Mark::Line | Mark::Hairline if points.len() == 1 => (0, 6),
                Mark::Curve | Mark::Line => (4, 0),
                Mark::Hairline => (2, 0),
                Mark::Dots => (0, 6),
                Mark::Highlight => (0, 10),
            };
            if width > 0 {
                plot.draw_series([PathElement::new(points.clone(), color.stroke_width(width))])?;
            }
            if radius > 0 {
                plot.draw_series(points.iter().map(|at| Circle::new(*at, radius, color.filled())))?;
            }
        }
        area.present()?;
        drop((plot, area));
        Ok(PreEscaped(svg))
    }
}

fn axis_name(name: &str, axis: &Axis) -> String {
    let name = shorten(name, 28);
    if axis.is_log() { format!("{name} (log scale)") } else { name }
}
