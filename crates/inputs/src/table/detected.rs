//! What has been stated or found out about a table's columns.

use std::sync::OnceLock;

use super::decimal_mark::{DecimalMark, MarkCounts};
use super::kind::{ColumnKind, ColumnType};

#[derive(Clone, Debug)]
pub(super) struct Detected {
    pub(super) stated_mark: Option<DecimalMark>,
    pub(super) stated_types: Vec<Option<ColumnType>>,
    /// The decimal mark that all columns agree on, worked out only if one column needs it.
    pub(super) shared_mark: OnceLock<Option<DecimalMark>>,
    /// What each column shows of its decimal mark, once it has been asked for.
    pub(super) mark_counts: Vec<OnceLock<MarkCounts>>,
    /// Each column's kind, once it has been asked for.
    pub(super) kinds: Vec<OnceLock<ColumnKind>>,
}

impl Detected {
    pub(super) fn new(columns: usize) -> Self {
        Self {
            stated_mark: None,
            stated_types: vec![None; columns],
            shared_mark: OnceLock::new(),
            mark_counts: vec![OnceLock::new(); columns],
            kinds: vec![OnceLock::new(); columns],
        }
    }

    /// Drops what may no longer hold once something new is stated.
    pub(super) fn forget_guesses(&mut self) {
        self.shared_mark.take();
        self.kinds.fill(OnceLock::new());
    }
}
