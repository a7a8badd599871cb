//! The workspace's automation, run as `cargo xtask`. It has to build before libtorch exists.

mod dist;
mod executables;
mod files;
mod gpu_check;
mod guard;
mod installs;
mod newest;
mod peers;
mod process;
mod python;
mod sample;
mod snapshot;
mod task;
mod workspace;

use std::env;
use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::Result;
use gradkiln_fetch::Fetcher;

use process::{exec, print, say};
use task::{Task, USAGE};
use workspace::Workspace;

fn main() -> ExitCode {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let outcome = match arguments.split_first() {
        Some((rustc, rest)) if guard::is_wrapping_rustc() => {
            Ok(exec(Command::new(rustc).args(rest)))
        }
        _ => Task::parse(&arguments).map(run),
    };
    let (message, status) = match outcome {
        Ok(Ok(())) => return ExitCode::SUCCESS,
        Ok(Err(error)) => (format!("{error:#}"), 1),
        Err(problem) => (format!("{problem}\n\n{USAGE}"), 2),
    };
    say(&format!("error: {message}"));
    ExitCode::from(status)
}

fn run(task: Task) -> Result<()> {
    let workspace = Workspace::current()?;
    match task {
        Task::Help => print(USAGE),
        Task::Setup(flavor) => {
            let libtorch = workspace.set_up(flavor)?;
            let devices = if libtorch.has_cuda() { "CPU and CUDA" } else { "CPU" };
            let root = libtorch.root().display();
            let version = libtorch.release().libtorch;
            print(&format!("libtorch {version} ({devices}) is ready in {root}"))
        }
        Task::Data(data_set) => {
            print(&Fetcher::from_env()?.verbose(true).data_set(data_set)?.to_string_lossy())
        }
        Task::Train(arguments) => {
            workspace.set_up(None)?;
            exec(workspace.command(workspace.build_gradkiln()?).arg("train").args(arguments))
        }
        Task::Test(arguments) => {
            workspace.set_up(None)?;
            let test = ["test", "--workspace", "--all-features"];
            exec(workspace.cargo().args(test).args(arguments))
        }
        Task::TestNewest(arguments) => newest::test(&workspace, &arguments),
        Task::Bench(arguments) => {
            workspace.set_up(None)?;
            let bench = ["bench", "--package", "gradkiln-benches", "--"];
            exec(workspace.cargo().args(bench).args(arguments))
        }
        Task::BenchPeers(arguments) => {
            peers::compare(&workspace, "peers", "compare.py", &arguments)
        }
        Task::BenchInfer(arguments) => {
            // By itself, so that it has no feature that only another crate asks for.
            let infer = ["--package", "gradkiln-infer", "--bins", "--example", "timing"];
            process::run(workspace.cargo().args(["build", "--release"]).args(infer))?;
            peers::compare(&workspace, "infer", "benchmark.py", &arguments)
        }
        Task::BenchText(arguments) => {
            peers::compare(&workspace, "text", "benchmark.py", &arguments)
        }
        Task::BenchTables(arguments) => peers::compare_on_tables(&workspace, &arguments),
        Task::BenchAgainst { reference, filter } => {
            guard::compare(&workspace, &reference, filter.as_deref())
        }
        Task::GpuCheck { build_only } => gpu_check::check(&workspace, build_only),
        Task::Dist => print(&dist::build(&workspace)?.to_string_lossy()),
        Task::CheckInstalls(routes) => installs::check(&workspace, &routes),
        Task::Sample(source) => sample::extract(source, &workspace.path(sample::FOLDER)),
    }
}
