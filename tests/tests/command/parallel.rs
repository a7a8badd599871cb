//! Runs in several processes.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use gradkiln::Tensor;
use serde_json::Value;

use crate::resuming::{EVERYTHING, lines_logged, wait_until};
use crate::{Desk, QUICK};

/// 225 training examples, so the last batch has one, and 25 for validation.
const MLP: &str = "train --data data --model mlp --batch-size 16 --log-every 1";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write_idx("data", 250);
    desk
}

#[track_caller]
fn assert_near_values(first: &Value, second: &Value, tolerance: f64) {
    let [first, second] = [first, second].map(|values| values.as_object().unwrap());
    assert!(first.keys().eq(second.keys()), "{first:?} and {second:?}");
    for (name, value) in first {
        let gap = value.as_f64().zip(second[name].as_f64()).map(|(a, b)| (a - b).abs());
        let is_near = gap.map_or(*value == second[name], |gap| gap <= tolerance);
        assert!(is_near, "{name} in {first:?} and {second:?}");
    }
}

#[track_caller]
fn assert_near_runs(desk: &Desk, runs: [&str; 2], tolerance: f64) {
    let [first, second] = runs.map(|run| desk.logged(run));
    assert_eq!(first.len(), second.len());
    first.iter().zip(&second).for_each(|(a, b)| assert_near_values(a, b, tolerance));

    let [first, second] = runs.map(|run| {
        let weights = Tensor::read_safetensors(desk.path(&format!("{run}/model.safetensors")));
        BTreeMap::from_iter(weights.unwrap())
    });
    for (name, weights) in first {
        let gap = (weights - &second[&name]).abs().max().double_value(&[]);
        assert!(gap <= tolerance, "{name} differs by {gap} in {runs:?}");
    }
}

#[test]
fn two_and_three_processes_give_the_losses_weights_and_metrics_of_one() {
    let desk = desk();
    let alone = desk.json(&format!("{MLP} --epochs 3 --out 1"));
    for processes in ["2", "3"] {
        let line = format!("{MLP} --epochs 3 --nproc {processes} --out {processes} --json");
        let (summary, notes) = desk.expect(0, &line);
        assert_near_runs(&desk, ["1", processes], 1e-5);
        assert_eq!(serde_json::from_str::<Value>(&summary).unwrap()["examples"], alone["examples"]);
        assert_eq!(notes.matches("epoch 3/3").count(), 1, "{notes}");

        let line = format!("{MLP} --epochs 0 --load 1/model.safetensors --nproc {processes}");
        let metrics = &desk.json(&line)["metrics"];
        assert_eq!(metrics["val/accuracy"], alone["metrics"]["val/accuracy"]);
        assert_near_values(metrics, &alone["metrics"], 1e-6);
    }
}

#[test]
fn a_run_goes_on_in_mid_epoch_with_another_number_of_processes() {
    let desk = desk();
    let line = format!("{MLP} --epochs 2 --accumulate 2 --resume");
    desk.run(&format!("{line} --out unbroken"));
    for (processes, steps) in [(2, 3), (3, 11), (1, 16)] {
        desk.run(&format!("{line} --out run --nproc {processes} --max-steps {steps}"));
    }
    assert_near_runs(&desk, ["unbroken", "run"], 1e-5);
    let (_, notes) = desk.expect(0, &format!("{line} --out run --nproc 2 --max-steps 16"));
    assert_eq!(notes.matches("already done").count(), 1, "{notes}");
}

/// A run that has begun to train.
struct Running {
    launcher: Child,
    /// Process numbers by rank.
    workers: Vec<u32>,
}

impl Running {
    fn start(desk: &Desk, line: &str) -> Self {
        let target = lines_logged(desk) + 8;
        let mut launcher = desk.command(line).stderr(Stdio::piped()).spawn().unwrap();
        wait_until(&mut launcher, || lines_logged(desk) >= target);

        let numbers = fs::read_dir("/proc").unwrap().flatten();
        let numbers = numbers.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let is_child = |&id: &u32| status(id).is_some_and(|(_, parent)| parent == launcher.id());
        let mut workers: Vec<u32> = numbers.filter(is_child).collect();
        workers.sort_by_key(|id| {
            let variables = fs::read(format!("/proc/{id}/environ")).unwrap();
            variables
                .split(|&byte| byte == 0)
                .find(|pair| pair.starts_with(b"RANK="))
                .map(Vec::from)
        });
        Self { launcher, workers }
    }

    /// The exit status and standard error, once no process is left.
    fn end(&mut self) -> (Option<i32>, String) {
        let notes = std::io::read_to_string(self.launcher.stderr.take().unwrap()).unwrap();
        let (code, deadline) =
            (self.launcher.wait().unwrap().code(), Instant::now() + Duration::from_secs(60));
        while self.workers.iter().any(|&id| status(id).is_some_and(|(state, _)| state != "Z")) {
            assert!(Instant::now() < deadline, "a worker is left");
            std::thread::sleep(Duration::from_millis(10));
        }
        (code, notes)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop((self.launcher.kill(), self.launcher.wait()));
    }
}

