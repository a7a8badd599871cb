//! The workspace's automation, run as `cargo xtask`. It has to build before libtorch exists.

mod dist;
mod executables;
mod files;
mod gpu_check;
mod guard;
mod installs;
mod peers;
mod process;
mod sample;
mod snapshot;
mod task;
mod workspace;

use std::env;
use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::Result;
use gradkiln_fetch::{Fetcher, LIBTORCH_VERSION};

use process::{hand_over, print, say};
use task::{Task, USAGE};
use workspace::Workspace;

fn main() -> ExitCode {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let outcome = match arguments.split_first() {
        Some((rustc, rest)) if guard::is_wrapping_rustc() => {
            Ok(hand_over(Command::new(rustc).args(rest)))
        }
        _ => Task::parse(&arguments).map(perform),
    };
    let (complaint, status) = match outcome {
        Ok(Ok(())) => return ExitCode::SUCCESS,
        Ok(Err(error)) => (format!("{error:#}"), 1),
        Err(problem) => (format!("{problem}\n\n{USAGE}"), 2),
    };
    say(&format!("error: {complaint}"));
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
        Task::Data(data_set) => {
            print(&Fetcher::from_env()?.verbose(true).data_set(data_set)?.to_string_lossy())
        }
        Task::Train(arguments) => {
            workspace.set_up(None)?;
            hand_over(workspace.command(workspace.build_gradkiln()?).arg("train").args(arguments))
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
        Task::BenchPeers(arguments) => peers::compare(&workspace, &arguments),
        Task::BenchAgainst { reference, filter } => {
            guard::compare(&workspace, &reference, filter.as_deref())
        }
        Task::GpuCheck { build_only } => gpu_check::check(&workspace, build_only),
        Task::Dist => print(&dist::build(&workspace)?.to_string_lossy()),
        Task::CheckInstalls(routes) => installs::check(&workspace, &routes),
        Task::Sample(source) => sample::cut(source, &workspace.path(sample::FOLDER)),
    }
}
