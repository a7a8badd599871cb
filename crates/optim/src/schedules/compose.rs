use super::{Position, Schedule};
use crate::Result;

/// One schedule after another, from [`Schedule::then`].
#[derive(Clone, Debug)]
pub struct Sequence<First, Next> {
    pub(super) first: First,
    pub(super) steps: u64,
    pub(super) next: Next,
}

impl<First: Schedule, Next: Schedule> Sequence<First, Next> {
    fn at<'a>(&self, position: Position<'a>) -> (&dyn Schedule, Position<'a>) {
        if position.step() < self.steps {
            return (&self.first, position);
        }
        (&self.next, Position { start: position.start + self.steps, ..position })
    }
}

impl<First: Schedule, Next: Schedule> Schedule for Sequence<First, Next> {
    fn factor(&self, position: Position) -> f64 {
        let (schedule, position) = self.at(position);
        schedule.factor(position)
    }

    fn momentum(&self, position: Position) -> Option<f64> {
        let (schedule, position) = self.at(position);
        schedule.momentum(position)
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

    fn momentum(&self, position: Position) -> Option<f64> {
        self.0.momentum(position).or(self.1.momentum(position))
    }

    fn check(&self) -> Result<()> {
        self.0.check().and(self.1.check())
    }
}
