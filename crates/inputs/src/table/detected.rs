//! What has been stated or found out about a table's columns.

use std::sync::OnceLock;

use super::decimal_mark::DecimalMark;
use super::kind::ColumnKind;

#[derive(Clone, Debug)]
pub(super) struct Detected {
    pub(super) stated_mark: Option<DecimalMark>,
    /// The decimal mark that all columns agree on, worked out only if one column needs it.
    pub(super) shared_mark: OnceLock<Option<DecimalMark>>,
    /// Each column's kind, once it has been asked for.
    pub(super) kinds: Vec<OnceLock<ColumnKind>>,
}

impl Detected {
    pub(super) fn new(columns: usize) -> Self {
        let kinds = vec![OnceLock::new(); columns];
        Self { stated_mark: None, shared_mark: OnceLock::new(), kinds }
    }
}
