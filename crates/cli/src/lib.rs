//! The `gradkiln` command as a library, so that a job, a network or an optimizer of your own gets
//! all of it: the flags, the run folder, resuming, several processes, the report and the search.
//!
//! ```no_run
//! use gradkiln::Registry;
//! use gradkiln::models::networks::Mlp;
//!
//! fn main() -> std::process::ExitCode {
//!     gradkiln_cli::main_with(Registry::builtin().network::<Mlp>("mine"))
//! }
//! ```
//!
//! `examples/custom.rs` adds one of each.

mod arguments;
mod commands;
mod model_flags;
mod output;
mod process_flags;
mod reading_flags;
mod recipe_flags;
mod signals;

use std::process::ExitCode;
use std::sync::Arc;

use clap::FromArgMatches;
use gradkiln::Registry;
use gradkiln::backend::internal::catch_panic;

use commands::Command;
use output::Failure;

/// Runs the command that the program's arguments name, with what `registry` holds.
///
/// Call it first in `main`: `--nproc` and `--workers` start the program again.
pub fn main_with(registry: Registry) -> ExitCode {
    let mut parser = arguments::parser::<Command>(&registry);
    let command = Command::from_arg_matches(&parser.get_matches_mut());
    let command = command.unwrap_or_else(|error| error.exit());
    gradkiln::backend::tune_allocator();
    // `tch` reports errors by panicking. Each becomes one message below, so none is printed twice.
    if std::env::var_os("RUST_BACKTRACE").is_none_or(|setting| setting == "0") {
        std::panic::set_hook(Box::new(|_| {}));
    }

    let outcome = catch_panic(|| command.run(&Arc::new(registry), parser));
    match outcome.unwrap_or_else(|panic| Err(gradkiln::Error::from(panic).into())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure { message, status }) => {
            if let Some(message) = message {
                output::note(&message);
            }
            ExitCode::from(status)
        }
    }
}

/// The manual's example is compiled with the tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/jobs.md")]
struct Manual;
