//! The command line. It is parsed by hand, since every new user waits for this program to compile.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use gradkiln_fetch::DataSet;
use gradkiln_fetch::setup::Flavor;

use crate::installs::Route;

pub(crate) const USAGE: &str = "\
Usage: cargo xtask COMMAND

  train [ARGS]                  build in release mode, and run `gradkiln train ARGS`
  test [ARGS]                   run every test; ARGS go to `cargo test`
  test --newest [ARGS]          the same, with the newest `tch` and its libtorch
  bench [ARGS]                  run the benchmarks; ARGS go to criterion
  bench --peers [ARGS]          compare with the Python tools
  bench tables [ARGS]           compare with CatBoost and LightGBM on real tables
  bench text [ARGS]             compare with transformers and PEFT on the hub's models
  bench infer [--parity]        compare gradkiln-infer with ONNX Runtime
  bench --against REF [FILTER]  compare with another commit, and fail on a slowdown
  gpu-check [--build-only]      bundle the GPU tests and benchmark, and run them
  dist                          pack the command and its libraries into target/dist
  check-installs [ROUTE...]     try the ways to install, outside the checkout
  setup [--device cpu|cuda]     find or download libtorch, after which plain cargo works
  data NAME                     download and check a data set, and print its folder
  sample [--from DIR]           extract the embedded sample from Fashion-MNIST again

A command that needs libtorch does the set-up itself.";

#[derive(Debug, PartialEq)]
pub(crate) enum Task {
    Help,
    Setup(Option<Flavor>),
    Data(DataSet),
    Train(Vec<OsString>),
    Test(Vec<OsString>),
    TestNewest(Vec<OsString>),
    Bench(Vec<OsString>),
    BenchPeers(Vec<OsString>),
    BenchTables(Vec<OsString>),
    BenchText(Vec<OsString>),
    BenchInfer(Vec<OsString>),
    BenchAgainst { reference: OsString, filter: Option<OsString> },
    GpuCheck { build_only: bool },
    Dist,
    CheckInstalls(Vec<Route>),
    Sample(Option<PathBuf>),
}

impl Task {
    pub(crate) fn parse(arguments: &[OsString]) -> Result<Self> {
        let (command, rest) = arguments.split_first().context("a command is needed")?;
        let asks_for_help = arguments.iter().any(|word| word == "--help" || word == "-h");
        let has_against = rest.iter().any(|word| word.to_string_lossy().starts_with("--against"));
        Ok(match command.to_str().unwrap_or_default() {
            "train" => Self::Train(rest.to_vec()),
            "test" if rest.first().is_some_and(|word| word == "--newest") => {
                Self::TestNewest(rest[1..].to_vec())
            }
            "test" => Self::Test(rest.to_vec()),
            "bench" if has_against && asks_for_help => Self::Help,
            "bench" if has_against => against(rest)?,
            "bench" if rest.first().is_some_and(|word| word == "tables") => {
                Self::BenchTables(rest[1..].to_vec())
            }
            "bench" if rest.first().is_some_and(|word| word == "text") => {
                Self::BenchText(rest[1..].to_vec())
            }
            "bench" if rest.first().is_some_and(|word| word == "infer") => {
                Self::BenchInfer(rest[1..].to_vec())
            }
            "bench" if rest.iter().any(|word| word == "--peers") => {
                Self::BenchPeers(rest.iter().filter(|&word| word != "--peers").cloned().collect())
            }
            "bench" => Self::Bench(rest.to_vec()),
            word if asks_for_help || word == "help" => Self::Help,
            "setup" => Self::Setup(only_option("--device", rest)?.map(flavor).transpose()?),
            "data" => Self::Data(data_set(rest)?),
            "gpu-check" => match rest {
                [] => Self::GpuCheck { build_only: false },
                [flag] if flag == "--build-only" => Self::GpuCheck { build_only: true },
                _ => bail!("`gpu-check` takes only `--build-only`"),
            },
            "dist" if rest.is_empty() => Self::Dist,
            "dist" => bail!("`dist` takes no arguments"),
            "check-installs" => Self::CheckInstalls(routes(rest)?),
            "sample" => Self::Sample(only_option("--from", rest)?.map(PathBuf::from)),
            _ => bail!("there is no command `{}`", command.display()),
        })
    }
}

/// The value of a command's one option, as in `--name VALUE` or `--name=VALUE`.
fn only_option(name: &str, arguments: &[OsString]) -> Result<Option<OsString>> {
    let value = match arguments {
        [] => return Ok(None),
        [flag, value] if flag == name => Some(value.clone()),
        [joined] => joined
            .to_str()
            .and_then(|word| Some(word.strip_prefix(name)?.strip_prefix('=')?.into())),
        _ => None,
    };
    value.map(Some).with_context(|| format!("this command takes only `{name}`, with a value"))
}

