use std::time::Duration;

use super::World;
use crate::{Error, Result};

/// How the processes of a fit are started and connected.
#[derive(Clone, Debug)]
#[must_use]
pub struct Cluster {
    processes: usize,
    timeout: Duration,
}

impl Default for Cluster {
    fn default() -> Self {
        Self::new()
    }
}

impl Cluster {
    /// The processes that `torchrun` has started, or else this one alone.
    pub fn new() -> Self {
        Self { processes: 1, timeout: Duration::from_secs(600) }
    }

    /// Starts this many processes on this machine. They listen on loopback only.
    pub fn processes(self, processes: usize) -> Self {
        Self { processes, ..self }
    }

    /// How long a process waits for another before it ends the fit. The default is ten minutes.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Connects this process to the others. Call it once, early in `main`.
    ///
    /// With several [`processes`](Self::processes), the first one does not train. It runs this
    /// program again for each, with the same arguments, and passes SIGINT and SIGTERM on. It
    /// returns `None` when all have succeeded. If one fails, it ends the others and names that one.
    pub fn start(self) -> Result<Option<World>> {
        const MAX_PROCESSES: usize = 256;
        let Self { processes, timeout } = self;
        if !(1..=MAX_PROCESSES).contains(&processes) {
            return Err(Error::BadArgument(format!(
                "the number of processes must be from 1 to {MAX_PROCESSES}, not {processes}"
            )));
        }
        if timeout < Duration::from_secs(1) {
            return Err(Error::BadArgument("a rank's time-out must be at least a second".into()));
        }
        self.launch_or_join()
    }

    #[cfg(target_os = "linux")]
    fn launch_or_join(self) -> Result<Option<World>> {
        match super::rendezvous::Rendezvous::from_environment()? {
            Some(rendezvous) if self.processes > 1 && !rendezvous.is_from_our_launcher() => {
                Err(Error::BadArgument(
                    "RANK and WORLD_SIZE say that a launcher such as `torchrun` has started the \
                 processes, so give their number to it alone"
                        .into(),
                ))
            }
            Some(rendezvous) => rendezvous.join(self.timeout).map(Some),
            None if self.processes > 1 => super::launcher::run(self.processes).map(|()| None),
            None => Ok(Some(World::alone())),
        }
    }

    #[cfg(not(target_os = "linux"))]
    fn launch_or_join(self) -> Result<Option<World>> {
        if self.processes > 1 || std::env::var("WORLD_SIZE").is_ok_and(|size| size != "1") {
            return Err(Error::BadArgument("training in several processes needs Linux".into()));
        }
        Ok(Some(World::alone()))
    }
}
