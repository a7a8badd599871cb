//! Sets libtorch up for builds outside gradkiln's checkout.
//!
//! `torch-sys` has to find `LIBTORCH` in its environment, and no build script can put it there.

mod init;
mod package;

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use gradkiln_fetch::Release;
use gradkiln_fetch::setup::{Flavor, Setup, check_compiler};

const USAGE: &str = "\
Finds or downloads libtorch, and passes it to cargo.

Usage:
  gradkiln-setup install [--device cpu|cuda] ARGS...   run `cargo install --locked ARGS...` with libtorch
  gradkiln-setup init [--device cpu|cuda]              make plain cargo work in this package
  gradkiln-setup --version

Without `--device`, CUDA is taken if NVIDIA's driver is installed.

Example:
  gradkiln-setup install --locked --git URL gradkiln-cli";

enum Request {
    Help,
    Version,
    Install { flavor: Option<Flavor>, arguments: Vec<OsString> },
    Init { flavor: Option<Flavor> },
}

fn main() -> ExitCode {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let (message, status) = match parse(&arguments).map(run) {
        Ok(Ok(())) => return ExitCode::SUCCESS,
        Ok(Err(error)) => (format!("{error:#}"), 1),
        Err(problem) => (format!("{problem}\n\n{USAGE}"), 2),
    };
    say(&format!("error: {message}"));
    ExitCode::from(status)
}

fn parse(arguments: &[OsString]) -> Result<Request> {
    if arguments.iter().any(|word| word == "--help" || word == "-h") {
        return Ok(Request::Help);
    }
    let (command, rest) = arguments.split_first().context("a command is needed")?;
    let (flavor, rest) = take_device(rest)?;
    match (command.to_str(), rest.first()) {
        (Some("--version" | "-V"), None) => Ok(Request::Version),
        (Some("install"), Some(_)) => Ok(Request::Install { flavor, arguments: rest }),
        (Some("install"), None) => bail!("`install` needs the arguments for `cargo install`"),
        (Some("init"), None) => Ok(Request::Init { flavor }),
        (Some("init"), Some(extra)) => bail!("`init` does not take `{}`", extra.display()),
        _ => bail!("there is no command `{}`", command.display()),
    }
}

/// Splits `--device` and its value from the other arguments.
fn take_device(arguments: &[OsString]) -> Result<(Option<Flavor>, Vec<OsString>)> {
    let (mut flavor, mut rest) = (None, Vec::new());
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        let name = match argument.to_str().and_then(|word| word.strip_prefix("--device")) {
            Some("") => arguments.next().and_then(|value| value.to_str()),
            Some(joined) => joined.strip_prefix('='),
            None => {
                rest.push(argument.clone());
                continue;
            }
        };
        flavor =
            Some(name.and_then(Flavor::from_name).context("`--device` takes `cpu` or `cuda`")?);
    }
    Ok((flavor, rest))
}

fn run(request: Request) -> Result<()> {
    match request {
        Request::Help => Ok(writeln!(io::stdout(), "{USAGE}")?),
        Request::Version => {
            let version = env!("CARGO_PKG_VERSION");
            let (oldest, newest) = (Release::ALL[0].tch, Release::NEWEST.tch);
            Ok(writeln!(io::stdout(), "gradkiln-setup {version}, for tch {oldest} to {newest}")?)
        }
        Request::Install { flavor, arguments } => install(&setup()?, flavor, &arguments),
        Request::Init { flavor } => init::init(&setup()?, flavor),
    }
}

fn setup() -> Result<Setup> {
    check_compiler()?;
    Ok(Setup::from_env()?)
}

fn install(setup: &Setup, flavor: Option<Flavor>, arguments: &[OsString]) -> Result<()> {
    let libtorch = setup.libtorch(release_to_install(arguments), flavor)?;
    let root = libtorch.root().display();
    say(&format!("Building against the libtorch in {root}, which has to stay there"));
    let mut install = cargo();
    install.arg("install").args(arguments).env("LIBTORCH", libtorch.root());
    // Without its lock file, cargo would take the newest `tch`, whatever the libtorch is.
    if !arguments.iter().any(|word| word == "--locked") {
        install.arg("--locked");
    }
    // Cargo would skip a revision that is installed, though libtorch may be another by now.
    if !arguments.iter().any(|word| word == "--force" || word == "-f") {
        install.arg("--force");
    }
    ensure!(install.status().context("cannot run cargo")?.success(), "`cargo install` failed");
    if cfg!(windows) {
        say(&format!("Add {} to PATH, where Windows looks for DLLs", libtorch.lib_dir().display()));
    }
    Ok(())
}

/// Only a package on this disk shows its lock file. Any other is taken to be one of gradkiln's.
fn release_to_install(arguments: &[OsString]) -> Release {
    let joined = arguments.iter().find_map(|word| word.to_str()?.strip_prefix("--path="));
    let apart = arguments.iter().skip_while(|&word| word != "--path").nth(1);
    let package = joined.map(Path::new).or(apart.map(Path::new));
    (package.and_then(|package| package.canonicalize().ok()))
        .and_then(|package| Release::locked_in(Release::workspace_of(&package)?))
        .unwrap_or(Release::DEFAULT)
}

fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// Not `eprintln!`, which panics on a closed pipe.
fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}
