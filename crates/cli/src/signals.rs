//! SIGINT and SIGTERM ask for a checkpoint and a clean stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::output::{Failure, Result};

pub(crate) struct Signals {
    /// Set by the first signal.
    pub(crate) interrupt: Arc<AtomicBool>,
    status: Arc<AtomicUsize>,
}

impl Signals {
    pub(crate) fn listen() -> Result<Self> {
        let signals = Self { interrupt: Arc::default(), status: Arc::default() };
        let register = || {
            // A second signal does no more than the first, as `timeout` sends every one twice.
            for signal in [SIGINT, SIGTERM] {
                flag::register_usize(signal, signals.status.clone(), 128 + signal as usize)?;
                flag::register(signal, signals.interrupt.clone())?;
            }
            Ok::<_, std::io::Error>(())
        };
        register()
            .map_err(|error| Failure::new(1, format!("cannot listen for signals: {error}")))?;
        Ok(signals)
    }

    /// The end of a command that a signal has stopped.
    pub(crate) fn failure(&self, message: String) -> Failure {
        Failure { message, status: self.status.load(Ordering::SeqCst) as u8 }
    }
}
