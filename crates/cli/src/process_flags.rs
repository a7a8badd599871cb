//! The flags that ask for several processes.

use std::time::Duration;

use clap::Args;
use gradkiln::{Cluster, World, backend};

use crate::output::{Failure, Result};

#[derive(Args, Clone, Copy)]
#[command(next_help_heading = "Where and how")]
pub(crate) struct ProcessFlags {
    /// The processes that share each batch, with a GPU or a part of the cores each; across
    /// machines, use `torchrun --no-python` instead
    #[arg(long, value_name = "N", default_value_t = 1)]
    nproc: usize,

    /// How long a process waits for another before it ends the run
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = humantime::parse_duration)]
    rank_timeout: Duration,
}

impl ProcessFlags {
    /// Runs `work` in every process. The one that starts the others prints the first failure.
    pub(crate) fn run_in_each(self, work: impl FnOnce(&World) -> Result) -> Result {
        let cluster = Cluster::new().processes(self.nproc).timeout(self.rank_timeout);
        let Some(world) = cluster.start().map_err(rank_failure)? else { return Ok(()) };
        work(&world).map_err(|Failure { message, status }| {
            let is_passed_on =
                |message: &String| world.abandon(message.trim_start_matches("error: "));
            Failure { message: message.filter(|message| !is_passed_on(message)), status }
        })
    }
}

fn rank_failure(error: backend::Error) -> Failure {
    match error {
        // A stop by a signal is no error.
        backend::Error::Rank { reason, status: status @ 129.., .. } => {
            Failure { message: Some(reason), status }
        }
        backend::Error::Rank { status, .. } => Failure::new(status, error),
        error => gradkiln::Error::from(error).into(),
    }
}

/// Takes `--nproc` only to say why a command has no use for it.
#[derive(Args)]
pub(crate) struct OneProcess {
    #[arg(long, hide = true, default_value_t = 1)]
    nproc: usize,
}

impl OneProcess {
    pub(crate) fn check(&self, reason: &str) -> Result {
        match self.nproc {
            1 => Ok(()),
            _ => Err(Failure::new(2, format!("`--nproc` is for `train`; {reason}"))),
        }
    }
}
