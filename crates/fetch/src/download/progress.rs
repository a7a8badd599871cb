//! Progress bars and log lines.

use std::fmt::Display;
use std::io::{self, Write};

use indicatif::{HumanBytes, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

const BAR: &str = "{wide_bar} {bytes}/{total_bytes}, {bytes_per_sec}, {eta} left";
const COUNTER: &str = "{bytes}, {bytes_per_sec}";
/// A log gets a line at each quarter of a download, but no more often than this.
const MIN_BYTES_PER_LINE: u64 = 16 << 20;

/// How much to print on standard error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reporter {
    Silent,
    Log,
    Terminal,
}

impl Reporter {
    pub(super) fn say(self, line: impl Display) {
        if self != Self::Silent {
            // Not `eprintln!`, which panics on a closed pipe.
            let _ = writeln!(io::stderr(), "{line}");
        }
    }

    /// Starts to report a download that has `done` bytes already.
    pub(super) fn progress(self, done: u64, total: Option<u64>) -> Progress {
        let target = match self {
            Self::Terminal => ProgressDrawTarget::stderr(),
            Self::Silent | Self::Log => ProgressDrawTarget::hidden(),
        };
        let bar = ProgressBar::with_draw_target(total, target);
        let template = if total.is_some() { BAR } else { COUNTER };
        if let Ok(style) = ProgressStyle::with_template(template) {
            bar.set_style(style);
        }
        let bar = (bar.with_position(done)).with_finish(ProgressFinish::AndClear);
        // The bytes of an earlier run must not count towards this one's rate.
        bar.reset_eta();
        Progress { reporter: self, bar }
    }
}

/// One download's progress. Its bar is cleared when it is dropped.
pub(super) struct Progress {
    reporter: Reporter,
    bar: ProgressBar,
}

impl Progress {
    pub(super) fn advance(&self, bytes: u64) {
        let before = self.bar.position();
        self.bar.inc(bytes);
        if let (Reporter::Log, Some(total)) = (self.reporter, self.bar.length()) {
            let (done, stride) = (before + bytes, (total / 4).max(MIN_BYTES_PER_LINE));
            if done / stride > before / stride {
                let (done, total) = (HumanBytes(done), HumanBytes(total));
                self.reporter.say(format_args!("  {done} of {total}"));
            }
        }
    }
}
