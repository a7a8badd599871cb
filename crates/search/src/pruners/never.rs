use super::{Progress, Pruner};

/// Lets every trial run to its end.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Never {}

impl Pruner for Never {
    fn should_prune(&self, _: &Progress) -> bool {
        false
    }
}
