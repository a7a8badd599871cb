//! What is stored of an input column.

use serde::{Deserialize, Serialize};

use super::calendar::Calendar;
use super::hashed::Hashed;
use super::slots::Layout;
use crate::numeric::Scale;
use crate::table::kind::{ColumnType, NumberFormat};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Feature {
    pub(crate) name: String,
    #[serde(flatten)]
    pub(crate) transform: Transform,
    /// Whether training had missing cells. A dense row then has one more input, which is 1 for
    /// them, and an indexed row has NaN or one more index.
    pub(super) marks_missing: bool,
    #[serde(flatten)]
    pub(crate) format: NumberFormat,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Transform {
    Standardised(Scale),
    OneHot(Vec<String>),
    Indexed {
        /// From index 1.
        values: Vec<String>,
        /// Whether training had other values, so that index 0 has been learnt.
        has_rare: bool,
    },
    Date(Calendar),
    Hashed(Hashed),
}

impl Feature {
    pub(crate) fn width(&self, layout: Layout) -> usize {
        let marker = usize::from(self.marks_missing && layout == Layout::Dense);
        match &self.transform {
            Transform::Standardised(_) => 1 + marker,
            Transform::OneHot(values) => values.len() + marker,
            Transform::Indexed { .. } => 1,
            Transform::Date(calendar) => calendar.width() + marker,
            Transform::Hashed(hashed) => hashed.slot().length,
        }
    }

    /// How many indices it has, if it is an indexed category.
    pub(crate) fn indices(&self) -> Option<usize> {
        let Transform::Indexed { values, .. } = &self.transform else { return None };
        Some(1 + values.len() + usize::from(self.marks_missing))
    }

    pub(crate) fn column_type(&self) -> ColumnType {
        match self.transform {
            Transform::Standardised(_) => ColumnType::Number,
            Transform::OneHot(_) | Transform::Indexed { .. } => ColumnType::Category,
            Transform::Date(_) => ColumnType::Date,
            Transform::Hashed(_) => ColumnType::Text,
        }
    }
}
