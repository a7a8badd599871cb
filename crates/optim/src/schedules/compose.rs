use super::{Position, Schedule};
use crate::Result;

/// One schedule after another, from [`Schedule::then`].
#[derive(Clone, Debug)]
pub struct Sequence<First, Next> {
    pub(super) first: First,
    pub(super) steps: u64,
    pub(super) next: Next,
}

impl<First: Schedule, Next: Schedule> Schedule for Sequence<First, Next> {
    fn factor(&self, position: Position) -> f64 {
        if position.step() < self.steps {
            return self.first.factor(position);
        }
        self.next.factor(Position { start: position.start + self.steps, ..position })
    }

    fn check(&self) -> Result<()> {
        self.first.check().and(self.next.check())
    }
}

/// Two schedules at once, from [`Schedule::times`].
#[derive(Clone, Debug)]
pub struct Product<A, B>(pub(super) A, pub(super) B);

impl<A: Schedule, B: Schedule> Schedule for Product<A, B> {
    fn factor(&self, position: Position) -> f64 {
        self.0.factor(position) * self.1.factor(position)
    }

    fn check(&self) -> Result<()> {
        self.0.check().and(self.1.check())
    }
}
