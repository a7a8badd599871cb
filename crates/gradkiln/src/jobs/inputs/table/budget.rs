//! The network's size, the folds, the batch and the epochs for a table. They follow from its shape
//! and never from a timing, so that a seed gives the same run on any machine.

use gradkiln_models::layers::Columns;
use gradkiln_models::networks::Tabm;
use serde_json::json;

use crate::job::Budget;

/// The work of a run that never stops early, as multiplications: 40 s on two cores with AVX-512.
const WORK: f64 = 3.3e12;
/// Past this many rows, the work grows with the root of their number.
const LARGE: f64 = 100_000.0;
/// In the same unit: an optimizer's step, its share for each embedded weight, and a row's look-ups.
const STEP_WORK: f64 = 2.5e8;
const WEIGHT_WORK: f64 = 250.0;
const COLUMN_WORK: f64 = 6e3;
const EPOCHS: [f64; 2] = [3.0, 400.0];

/// A run of few epochs gets smaller batches, down to 16 rows, to take this many steps.
const MIN_STEPS: usize = 400;

/// Fewer folds would leave each network too few of the rows, and more gain little.
const FOLDS: [usize; 2] = [4, 8];
/// Folds and epochs share the work: 4 folds get at least 32 epochs each, and 8 get 64.
const EPOCHS_PER_FOLD: f64 = 8.0;
const MIN_ROWS_OF_FOLDS: usize = 50;
/// Over all folds. A checkpoint holds five copies of them.
const MAX_EMBEDDED_WEIGHTS: i64 = 5_000_000;

/// What training one network on a table takes.
pub(super) struct Cost {
    rows: usize,
    network: Tabm,
    embedded_weights: i64,
    batch_size: usize,
    /// The epochs that the run's work pays for, over all of its networks.
    epochs: f64,
}

impl Cost {
    pub(super) fn of(rows: usize, columns: &Columns) -> Self {
        let (network, count) = (Tabm::default().sized(rows, columns), rows as f64);
        let batch_size = ((8.0 * count.sqrt()).min(4096.0) as usize).next_multiple_of(32);
        let per_row =
            network.multiplications(columns) as f64 + COLUMN_WORK * columns.count() as f64;
        let embedded_weights = network.embedded_weights(columns);
        let per_step = STEP_WORK + WEIGHT_WORK * embedded_weights as f64;
        let per_epoch = count * per_row + rows.div_ceil(batch_size) as f64 * per_step;
        let epochs = WORK * (count / LARGE).sqrt().max(1.0) / per_epoch;
        Self { rows, network, embedded_weights, batch_size, epochs }
    }

    /// With folds every row trains and validates, which on a small table gains more than any size.
    pub(super) fn affordable_folds(&self) -> Option<usize> {
        let fitting = (MAX_EMBEDDED_WEIGHTS / self.embedded_weights.max(1)) as usize;
        let folds = ((self.epochs / EPOCHS_PER_FOLD).sqrt() as usize).min(fitting).min(FOLDS[1]);
        (folds >= FOLDS[0] && self.rows >= MIN_ROWS_OF_FOLDS).then_some(folds)
    }

    /// More `folds` than are affordable take more time, and not fewer epochs.
    pub(super) fn budget(&self, folds: Option<usize>, given_epochs: Option<u64>) -> Budget {
        let networks = folds.min(self.affordable_folds()).unwrap_or(1);
        let epochs = (self.epochs / networks as f64).clamp(EPOCHS[0], EPOCHS[1]) as u64;
        let model = json!(self.network).as_object().cloned().unwrap_or_default();
        let examples = given_epochs.map_or(usize::MAX, |it| self.rows.saturating_mul(it as usize));
        let batch_size = (examples / MIN_STEPS).max(1).next_multiple_of(16).min(self.batch_size);
        Budget { batch_size, epochs, model }
    }
}
