//! Fitting an encoding on the training rows.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::Encoding;
use crate::messages::{counted, listed, quoted};
use crate::table::cells::Table;
use crate::table::decimal_mark::DecimalMark;
use crate::table::detect_mark::training_mark;
use crate::table::features::{Fitted, Layout};
use crate::table::kind::{ColumnType, NumberFormat, Unusable};
use crate::table::target::Target;
use crate::table::target_column::{TargetColumn, TargetColumns};
use crate::{Result, bail, check_indices, ensure};

impl Encoding {
    /// As [`fit_targets`](Self::fit_targets), for one target and [`Layout::Dense`].
    pub fn fit(table: &Table, target: &Target, rows: &[usize], ignore: &[&str]) -> Result<Self> {
        Self::fit_targets(table, std::slice::from_ref(target), rows, ignore, Layout::Dense)
    }

    /// Fits scales and vocabularies on the training `rows`, for every column but the `targets` and
    /// those to `ignore`. Identifiers and constants are left out with a note.
    pub fn fit_targets(
        table: &Table,
        targets: &[Target],
        rows: &[usize],
        ignore: &[&str],
        layout: Layout,
    ) -> Result<Self> {
        check_indices(rows, table.rows())?;
        ensure!(!rows.is_empty(), "an encoding needs training rows to fit on");
        ensure!(!targets.is_empty(), "an encoding needs a target");
        let skipped = targets.iter().map(|target| table.column(&target.name));
        let skipped = skipped.collect::<Result<Vec<_>>>()?;
        let mut columns = table.input_columns(skipped[0], ignore)?;
        columns.retain(|column| !skipped.contains(column));
        let fitted: Vec<_> =
            columns.par_iter().map(|&column| Fitted::of(table, column, rows, layout)).collect();

        let (mut features, mut notes) = (Vec::new(), Vec::new());
        let mut left_out = BTreeMap::<_, Vec<_>>::new();
        for (&column, fitted) in columns.iter().zip(fitted) {
            let (name, fitted) = (&table.names()[column], fitted?);
            notes.extend(fitted.notes);
            match fitted.feature {
                // A name that two columns share could not be found again.
                Ok(feature) => features.push(table.column(name).map(|_| feature)?),
                Err(reason) => left_out.entry(reason).or_default().push(name.clone()),
            }
        }
        notes.extend(left_out.iter().map(|(reason, names)| {
            let (count, names) = (counted(names.len(), "column"), listed(names.iter().map(quoted)));
            format!("left out {count} with {}: {names}", reason.words())
        }));
        if features.is_empty() {
            notes.insert(0, "it has no column to learn from".into());
            bail!(&table.path, "{}", notes.join("; "));
        }
        if layout == Layout::Indexed {
            features.sort_by_key(|feature| match feature.column_type() {
                ColumnType::Number | ColumnType::Date => 0,
                ColumnType::Category => 1,
                ColumnType::Text => 2,
            });
        }

        let targets = targets.iter().map(|target| TargetColumn::fit(table, target, rows));
        let targets = targets.collect::<Result<Vec<_>>>()?;
        let numeric = features.iter().filter(|feature| feature.column_type() == ColumnType::Number);
        let regressed = targets.iter().filter(|target| target.scale().is_some());
        let numeric = numeric.map(|feature| (feature.name.as_str(), &feature.format));
        let numeric = numeric.chain(regressed.map(|target| (target.name(), &target.format)));
        let decimal_marks = decimal_marks_of(table, &Vec::from_iter(numeric), &mut notes)?;
        Ok(Self {
            format: Self::FORMAT,
            layout,
            features,
            targets: TargetColumns(targets),
            identifiers: left_out.remove(&Unusable::Identifiers).unwrap_or_default(),
            given_names: table.given_names.clone(),
            decimal_marks,
            notes,
        })
    }
}

/// The marks of these columns of numbers. One that shows none takes that of the rest, if they agree.
fn decimal_marks_of(
    table: &Table,
    columns: &[(&str, &NumberFormat)],
    notes: &mut Vec<String>,
) -> Result<BTreeMap<String, DecimalMark>> {
    let shown = columns
        .iter()
        .map(|(name, format)| training_mark(table, table.column(name)?, format, notes));
    let shown = shown.collect::<Result<Vec<_>>>()?;
    let mut marks = shown.iter().flatten().copied();
    let common = marks.next().filter(|&first| marks.all(|mark| mark == first));
    let entry = |(name, mark): (&str, Option<_>)| Some((name.to_owned(), mark.or(common)?));
    Ok(columns.iter().map(|column| column.0).zip(shown).filter_map(entry).collect())
}
