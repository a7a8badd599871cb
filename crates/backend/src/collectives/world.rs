use std::cell::Cell;
use std::fmt;
use std::rc::Rc;

use super::c10d::{Endpoint, Group};
use super::monitor::Monitor;
use super::scheduling::with_batch_scheduling;
use crate::device::device_of_rank;
use crate::tensors::tensor_bytes;
use crate::{Device, DeviceChoice, Error, Kind, Result, State, Tensor};

/// The processes of a fit, as one of them sees them. A clone is a handle to the same connections.
///
/// Every process must call [`sum`](Self::sum), [`gather`](Self::gather) and
/// [`broadcast`](Self::broadcast) in the same order. When one fails, the error names the rank at
/// fault, and the world is of no further use.
#[derive(Clone, Default)]
pub struct World(Option<Rc<Connection>>);

struct Connection {
    monitor: Monitor,
    group: Rc<Group>,
    local_rank: usize,
    is_supervised: bool,
    has_failed: Cell<bool>,
}

impl World {
    /// This process alone.
    pub fn alone() -> Self {
        Self(None)
    }

    /// All processes must have passed [`Monitor::wait_for_all`].
    pub(super) fn connect(
        monitor: Monitor,
        endpoint: &Endpoint,
        local_rank: usize,
        is_supervised: bool,
    ) -> Result<Self> {
        let open =
            || Group::open(&monitor.store, (monitor.rank, monitor.size), endpoint, monitor.timeout);
        let group = Rc::new(with_batch_scheduling(open).map_err(|failure| {
            Error::Cluster(format!(
                "rank {} cannot connect to the others; GLOO_SOCKET_IFNAME chooses the network: {failure}",
                monitor.rank
            ))
        })?);
        let has_failed = Cell::new(false);
        let connection = Connection { monitor, group, local_rank, is_supervised, has_failed };
        Ok(Self(Some(Rc::new(connection))))
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.0.as_ref().map_or(0, |connection| connection.monitor.rank)
    }

    /// The number of processes.
    pub fn size(&self) -> usize {
        self.0.as_ref().map_or(1, |connection| connection.monitor.size)
    }

    /// Whether this is rank 0, the one that prints and writes.
    pub fn is_main(&self) -> bool {
        self.rank() == 0
    }

    /// This process's device. Those of one machine take a GPU each, from the chosen one on.
    pub fn device(&self, choice: DeviceChoice) -> Result<Device> {
        match &self.0 {
            Some(connection) => device_of_rank(choice, connection.local_rank),
            None => choice.resolve(),
        }
    }

    /// The sum of each number over all processes: an all-reduce.
    pub fn sum<const N: usize>(&self, mut numbers: [f64; N]) -> Result<[f64; N]> {
        if self.size() > 1 {
            let tensor = Tensor::f_from_slice(&numbers)?;
            self.collective(|group| group.all_reduce(&tensor))?;
            tensor.f_copy_data(&mut numbers, N)?;
        }
        Ok(numbers)
    }

    /// The state of each process by rank, on the CPU: an all-gather.
    pub fn gather(&self, own: &State) -> Result<Vec<State>> {
        /// A state that fits in this many bytes takes one collective.
        const SMALL: usize = 2048;
        let own = own.to_bytes()?;
        let message = [&(own.len() as u64).to_le_bytes()[..], &own].concat();
        let ends =
            |row: &[u8]| 8 + row.first_chunk().map_or(0, |len| u64::from_le_bytes(*len) as usize);

        let mut rows = self.gather_rows(&message, SMALL)?;
        let longest = rows.iter().map(|row| ends(row)).max().unwrap_or(0);
        if longest > SMALL {
            rows = self.gather_rows(&message, longest)?;
        }
        rows.iter().map(|row| State::from_bytes(&row[8..ends(row)])).collect()
    }

    /// The state that rank 0 makes. No other process calls `make`, and theirs is on the CPU.
    pub fn broadcast<E: From<Error>>(
        &self,
        make: impl FnOnce() -> Result<State, E>,
    ) -> Result<State, E> {
        if !self.is_main() {
            return Ok(self.receive()?);
        }
        let state = make()?;
        if self.size() > 1 {
            self.send(&state)?;
        }
        Ok(state)
    }

    /// Tells the others at once that this process has failed, and why. A fit does so by itself.
    ///
    /// Returns whether the process that [started](super::Cluster::start) this one will report the
    /// failure, so that there is no need to print it here.
    pub fn abandon(&self, reason: impl fmt::Display) -> bool {
        let Some(connection) = &self.0 else { return false };
        connection.has_failed.set(true);
        connection.monitor.report_failure(self.rank(), &reason.to_string()).is_ok()
            && connection.is_supervised
    }

    pub(super) fn group(&self) -> Option<&Rc<Group>> {
        self.0.as_ref().map(|connection| &connection.group)
    }

    /// Runs a call that waits for the other processes.
    pub(super) fn collective<T>(&self, call: impl FnOnce(&Group) -> Result<T>) -> Result<T> {
        let Some(connection) = self.0.as_ref().filter(|connection| !connection.has_failed.get())
        else {
            return Err(Error::Cluster("the processes cannot continue after a failure".into()));
        };
        call(&connection.group).map_err(|failure| {
            connection.has_failed.set(true);
            connection.monitor.diagnose(failure)
        })
    }

    /// Each process's `message`, cut or padded to `width`.
    fn gather_rows(&self, message: &[u8], width: usize) -> Result<Vec<Vec<u8>>> {
        let mut row = message[..message.len().min(width)].to_vec();
        row.resize(width, 0);
        if self.size() == 1 {
            return Ok(vec![row]);
        }
        let own = Tensor::f_from_slice(&row)?;
        let all = Tensor::f_empty([self.size() as i64, width as i64], (Kind::Uint8, Device::Cpu))?;
        self.collective(|group| group.all_gather(&own, &all))?;
        all.f_unbind(0)?.iter().map(tensor_bytes).collect()
    }

    fn send(&self, state: &State) -> Result<()> {
        let bytes = Tensor::f_from_slice(&state.to_bytes()?)?;
        self.sum([bytes.numel() as f64])?;
        self.collective(|group| group.broadcast(&bytes))
    }

    fn receive(&self) -> Result<State> {
        let [length] = self.sum([0.0])?;
        let bytes = Tensor::f_empty([length as i64], (Kind::Uint8, Device::Cpu))?;
        self.collective(|group| group.broadcast(&bytes))?;
        State::from_bytes(&tensor_bytes(&bytes)?)
    }
}

impl fmt::Debug for World {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("World").field("rank", &self.rank()).field("size", &self.size()).finish()
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if self.has_failed.get() || self.monitor.shutdown().is_err() {
            // Closing it would wait for collectives that will never end.
            std::mem::forget(self.group.clone());
        }
    }
}
