//! The `gradkiln` command, run as a user runs it.

mod bad_input;
mod custom;
mod data_sets;
mod examples;
mod format_1;
mod format_2;
mod inspecting;
mod messy_arrays;
mod messy_photos;
mod messy_tables;
#[cfg(target_os = "linux")]
mod mishaps;
#[cfg(unix)]
mod mlflow;
mod onnx_operations;
mod own_data;
#[cfg(target_os = "linux")]
mod parallel;
mod recipes;
#[cfg(unix)]
mod resuming;
mod searching;
mod shipping;
mod stored_runs;
mod table_columns;
mod table_questions;
mod text_decoders;
mod text_encoders;
mod training;
mod tutorial;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use gradkiln::backend::Random;
use serde_json::Value;
use tempfile::TempDir;

/// A quick run, for tests of anything but learning.
const QUICK: &str = "--model mlp --set model.hidden_dim=8 --limit-train-batches 4 --epochs 2";

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn fixture(name: &str) -> PathBuf {
    repository().join("tests/fixtures").join(name)
}

/// Standard normal numbers, the same for each `seed`.
fn normals(seed: u64) -> impl FnMut() -> f64 {
    let mut random = Random::new(seed, "normals", 0, 0);
    move || {
        let radius = (-2.0 * (1.0 - random.uniform()).ln()).sqrt();
        radius * (std::f64::consts::TAU * random.uniform()).cos()
    }
}

/// The cells of one column of what `predict` printed, without its header.
fn column(csv: &str, index: usize) -> Vec<&str> {
    csv.lines().skip(1).map(|line| line.split(',').nth(index).unwrap()).collect()
}

/// The numbers under a heading of what `predict` printed.
fn numbers(csv: &str, heading: &str) -> Vec<f64> {
    let index = csv.lines().next().unwrap().split(',').position(|name| name == heading);
    let cells = column(csv, index.unwrap_or_else(|| panic!("there is no `{heading}`")));
    cells.into_iter().map(|cell| cell.parse().unwrap()).collect()
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Another processor rounds in another way.
#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-4 * expected.abs().max(1.0), "{found} is not {expected}");
}

/// An empty folder to run the command in.
struct Desk {
    folder: TempDir,
    program: &'static str,
}