/// The state and the parent of a process.
fn status(id: u32) -> Option<(String, u32)> {
    let text = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    let mut fields = text.rsplit_once(") ")?.1.split(' ');
    Some((fields.next()?.into(), fields.next()?.parse().ok()?))
}

fn send(name: &str, id: u32) {
    assert!(
        Command::new("sh").args(["-c", &format!("kill {name} {id}")]).status().unwrap().success()
    );
}

/// The addresses on which a process listens, in the kernel's hexadecimal.
fn listening(id: u32) -> Vec<String> {
    let files = fs::read_dir(format!("/proc/{id}/fd")).unwrap().flatten();
    let files: Vec<_> = files.filter_map(|entry| fs::read_link(entry.path()).ok()).collect();
    let tables = ["tcp", "tcp6"]
        .map(|name| fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default());
    let rows = tables
        .iter()
        .flat_map(|table| table.lines())
        .map(|row| Vec::from_iter(row.split_whitespace()));
    rows.filter(|row| row[3] == "0A" && files.contains(&format!("socket:[{}]", row[9]).into()))
        .map(|row| row[1].split(':').next().unwrap().into())
        .collect()
}

#[test]
fn a_run_whose_processes_are_killed_or_signalled_ends_as_one_never_stopped() {
    let desk = desk();
    let line = format!("{EVERYTHING} --schedule constant --nproc 2 --checkpoint-every 3 --resume");
    let endless = format!("{line} --epochs 100000 --out run");

    for rank in [1, 0] {
        let mut run = Running::start(&desk, &endless);
        send("-KILL", run.workers[rank]);
        let (status, notes) = run.end();
        let expected = format!("error: rank {rank}: the process was killed by signal 9\n");
        assert!(status == Some(1) && notes.ends_with(&expected), "{notes}");
    }

    let mut run = Running::start(&desk, &endless);
    assert!(listening(run.launcher.id()).is_empty());
    run.workers.iter().for_each(|&id| assert_eq!(listening(id), ["0100007F"]));
    send("-STOP", run.workers[1]);
    send("-KILL", run.launcher.id());
    assert_eq!(run.end().0, None);

    let mut run = Running::start(&desk, &endless);
    send("-TERM", run.launcher.id());
    let (status, notes) = run.end();
    assert!(
        status == Some(143)
            && notes.ends_with("\nto resume, repeat the command with --out run --resume\n"),
        "{notes}"
    );

    let summary: Value = serde_json::from_slice(&desk.read("run/summary.json")).unwrap();
    let rest = format!("{endless} --max-steps {}", summary["steps"].as_u64().unwrap() + 30);
    desk.run(&rest);
    desk.run(&format!("{rest} --out unbroken"));
    desk.assert_same_weights("unbroken", "run");
    assert_near_runs(&desk, ["unbroken", "run"], 1e-12);
}

#[test]
fn a_stuck_rank_is_named_and_killed() {
    let desk = desk();
    let mut run = Running::start(
        &desk,
        &format!("{MLP} --epochs 100000 --nproc 3 --rank-timeout 10s --out run"),
    );
    send("-STOP", run.workers[1]);
    let (status, notes) = run.end();
    let expected = "error: rank 1: it has died, or was stuck for 10s\n";
    assert!(status == Some(1) && notes.ends_with(expected), "{notes}");
}

#[test]
fn a_failure_is_told_once_with_the_status_of_one_process() {
    let desk = desk();
    desk.run(&format!("train {QUICK} --out taken"));
    for (status, flags, cause) in [
        (2, "--out taken", "already holds a run"),
        (2, "--data ./absent", "absent"),
        (2, "--batch-size 1", "1 is too few for 2"),
        (1, "--optim sgd --lr 1e30", "training diverged"),
    ] {
        let (_, notes) = desk.expect(status, &format!("train {QUICK} --nproc 2 {flags}"));
        assert!(notes.matches("error: ").count() == 1 && notes.contains(cause), "{notes}");
    }
}

#[test]
fn processes_are_refused_where_they_make_no_sense() {
    let desk = Desk::new();
    desk.refuses("train --nproc 0", &["from 1 to 256"]);
    desk.refuses("train --nproc 2 --rank-timeout 0s", &["at least a second"]);
    desk.refuses("search --nproc 2", &["--workers"]);
    desk.refuses("eval run --data data --nproc 2", &["one process"]);
    desk.refuses("predict run data --nproc 2", &["one process"]);

    for (variables, flags, cause) in [
        (&[("WORLD_SIZE", "two")][..], "", "WORLD_SIZE cannot be `two`"),
        (&[("WORLD_SIZE", "2")], "", "RANK is not set"),
        (&[("WORLD_SIZE", "2"), ("RANK", "2")], "", "must be below WORLD_SIZE"),
        (&[("WORLD_SIZE", "2"), ("RANK", "1")], "", "MASTER_ADDR is not set"),
        (&[("WORLD_SIZE", "2"), ("RANK", "1")], "--nproc 2", "torchrun"),
    ] {
        let mut command = desk.command(&format!("train {flags}"));
        command.env_remove("RANK").env_remove("MASTER_ADDR").envs(variables.iter().copied());
        let output = command.output().unwrap();
        let notes = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && notes.contains(cause), "{notes}");
    }
}
