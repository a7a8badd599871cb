//! Starting the processes of one machine, and making sure that none outlives the launcher.

mod system;

use std::env;
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};
use std::time::Instant;

use system::Signals;

use super::monitor::{GRACE_PERIOD, POLL_INTERVAL, first_failure};
use super::rendezvous::{STORE_FILE, open_store_file};
use crate::{Error, Result};

/// Runs this program `size` times over, and waits for all of them.
pub(super) fn run(size: usize) -> Result<()> {
    let failed = |cause| Error::Cluster(format!("cannot run the workers: {cause}"));
    // A store in a nameless file needs no port, and leaves nothing behind.
    let file = system::inherited_file().map_err(failed)?;
    let path = format!("/proc/self/fd/{}", file.as_raw_fd());
    let store = open_store_file(&path)?;

    let signals = Signals::catch();
    let mut workers = Workers(Vec::new());
    for rank in 0..size {
        workers.0.push(start(rank, size, &path).map_err(failed)?);
    }
    let ended = workers.supervise(&signals).map_err(failed)?;
    drop(workers);

    let Some(&(first, _)) = ended.iter().find(|(_, status)| !status.success()) else {
        return Ok(());
    };
    let (rank, reported) = match first_failure(&store)? {
        Some(Error::Rank { rank, reason, .. }) => (rank, Some(reason)),
        _ => (first, None),
    };
    let status = ended.iter().find(|ended| ended.0 == rank).map(|ended| ended.1);
    Err(describe(rank, status, reported, signals.last()))
}

fn start(rank: usize, size: usize, store_file: &str) -> std::io::Result<Child> {
    let mut command = Command::new(env::current_exe()?);
    command
        .args(env::args_os().skip(1))
        .env(STORE_FILE, store_file)
        .env("NCCL_SOCKET_IFNAME", "lo");
    let variables =
        [("RANK", rank), ("LOCAL_RANK", rank), ("WORLD_SIZE", size), ("LOCAL_WORLD_SIZE", size)];
    command.envs(variables.map(|(name, number)| (name, number.to_string())));
    if env::var_os("OMP_NUM_THREADS").is_none() {
        let allowed = std::thread::available_parallelism().map_or(1, usize::from);
        let cores = allowed.min(tch::get_num_threads() as usize);
        command.env("OMP_NUM_THREADS", (cores / size).max(1).to_string());
    }
    system::kill_on_parent_exit(&mut command);
    command.spawn()
}

/// Those that are still running are killed when it is dropped.
struct Workers(Vec<Child>);

impl Workers {
    /// Waits until all have ended or one has failed, and returns the ranks that ended, in turn.
    fn supervise(&mut self, signals: &Signals) -> std::io::Result<Vec<(usize, ExitStatus)>> {
        let (mut ended, mut failed_at) = (Vec::<(usize, ExitStatus)>::new(), None);
        loop {
            let signal = signals.take_new();
            for (rank, worker) in self.0.iter_mut().enumerate() {
                match (worker.try_wait()?, signal) {
                    (Some(status), _) if ended.iter().all(|ended| ended.0 != rank) => {
                        ended.push((rank, status));
                    }
                    (None, Some(signal)) => system::send(worker, signal),
                    _ => {}
                }
            }
            // A worker that fails by itself may be why the others fail, so they get time to say so.
            if ended.iter().any(|(_, status)| !status.success()) {
                failed_at.get_or_insert_with(Instant::now);
            }
            let is_killed = ended.iter().any(|(_, status)| status.signal().is_some());
            if ended.len() == self.0.len()
                || is_killed
                || failed_at.is_some_and(|at| at.elapsed() >= GRACE_PERIOD)
            {
                return Ok(ended);
            }
            std::thread::sleep(2 * POLL_INTERVAL);
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        for worker in &mut self.0 {
            let _ = worker.kill();
        }
        for worker in &mut self.0 {
            let _ = worker.wait();
        }
    }
}

/// `status` is `None` for a worker that had to be killed, and `caught` is a signal to all of them.
fn describe(
    rank: usize,
    status: Option<ExitStatus>,
    reported: Option<String>,
    caught: Option<i32>,
) -> Error {
    let (reason, status) = match status.and_then(|status| status.signal()) {
        Some(signal) => {
            let status = if caught == Some(signal) { 128 + signal } else { 1 };
            (format!("the process was killed by signal {signal}"), status)
        }
        None => {
            let status =
                status.and_then(|status| status.code()).filter(|&code| code != 0).unwrap_or(1);
            (reported.unwrap_or_else(|| format!("it ended with status {status}")), status)
        }
    };
    Error::Rank { rank, reason, status: status as u8 }
}
