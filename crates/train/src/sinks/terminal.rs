use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressState, ProgressStyle};

use super::Sink;
use crate::{Plan, Record, Result, Summary, Values, ValuesKind};

/// A limit on the steps of a stream that is past this stands for none.
const UNKNOWN_STEPS: u64 = 1 << 40;

/// Prints a line for each epoch to standard error, and on a terminal a bar with speed and time left.
#[derive(Debug, Default)]
pub struct Terminal {
    plan: Option<Plan>,
    bar: Option<ProgressBar>,
}

impl Terminal {
    /// A sink that has printed nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    fn print(&self, line: &str) {
        // A closed pipe is no reason to lose a fit.
        let write = || drop(writeln!(io::stderr(), "{line}"));
        self.bar.as_ref().map_or_else(write, |bar| bar.suspend(write));
    }

    /// The bar spans the whole fit, or one epoch when the end is not known.
    fn show_progress(&mut self, epoch: u64, step: u64) {
        let Some(plan) = &self.plan else { return };
        let (length, position) = match plan.may_stop_early && !plan.is_stream {
            true => (plan.steps_per_epoch, (step - 1) % plan.steps_per_epoch + 1),
            false => (plan.last_step, step),
        };
        let bar = self.bar.get_or_insert_with(|| {
            new_bar((!plan.is_stream || length < UNKNOWN_STEPS).then_some(length), position)
        });
        if position < bar.position() {
            bar.reset();
        }
        if plan.is_stream
            || bar.prefix().is_empty()
            || (step - 1).is_multiple_of(plan.steps_per_epoch)
        {
            bar.set_prefix(format!("epoch {epoch}"));
        }
        bar.set_position(position);
    }

    fn values_line(&self, values: &Values) -> String {
        let mut line = match (values.kind, &self.plan) {
            (ValuesKind::Step, _) => format!("step {}", values.step),
            (_, Some(plan)) if !plan.may_stop_early && !plan.is_stream => {
                let last = plan.last_step.div_ceil(plan.steps_per_epoch).to_string();
                format!("epoch {:>1$}/{last}", values.epoch, last.len())
            }
            _ => format!("epoch {:>3}", values.epoch),
        };
        let _ = write!(line, "{}  lr {:.2e}", format_values(&values.values), values.lr);
        if let Some(patience) = values.patience {
            let _ = write!(line, "  patience {patience}");
        }
        if let Some(seconds) = values.train_seconds {
            let _ = write!(line, "  {}", format_duration(seconds));
        }
        line
    }
}

impl Sink for Terminal {
    fn name(&self) -> String {
        "terminal".into()
    }

    fn write(&mut self, record: Record) -> Result<()> {
        match record {
            Record::Start(plan) => {
                self.print(&start_line(plan));
                self.plan = Some(plan.clone());
            }
            Record::Progress { epoch, step } => self.show_progress(epoch, step),
            Record::Values(values)
                if values.kind == ValuesKind::Epoch
                    || values.values.keys().any(|name| name.starts_with("val/")) =>
            {
                self.print(&self.values_line(values));
            }
            Record::Values(values) => {
                if let (Some(bar), Some(loss)) = (&self.bar, values.values.get("train/loss")) {
                    bar.set_message(format!("loss {}", format_number(*loss)));
                }
            }
            Record::Picture(_) => {}
            Record::Profile(profile) => self.print(&profile.to_string()),
            Record::Warning(warning) => self.print(&format!("warning: {warning}")),
            Record::End(summary) => {
                self.bar = None;
                self.print(&end_lines(summary));
            }
        }
        Ok(())
    }
}

/// It draws only on a terminal, and clears itself when dropped.
fn new_bar(length: Option<u64>, position: u64) -> ProgressBar {
    let template = match length {
        Some(_) => "{prefix} {wide_bar} {pos}/{len}  {speed} steps/s  {eta} left  {msg}",
        None => "{prefix}  step {pos}  {speed} steps/s  {msg}",
    };
    let speed = |state: &ProgressState, out: &mut dyn std::fmt::Write| {
        let _ = write!(out, "{:.1}", state.per_sec());
    };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(length.unwrap_or(u64::MAX))
        .with_style(style.with_key("speed", speed))
        .with_position(position);
    // The steps of an earlier launch must not count toward the speed.
    bar.reset_eta();
    bar
}

fn start_line(plan: &Plan) -> String {
    let mut line = format!("training {} parameters on {}, ", plan.parameters, plan.device);
    line += &if plan.is_stream {
        "from a stream".into()
    } else {
        format!("with {} updates per epoch", plan.steps_per_epoch)
    };
    if plan.resumed_at > 0 {
        let _ = write!(line, "; resuming after step {}", plan.resumed_at);
    }
    line
}

fn end_lines(summary: &Summary) -> String {
    let total = format_duration(summary.seconds);
    let each = format_duration(summary.seconds / summary.epochs.max(1) as f64);
    let mut text = format!(
        "stopped in epoch {}, after {} steps, as {}: {total} in all, {each} per epoch",
        summary.epochs, summary.steps, summary.stop_reason
    );
    if let Some(cause) = &summary.divergence {
        let _ = write!(text, "\nthe cause: {cause}");
    }
    if !summary.metrics.is_empty() {
        let weights = match summary.best_epoch {
            Some(epoch) if summary.restored_best => format!("best weights (epoch {epoch})"),
            _ => "final weights".into(),
        };
        let _ = write!(text, "\n{weights}:{}", format_values(&summary.metrics));
    }
    text
}

/// Each stage's loss comes first. Values per class are left to the files.
fn format_values(values: &BTreeMap<String, f64>) -> String {
    let is_per_class =
        |name: &str| name.rsplit('/').next().is_some_and(|last| last.parse::<usize>().is_ok());
    let mut shown: Vec<_> = values.iter().filter(|(name, _)| !is_per_class(name)).collect();
    shown.sort_by_key(|(name, _)| {
        (!name.starts_with("train/"), !name.starts_with("val/"), !name.contains("/loss"))
    });
    shown.into_iter().map(|(name, value)| format!("  {name} {}", format_number(*value))).collect()
}

fn format_number(value: f64) -> String {
    if value == 0.0 || (1e-3..1e6).contains(&value.abs()) {
        format!("{value:.4}")
    } else {
        format!("{value:.3e}")
    }
}

fn format_duration(seconds: f64) -> String {
    match seconds {
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.1} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}
