//! An encoding in words.

use super::Encoding;
use crate::messages::{counted, listed, quoted};
use crate::table::features::{Feature, Layout};
use crate::table::kind::ColumnType;
use crate::table::target_column::TargetColumn;

impl Encoding {
    /// A few lines for the user: the targets, the inputs, and what was left out.
    pub fn describe(&self) -> Vec<String> {
        let mut lines = Vec::from_iter(self.target_columns().iter().map(TargetColumn::describe));
        let is_dense = self.layout == Layout::Dense;
        for (column_type, noun) in [
            (ColumnType::Number, "numeric column"),
            (ColumnType::Date, "date column"),
            (ColumnType::Category, if is_dense { "text column" } else { "category column" }),
            (ColumnType::Text, "free-text column"),
        ] {
            let features = self.features.iter().filter(|f| f.column_type() == column_type);
            let features = Vec::from_iter(features);
            if !features.is_empty() {
                lines.push(format!(
                    "{} from {}: {}",
                    counted(features.iter().map(|f| f.width(self.layout)).sum(), "input"),
                    counted(features.len(), noun),
                    listed(features.iter().copied().map(name_and_size))
                ));
            }
        }
        lines.extend_from_slice(&self.notes);
        lines
    }
}

fn name_and_size(feature: &Feature) -> String {
    let name = quoted(&feature.name);
    match feature.indices() {
        Some(indices) => format!("{name} ({})", counted(indices - 1, "value")),
        None => name,
    }
}
