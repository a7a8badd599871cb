//! The limits that several readers share.

/// What a reader may hold in memory, as a small packed file can claim and deliver any size.
pub(crate) const MOST_BYTES: u64 = 8 << 30;

/// More classes than this are a mistake, such as a column of ids taken for the target.
const MOST_CLASSES: usize = 30_000;

/// An error is the words that follow a statement of the count.
pub(crate) fn check_classes(count: usize) -> Result<(), String> {
    match count {
        2..=MOST_CLASSES => Ok(()),
        _ => Err(format!("needs from 2 to {MOST_CLASSES}")),
    }
}