/// The filter may come before or after `--against REF`.
fn against(arguments: &[OsString]) -> Result<Task> {
    let is_flag = |word: &OsString| word.to_string_lossy().starts_with('-');
    let (option, filter) = match arguments {
        [filter, option @ ..] if !is_flag(filter) => (option, Some(filter)),
        [option @ .., last] if only_option("--against", arguments).is_err() => (option, Some(last)),
        option => (option, None),
    };
    match only_option("--against", option) {
        Ok(Some(reference)) if !is_flag(&reference) && !filter.is_some_and(is_flag) => {
            Ok(Task::BenchAgainst { reference, filter: filter.cloned() })
        }
        _ => bail!("`bench --against` takes a commit, and at most a filter"),
    }
}

fn routes(names: &[OsString]) -> Result<Vec<Route>> {
    let known = Route::ALL.map(Route::name);
    if let Some(unknown) = names.iter().find(|&name| !known.iter().any(|known| name == &**known)) {
        bail!("`check-installs` takes any of {}, not `{}`", known.join(", "), unknown.display());
    }
    let is_wanted = |route: &Route| names.is_empty() || names.contains(&route.name().into());
    Ok(Route::ALL.into_iter().filter(is_wanted).collect())
}

fn flavor(name: OsString) -> Result<Flavor> {
    name.to_str()
        .and_then(Flavor::from_name)
        .with_context(|| format!("`--device` takes `cpu` or `cuda`, not `{}`", name.display()))
}

fn data_set(arguments: &[OsString]) -> Result<DataSet> {
    let found = match arguments {
        [name] => name.to_str().and_then(DataSet::from_name),
        _ => None,
    };
    found.with_context(|| {
        let names: Vec<&str> = DataSet::ALL.iter().map(|data_set| data_set.name()).collect();
        format!("`data` takes one of {}", names.join(", "))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<OsString> {
        line.split_whitespace().map(OsString::from).collect()
    }

    #[test]
    fn reads_each_command() {
        let against = |filter: Option<&str>| Task::BenchAgainst {
            reference: "main".into(),
            filter: filter.map(Into::into),
        };
        for (line, task) in [
            ("setup", Task::Setup(None)),
            ("setup --device cuda", Task::Setup(Some(Flavor::Cuda))),
            ("setup --device=cpu", Task::Setup(Some(Flavor::Cpu))),
            ("setup --help", Task::Help),
            ("data cifar10", Task::Data(DataSet::Cifar10)),
            ("train --help", Task::Train(words("--help"))),
            ("test -- --ignored", Task::Test(words("-- --ignored"))),
            ("test --newest adam", Task::TestNewest(words("adam"))),
            ("bench adamw", Task::Bench(words("adamw"))),
            ("bench mlp --peers", Task::BenchPeers(words("mlp"))),
            ("bench tables", Task::BenchTables(vec![])),
            ("bench tables --suite more", Task::BenchTables(words("--suite more"))),
            ("bench tables --help", Task::BenchTables(words("--help"))),
            ("bench text lora", Task::BenchText(words("lora"))),
            ("bench infer --parity", Task::BenchInfer(words("--parity"))),
            ("bench -- tables", Task::Bench(words("-- tables"))),
            ("bench --against main", against(None)),
            ("bench --against=main", against(None)),
            ("bench --against main adam", against(Some("adam"))),
            ("bench --against=main adam", against(Some("adam"))),
            ("bench adam --against main", against(Some("adam"))),
            ("gpu-check --build-only", Task::GpuCheck { build_only: true }),
            ("dist", Task::Dist),
            ("check-installs", Task::CheckInstalls(Route::ALL.into())),
            ("check-installs cli search", Task::CheckInstalls(vec![Route::Search, Route::Cli])),
            ("sample --from here", Task::Sample(Some("here".into()))),
        ] {
            assert_eq!(Task::parse(&words(line)).unwrap(), task, "{line}");
        }
    }

    #[test]
    fn says_what_would_be_right() {
        for (line, hint) in [
            ("", "a command is needed"),
            ("trian", "no command `trian`"),
            ("setup --device", "only `--device`, with a value"),
            ("setup --device tpu", "`cpu` or `cuda`, not `tpu`"),
            ("bench --against", "takes a commit"),
            ("bench --against main --peers", "takes a commit"),
            ("bench --against main a b", "takes a commit"),
            ("check-installs deb", "any of archive, search, cli"),
            ("data imagenet", "one of mnist, fashion-mnist"),
        ] {
            let message = Task::parse(&words(line)).unwrap_err().to_string();
            assert!(message.contains(hint), "{line}: {message}");
        }
    }
}