impl Desk {
    fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("a desk é ").tempdir().unwrap();
        Self { folder, program: env!("CARGO_BIN_EXE_gradkiln-under-test") }
    }

    /// Runs the example `custom` instead.
    fn with_custom_command(self) -> Self {
        self.running(env!("CARGO_BIN_EXE_custom-under-test"))
    }

    fn running(self, program: &'static str) -> Self {
        Self { program, ..self }
    }

    /// With a copy of a folder of fixtures.
    fn with(fixtures: &str) -> Self {
        fn copy(from: &Path, to: &Path) {
            std::fs::create_dir_all(to).unwrap();
            for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
                match entry.file_type().unwrap().is_dir() {
                    true => copy(&entry.path(), &to.join(entry.file_name())),
                    false => drop(std::fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
                }
            }
        }
        let desk = Self::new();
        copy(&fixture(fixtures), &desk.path(""));
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    fn read_json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    fn write_table(&self, name: &str, header: &str, rows: usize, row: impl FnMut(usize) -> String) {
        self.write(name, format!("{header}\n{}\n", Vec::from_iter((0..rows).map(row)).join("\n")));
    }

    /// With no library path, an empty cache and no way to download. Tests run side by side, so
    /// each takes one thread.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(self.program);
        command
            .args(line.split_whitespace())
            .current_dir(self.folder.path())
            .env_remove("RUST_BACKTRACE")
            .env_remove("LD_LIBRARY_PATH");
        command
            .env("GRADKILN_CACHE", self.path("cache"))
            .env("GRADKILN_MIRROR_ONLY", "1")
            .env_remove("GRADKILN_MIRROR");
        command
            .env("OMP_NUM_THREADS", "1")
            .env("MKL_NUM_THREADS", "1")
            .env("CUDA_VISIBLE_DEVICES", "");
        command
    }

    #[track_caller]
    fn expect(&self, status: i32, line: &str) -> (String, String) {
        let Output { status: found, stdout, stderr } = self.command(line).output().unwrap();
        let (stdout, stderr) =
            (String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap());
        assert_eq!(found.code(), Some(status), "gradkiln {line}\n{stderr}");
        (stdout, stderr)
    }

    /// Standard output of a command that succeeds.
    #[track_caller]
    fn run(&self, line: &str) -> String {
        self.expect(0, line).0
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    /// One of the final values of `train` with these flags.
    #[track_caller]
    fn trained(&self, flags: &str, metric: &str) -> f64 {
        self.json(&format!("train {flags}"))["metrics"][metric].as_f64().unwrap()
    }

    /// Standard error of a command that succeeds.
    #[track_caller]
    fn notes(&self, line: &str) -> String {
        self.expect(0, line).1
    }

    /// The command ends with the summary in the file `expected`, but for rounding.
    #[track_caller]
    fn assert_ends_as(&self, line: &str, expected: &str) {
        let (found, expected) = (self.json(line), self.read_json(expected));
        assert_eq!(
            (&found["steps"], &found["examples"]),
            (&expected["steps"], &expected["examples"])
        );
        for (name, value) in expected["metrics"].as_object().unwrap() {
            assert_near(found["metrics"][name].as_f64().unwrap(), value.as_f64().unwrap());
        }
    }

    /// The command prints the CSV in the file `expected`, but for rounding.
    #[track_caller]
    fn assert_prints(&self, line: &str, expected: &str) {
        let texts = [self.run(line), self.text(expected)];
        let [found, expected] =
            texts.each_ref().map(|text| Vec::from_iter(text.split([',', '\n'])));
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.into_iter().zip(expected) {
            match (found.parse(), expected.parse()) {
                (Ok(found), Ok(expected)) => assert_near(found, expected),
                _ => assert_eq!(found, expected),
            }
        }
    }

    /// The command exits with 2, and its message has each of `parts`.
    #[track_caller]
    fn refuses(&self, line: &str, parts: &[&str]) {
        let (_, message) = self.expect(2, line);
        assert!(parts.iter().all(|part| message.contains(part)), "gradkiln {line}\n{message}");
    }

    /// The lines of a run's `metrics.jsonl`, without their times.
    fn logged(&self, run: &str) -> Vec<Value> {
        let text = String::from_utf8(self.read(&format!("{run}/metrics.jsonl"))).unwrap();
        let mut lines: Vec<Value> =
            text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        lines
            .iter_mut()
            .for_each(|line| drop(line.as_object_mut().unwrap().remove("train_seconds")));
        lines
    }

    fn per_epoch(&self, run: &str, name: &str) -> Vec<f64> {
        self.logged(run)
            .iter()
            .filter(|line| line["kind"] == "epoch")
            .map(|line| line[name].as_f64().unwrap())
            .collect()
    }

    #[track_caller]
    fn assert_same_weights(&self, first: &str, second: &str) {
        let weights = |run| self.read(&format!("{run}/model.safetensors"));
        assert!(weights(first) == weights(second), "the weights of {first} and {second} differ");
    }

    /// IDX files of `examples` images of 8×8, whose brightness tells their class of three.
    fn write_idx(&self, folder: &str, examples: u8) {
        let labels: Vec<_> = (0..examples).map(|index| index % 3).collect();
        let pixels = labels.iter().zip(0..).flat_map(|(label, index)| {
            (0..64_u32).map(move |at| label * 80 + ((at * 7 + index * 13) % 90) as u8)
        });
        let images =
            [0, 0, 8, 3, 0, 0, 0, examples, 0, 0, 0, 8, 0, 0, 0, 8].into_iter().chain(pixels);
        self.write(&format!("{folder}/train-images-idx3-ubyte"), Vec::from_iter(images));
        self.write(
            &format!("{folder}/train-labels-idx1-ubyte"),
            [&[0, 0, 8, 1, 0, 0, 0, examples], &labels[..]].concat(),
        );
    }
}
