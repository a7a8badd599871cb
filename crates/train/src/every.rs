/// An interval in a fit.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Every {
    /// After this many epochs.
    Epochs(u64),
    /// After this many optimizer steps, wherever epochs end.
    Steps(u64),
}
