//! The limits that several readers share.

/// What a reader may hold in memory, as a small compressed file can unpack to any size.
pub(crate) const MAX_BYTES: u64 = 8 << 30;

/// More classes than this are a mistake, such as a column of ids taken for the target.
const MAX_CLASSES: usize = 30_000;

/// An error is the end of a sentence that states the count.
pub(crate) fn check_classes(count: usize) -> Result<(), String> {
    match count {
        2..=MAX_CLASSES => Ok(()),
        _ => Err(format!("needs from 2 to {MAX_CLASSES}")),
    }
}
