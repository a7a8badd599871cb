use std::collections::HashMap;

use super::World;
use super::c10d::Buckets;
use crate::{Error, Param, Params, Result, shim};

/// Averages the gradients of some parameters over a [`World`]. It is the trainer's, and may change.
pub struct Reducer {
    world: World,
    buckets: Buckets,
    /// The tensors that it was made for.
    identities: Vec<usize>,
}

crate::debug_fields!([] Reducer { world });

fn identity(param: &Param) -> usize {
    shim::identity(param.tensor())
}

impl Reducer {
    /// For the `trained` parameters of `model`, and all its buffers.
    pub fn new<'a>(
        world: &World,
        model: &Params,
        trained: impl Iterator<Item = &'a Param>,
    ) -> Result<Self> {
        let group = world.group().ok_or_else(|| Error::Cluster("this process is alone".into()))?;
        let mut trained: Vec<_> = trained.collect();
        let identities = trained.iter().copied().map(identity).collect();

        // The backward pass reaches the parameters in about the reverse order of their creation.
        let positions: HashMap<_, _> = model.parameters().map(identity).zip(0_usize..).collect();
        trained.sort_by_cached_key(|param| std::cmp::Reverse(positions.get(&identity(param))));
        let trained: Vec<_> = trained.into_iter().map(Param::tensor).collect();
        let buffers: Vec<_> = model.buffers().map(Param::tensor).collect();
        let buckets = Buckets::open(group, &trained, &buffers)?;
        Ok(Self { world: world.clone(), buckets, identities })
    }

    /// Whether it was made for these parameters.
    pub fn covers<'a>(&self, trained: impl Iterator<Item = &'a Param>) -> bool {
        trained.map(identity).eq(self.identities.iter().copied())
    }

    /// Starts a step in which this rank's gradients are means over `examples`.
    ///
    /// All ranks must expect the same total. A wrong guess costs a pass over the gradients.
    pub fn begin(&mut self, examples: usize, expected: usize) -> Result<()> {
        self.buckets.begin(examples, expected.max(1))
    }

    /// Runs the step's last `backward` pass, and sends each bucket as soon as it is full.
    pub fn overlap<T>(&mut self, backward: impl FnOnce() -> T) -> Result<T> {
        self.buckets.set_hooks(true)?;
        let outcome = backward();
        self.buckets.set_hooks(false).map(|()| outcome)
    }

    /// Leaves every rank with the mean gradients and rank 0's buffers, and returns the bits that
    /// any rank has set in `flags`. A parameter that no rank has reached gets no gradient.
    pub fn finish(&mut self, flags: u8) -> Result<u8> {
        self.world.collective(|_| self.buckets.finish(flags))
    }
}
