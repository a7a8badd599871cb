#![doc = include_str!("../README.md")]

mod chart;
mod format;
mod html;
mod run;
mod study;

pub use run::{Baseline, Importance, Line, Mistake, Residual, RunPage, Scores};
pub use study::{Setting, StudyPage, TrialRow};
