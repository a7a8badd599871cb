//! SIGINT and SIGTERM ask for a checkpoint and a clean stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::output::{Failure, note};

#[derive(Clone, Default)]
pub(crate) struct Signals {
    /// Set by the first signal.
    pub(crate) interrupt: Arc<AtomicBool>,
    status: Arc<AtomicUsize>,
}

impl Signals {
    /// Until this is called a signal ends the process at once, as suits a download.
    ///
    /// A second signal does no more than the first, since `timeout` sends every one twice.
    pub(crate) fn listen(&self) {
        for signal in [SIGINT, SIGTERM] {
            let registered =
                flag::register_usize(signal, self.status.clone(), 128 + signal as usize)
                    .and_then(|_| flag::register(signal, self.interrupt.clone()));
            if let Err(error) = registered {
                note(&format!("warning: a signal will not save a checkpoint: {error}"));
            }
        }
    }

    /// The end of a command that a signal has stopped.
    pub(crate) fn failure(&self, message: String) -> Failure {
        // Of several processes, another one may have had the signal.
        let status = self.status.load(Ordering::SeqCst).max(128 + SIGINT as usize);
        Failure { message: Some(message), status: status as u8 }
    }
}
