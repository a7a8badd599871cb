#![allow(unsafe_code)]

use std::collections::HashMap;

use super::World;
use super::c10d::Object;
use crate::shim::{self, Failure, Handle, check};
use crate::{Error, Param, Params, Result};

unsafe extern "C" {
    fn gradkiln_reducer_open(
        group: Object,
        parameters: *const Handle,
        parameter_count: usize,
        buffers: *const Handle,
        buffer_count: usize,
        out: &mut Object,
    ) -> Failure;
    fn gradkiln_reducer_close(reducer: Object) -> Failure;
    fn gradkiln_reducer_begin(reducer: Object, examples: f64, expected: f64) -> Failure;
    fn gradkiln_reducer_set_hooks(reducer: Object, enabled: bool) -> Failure;
    fn gradkiln_reducer_finish(reducer: Object, flags: &mut u8) -> Failure;
}

/// Averages the gradients of some parameters over a [`World`]. It is the trainer's, and may change.
pub struct Reducer {
    /// It keeps alive the process group that `reducer` uses.
    world: World,
    reducer: Object,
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
        let trained: Vec<_> = trained.iter().map(|param| param.tensor().as_ptr()).collect();
        let buffers: Vec<_> = model.buffers().map(|buffer| buffer.tensor().as_ptr()).collect();
        let mut out = std::ptr::null_mut();
        // SAFETY: the lists have these lengths, and the group outlives the reducer.
        check(unsafe {
            let (list, count) = (trained.as_ptr(), trained.len());
            gradkiln_reducer_open(group.0, list, count, buffers.as_ptr(), buffers.len(), &mut out)
        })?;
        Ok(Self { world: world.clone(), reducer: out, identities })
    }

    /// Whether it was made for these parameters.
    pub fn covers<'a>(&self, trained: impl Iterator<Item = &'a Param>) -> bool {
        trained.map(identity).eq(self.identities.iter().copied())
    }

    /// Starts a step in which this rank's gradients are means over `examples`.
    ///
    /// All ranks must expect the same total. A wrong guess costs a pass over the gradients.
    pub fn begin(&mut self, examples: usize, expected: usize) -> Result<()> {
        let (examples, expected) = (examples as f64, expected.max(1) as f64);
        // SAFETY: the reducer is live.
        check(unsafe { gradkiln_reducer_begin(self.reducer, examples, expected) })
    }

    /// Runs the step's last `backward` pass, and sends each bucket as soon as it is full.
    pub fn overlap<T>(&mut self, backward: impl FnOnce() -> T) -> Result<T> {
        // SAFETY: the reducer is live, and takes its hooks back when it is closed.
        let set_hooks = |on| check(unsafe { gradkiln_reducer_set_hooks(self.reducer, on) });
        set_hooks(true)?;
        let outcome = backward();
        set_hooks(false).map(|()| outcome)
    }

    /// Leaves every rank with the mean gradients and rank 0's buffers, and returns the bits that
    /// any rank has set in `flags`. A parameter that no rank has reached gets no gradient.
    pub fn finish(&mut self, mut flags: u8) -> Result<u8> {
        // SAFETY: the reducer is live.
        let mut finish = || check(unsafe { gradkiln_reducer_finish(self.reducer, &mut flags) });
        self.world.collective(|_| finish()).map(|()| flags)
    }
}

impl Drop for Reducer {
    fn drop(&mut self) {
        // SAFETY: it is not used again.
        unsafe { gradkiln_reducer_close(self.reducer) };
    }
}
