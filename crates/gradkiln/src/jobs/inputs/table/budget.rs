//! The network's size, the batch and the epochs for a table.

use gradkiln_models::layers::Columns;
use gradkiln_models::networks::Tabm;
use serde_json::json;

use crate::job::Budget;

pub(super) fn budget(rows: usize, columns: &Columns) -> Budget {
    let network = Tabm::default().sized(rows, columns);
    let model = json!(network).as_object().cloned().unwrap_or_default();
    Budget { batch_size: 64, epochs: 50, model }
}
