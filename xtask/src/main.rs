//! The workspace's automation, run as `cargo xtask`. It has to build before libtorch exists.

mod peers;
mod process;
mod sample;
mod task;
mod workspace;

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use gradkiln_fetch::{Fetcher, LIBTORCH_VERSION};

use process::{hand_over, run};
use task::{Task, USAGE};
use workspace::Workspace;

fn main() -> ExitCode {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let (complaint, status) = match Task::parse(&arguments).map(perform) {
        Ok(Ok(())) => return ExitCode::SUCCESS,
        Ok(Err(error)) => (format!("{error:#}"), 1),
        Err(problem) => (format!("{problem}\n\n{USAGE}"), 2),
    };
    let _ = writeln!(io::stderr(), "error: {complaint}");
    ExitCode::from(status)
}

fn perform(task: Task) -> Result<()> {
    let workspace = Workspace::current()?;
    match task {
        Task::Help => print(USAGE),
        Task::Setup(flavor) => {
            let libtorch = workspace.set_up(flavor)?;
            let devices = if libtorch.has_cuda() { "CPU and CUDA" } else { "CPU" };
            print(&format!(
                "libtorch {LIBTORCH_VERSION} ({devices}) is ready in {}",
                libtorch.root().display()
            ))
        }
        Task::Data(data_set) => print(&fetcher()?.data_set(data_set)?.to_string_lossy()),
        Task::Train(arguments) => {
            workspace.set_up(None)?;
            run(workspace.cargo().args(["build", "--release", "--package", "gradkiln-cli"]))?;
            let gradkiln =
                workspace.release_dir().join("gradkiln").with_extension(env::consts::EXE_EXTENSION);
            hand_over(workspace.command(gradkiln).arg("train").args(arguments))
        }
        Task::Test(arguments) => {
            workspace.set_up(None)?;
            hand_over(
                workspace.cargo().args(["test", "--workspace", "--all-features"]).args(arguments),
            )
        }
        Task::Bench(arguments) => {
            workspace.set_up(None)?;
            hand_over(
                workspace
                    .cargo()
                    .args(["bench", "--package", "gradkiln-benches", "--"])
                    .args(arguments),
            )
        }
        Task::BenchPeers(arguments) => {
            workspace.set_up(None)?;
            peers::compare(&workspace, fetcher()?.cache_dir(), &arguments)
        }
        Task::Sample(source) => sample::cut(source, &workspace.path("crates/gradkiln/sample")),
    }
}

fn fetcher() -> Result<Fetcher> {
    Ok(Fetcher::from_env()?.show_progress(true))
}

/// Not `println!`, which panics on a closed pipe.
fn print(line: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "{line}")?)
}
