//! The `gradkiln` command: arguments in, text and an exit status out.

mod commands;
mod output;
mod process_flags;
mod reading_flags;
mod recipe_flags;
mod signals;

use std::process::ExitCode;

use clap::Parser;

use commands::Command;
use output::Failure;

/// Train neural networks on libtorch.
#[derive(Parser)]
#[command(
    name = "gradkiln",
    args_override_self = true,
    version,
    after_help = "Examples:
  gradkiln train
  gradkiln train --data penguins.csv --target species --out runs/penguins
  gradkiln predict runs/penguins penguins.csv

Exit status: 0 done, 1 failed, 2 bad usage or input, 130 or 143 after a signal."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    gradkiln::backend::tune_allocator();
    // `tch` reports errors by panicking. Each becomes one message below, so none is printed twice.
    std::panic::set_hook(Box::new(|_| {}));

    let outcome = gradkiln::backend::internal::catch_panic(|| arguments.command.run());
    match outcome.unwrap_or_else(|panic| Err(gradkiln::Error::from(panic).into())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure { message, status }) => {
            message.inspect(|message| output::note(message));
            ExitCode::from(status)
        }
    }
}
