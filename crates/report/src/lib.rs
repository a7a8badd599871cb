#![doc = include_str!("../README.md")]

mod chart;
mod format;
mod html;
mod learning_rates;
mod run;
mod study;

pub use learning_rates::learning_rate_page;
pub use run::{Baseline, Importance, Line, Mistake, Residual, RunPage, Scores};
pub use study::{Setting, StudyPage, TrialRow};
