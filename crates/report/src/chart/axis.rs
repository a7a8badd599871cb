//! An axis that fits any data. Those of plotters need a range that is neither empty nor huge.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

use crate::format::{shorten, significant};

/// Keeps the difference of any two positions finite.
const MAX_POSITION: f64 = 1e300;
const MAX_TICKS: f64 = 6.0;
const MAX_CHOICES: usize = 14;

#[derive(Clone, PartialEq)]
pub(crate) enum Scale {
    Linear,
    /// Linear, with ticks at whole numbers only.
    Integer,
    /// Logarithmic, if all values are positive and they differ enough for it to show.
    Log,
    /// Logarithmic only if the values span an order of magnitude, as those of a loss often do.
    Auto,
    /// The values are indices into these names.
    Choices(Vec<String>),
}

/// Its ends are positions: the values themselves, or their logarithms.
#[derive(Clone)]
pub(crate) struct Axis {
    scale: Scale,
    low: f64,
    high: f64,
}

impl Axis {
    /// Spans the `values`, which are finite and at least one, with a margin.
    pub(crate) fn around(values: impl Iterator<Item = f64>, scale: &Scale) -> Self {
        let (min, max) =
            values.fold((f64::MAX, f64::MIN), |(min, max), v| (min.min(v), max.max(v)));
        let spans = |ratio: f64| min > 0.0 && max > min * ratio;
        let scale = match scale {
            Scale::Log if spans(5.0) => Scale::Log,
            Scale::Auto if spans(10.0) => Scale::Log,
            Scale::Log | Scale::Auto => Scale::Linear,
            other => other.clone(),
        };
        let axis = Self { scale, low: 0.0, high: 0.0 };
        let (low, high) = (axis.position(min), axis.position(max));
        let size = low.abs().max(high.abs());
        let margin = match axis.scale {
            Scale::Choices(_) => 0.5,
            _ if high - low > (size * 1e-6).max(1.0 / MAX_POSITION) => (high - low) * 0.04,
            _ if size > 1.0 / MAX_POSITION => size * 0.1,
            _ => 1.0,
        };
        Self { low: low - margin, high: high + margin, ..axis }
    }

    pub(crate) fn is_log(&self) -> bool {
        self.scale == Scale::Log
    }

    /// The characters in the longest label.
    pub(crate) fn label_length(&self) -> usize {
        self.ticks().iter().map(|tick| self.format_ext(tick).chars().count()).max().unwrap_or(0)
    }

    fn position(&self, value: f64) -> f64 {
        if self.is_log() { value.log10() } else { value.clamp(-MAX_POSITION, MAX_POSITION) }
    }

    fn value(&self, position: f64) -> f64 {
        if self.is_log() { 10f64.powf(position.clamp(-307.0, 308.0)) } else { position }
    }

    fn ticks(&self) -> Vec<f64> {
        let span = self.high - self.low;
        let round_step = {
            let least = span / MAX_TICKS;
            let decade = 10f64.powf(least.log10().floor());
            decade * [1.0, 2.0, 5.0].into_iter().find(|m| m * decade >= least).unwrap_or(10.0)
        };
        let step = match &self.scale {
            Scale::Log if span < 2.5 => return self.ticks_within_decades(),
            Scale::Log | Scale::Integer => round_step.max(1.0),
            Scale::Choices(names) => names.len().div_ceil(MAX_CHOICES) as f64,
            Scale::Linear | Scale::Auto => round_step,
        };
        let multiples = (self.low / step).ceil() as i64..=(self.high / step).floor() as i64;
        multiples.map(|multiple| self.value(multiple as f64 * step)).collect()
    }

    fn ticks_within_decades(&self) -> Vec<f64> {
        (self.low.floor() as i32..=self.high.floor() as i32)
            .flat_map(|power| [1.0, 2.0, 5.0].map(|multiple| multiple * 10f64.powi(power)))
            .filter(|tick| (self.low..=self.high).contains(&tick.log10()))
            .collect()
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (start, end): (i32, i32)) -> i32 {
        let share = (self.position(*value) - self.low) / (self.high - self.low);
        start + (share.clamp(0.0, 1.0) * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() { Vec::new() } else { self.ticks() }
    }

    fn range(&self) -> Range<f64> {
        self.value(self.low)..self.value(self.high)
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, tick: &f64) -> String {
        match &self.scale {
            Scale::Choices(names) => shorten(names.get(*tick as usize).map_or("", |name| name), 18),
            _ => significant(*tick, 9),
        }
    }
}
