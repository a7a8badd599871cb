//! Runs that are stopped, killed and resumed.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use gradkiln::backend::Random;

use crate::{Desk, QUICK};

/// Dropout, augmentation, batch normalisation, Muon, a schedule, and a short last batch.
pub(crate) const EVERYTHING: &str = "train mnist --data data --batch-size 8 --epochs 12 --log-every 1 \
    --set model.widths=[8,8] --set model.pools=[0] --set model.dropout=0.2 --set augment.flip=true";

pub(crate) fn start(desk: &Desk, line: &str) -> Child {
    desk.command(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

/// Spins until `condition` holds or `child` has ended.
pub(crate) fn wait_until(child: &mut Child, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() && child.try_wait().unwrap().is_none() {
        assert!(Instant::now() < deadline, "the run made no progress");
        std::thread::yield_now();
    }
}

/// Sends a signal, and returns the exit status.
pub(crate) fn signal(mut child: Child, name: &str) -> Option<i32> {
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill {name} {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    child.wait().unwrap().code()
}

pub(crate) fn lines_logged(desk: &Desk) -> usize {
    std::fs::read(desk.path("run/metrics.jsonl"))
        .map_or(0, |log| log.iter().filter(|&&byte| byte == b'\n').count())
}

fn is_writing_a_checkpoint(desk: &Desk) -> bool {
    let mut entries =
        std::fs::read_dir(desk.path("run/checkpoints")).into_iter().flatten().flatten();
    entries.any(|entry| entry.file_name().to_string_lossy().ends_with(".partial"))
}

/// TensorBoard's events differ only in their times, which have a fixed size.
fn assert_same_run(desk: &Desk, first: &str, second: &str) {
    desk.assert_same_weights(first, second);
    assert_eq!(desk.logged(first), desk.logged(second));
    let events = |run| desk.read(&format!("{run}/tensorboard/events.out.tfevents.gradkiln")).len();
    assert_eq!(events(first), events(second));
}

#[test]
fn a_run_killed_twenty_times_ends_as_one_never_killed() {
    let desk = Desk::new();
    desk.write_idx("data", 250);
    desk.run(&format!("{EVERYTHING} --out unbroken"));

    let line = format!("{EVERYTHING} --checkpoint-every 3 --out run --resume");
    let mut random = Random::new(0, "kills", 0, 0);
    let (mut kills, mut kills_in_a_write) = (0, 0);
    for round in 0..20 {
        let (mut child, target) = (start(&desk, &line), lines_logged(&desk) + 1 + random.below(12));
        wait_until(&mut child, || lines_logged(&desk) >= target);
        if round % 2 == 0 {
            wait_until(&mut child, || is_writing_a_checkpoint(&desk));
        }
        child.kill().unwrap();
        kills += usize::from(child.wait().unwrap().code().is_none());
        kills_in_a_write += usize::from(is_writing_a_checkpoint(&desk));
    }
    desk.run(&line);
    assert_same_run(&desk, "unbroken", "run");
    // How many land where depends on the machine, so the floor is low.
    assert!(
        kills >= 2 && kills_in_a_write >= 1,
        "{kills} kills, {kills_in_a_write} of them in a write"
    );
    println!("{kills} kills, {kills_in_a_write} of them in a write");
}

#[test]
fn a_signal_saves_a_checkpoint_and_a_second_process_is_kept_out() {
    let desk = Desk::new();
    desk.write_idx("data", 250);
    let endless = format!("{EVERYTHING} --epochs 100000 --schedule constant --out run --resume");
    for (name, status) in [("-INT", 130), ("-TERM", 143)] {
        let (mut child, target) = (start(&desk, &endless), lines_logged(&desk) + 5);
        wait_until(&mut child, || lines_logged(&desk) >= target);
        desk.refuses(&endless, &["another run is using"]);
        assert_eq!(signal(child, name), Some(status));
    }

    let summary: serde_json::Value =
        serde_json::from_slice(&desk.read("run/summary.json")).unwrap();
    let steps = summary["steps"].as_u64().unwrap();
    assert!(
        summary["stop_reason"] == "interrupted"
            && desk.path(&format!("run/checkpoints/step-{steps:09}.safetensors")).exists()
    );
    desk.run(&format!("{endless} --max-steps {}", steps + 3));
    desk.run(&format!("{endless} --max-steps {} --out unbroken", steps + 3));
    assert_same_run(&desk, "unbroken", "run");
}

#[test]
fn a_run_stopped_in_or_after_an_epoch_goes_on_in_the_same_order() {
    let desk = Desk::new();
    desk.write_idx("data", 10);
    let line = "train --data data --model mlp --set model.dropout=0.5 --val none --batch-size 2 --epochs 2 --log-every 1 --resume";
    desk.run(&format!("{line} --out unbroken"));
    for steps in [3, 5, 7] {
        desk.run(&format!("{line} --max-steps {steps} --out {steps}"));
        assert_eq!(desk.json(&format!("{line} --out {steps}"))["steps"], 10);
        assert_same_run(&desk, "unbroken", &steps.to_string());
    }
}

#[test]
fn more_epochs_stretch_the_schedule_and_the_config_still_repeats_the_run() {
    let desk = Desk::new();
    let line = format!("train {QUICK} --lr 0.01 --schedule cosine --out run --resume");
    desk.run(&line);
    desk.run(&format!("{line} --epochs 3"));
    desk.run(&format!("{line} --epochs 4"));
    // The last step of each epoch, on a cosine over the steps that the run had then.
    for (found, (step, steps)) in
        desk.per_epoch("run", "lr").into_iter().zip([(3, 8), (7, 8), (11, 12), (15, 16)])
    {
        let share = f64::from(step) / f64::from(steps);
        assert!((found - 0.005 * (1.0 + (std::f64::consts::PI * share).cos())).abs() < 1e-12);
    }
    desk.run("train run/config.toml --out again");
    assert_same_run(&desk, "run", "again");
}

#[test]
fn a_finished_run_is_left_as_it_is_by_the_same_command_and_by_a_refused_one() {
    let desk = Desk::new();
    desk.write_idx("data", 30);
    let line = format!("train {QUICK} --data data --out run");
    let first = desk.json(&format!("{line} --resume"));
    let files = || {
        ["config.toml", "metrics.jsonl", "summary.json", "model.safetensors"]
            .map(|name| desk.read(&format!("run/{name}")))
    };
    let before = files();

    assert_eq!(desk.json(&format!("{line} --resume")), first);
    desk.refuses(&line, &["already holds a run", "--resume"]);
    desk.refuses(
        &format!("{line} --resume --set model.hidden_dim=9"),
        &["`model.hidden_dim` was 8, and is now 9"],
    );
    desk.write_idx("data", 33);
    desk.refuses(
        &format!("{line} --resume"),
        &["it had 30 examples when the run began, and has 33"],
    );
    desk.refuses(
        &format!("{line} --resume --epochs 3"),
        &["it had 30 examples when the run began, and has 33"],
    );
    assert!(files() == before);
}

#[test]
fn a_write_that_fails_part_way_is_named_and_loses_no_checkpoint() {
    let desk = Desk::new();
    let line = format!("train {QUICK} --out run --resume");
    desk.run(&format!("{line} --epochs 1"));

    // A limit on the size of files stands in for a full disk.
    let limited = desk.command(&line);
    let mut shell = Command::new("sh");
    shell
        .args(["-c", "trap '' XFSZ; ulimit -f 16; exec \"$@\"", "sh"])
        .arg(limited.get_program())
        .args(limited.get_args());
    let output = shell
        .current_dir(desk.path(""))
        .env("OMP_NUM_THREADS", "1")
        .env("MKL_NUM_THREADS", "1")
        .output()
        .unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(1)
            && message.contains("cannot write run/checkpoints/step-000000008"),
        "{message}"
    );

    assert!(desk.expect(0, &line).1.contains("resuming after step 4"));
    desk.run(&format!("{line} --out unbroken"));
    assert_same_run(&desk, "unbroken", "run");
}

#[test]
fn a_project_that_has_moved_goes_on_and_its_report_says_what_it_lacks() {
    let desk = Desk::new();
    desk.write_idx("here/data", 30);
    desk.write_idx("here/val", 9);
    let line = |at: &str| {
        format!("train --model linear --data {at}/data --val {at}/val --out run --resume")
    };
    desk.run(&format!("{} --epochs 1", line("here")));
    std::fs::rename(desk.path("here"), desk.path("there")).unwrap();
    assert!(desk.expect(0, "report run").1.contains("warning: No example was scored"));
    assert_eq!(desk.json(&format!("{} --epochs 2", line("there")))["epochs"], 2);
    assert_eq!(desk.expect(0, "report run").1, "");

    desk.refuses("export run --output run/card.pt", &["would overwrite"]);
    desk.refuses("eval run --data there/val --decimal-mark comma", &["is for tables"]);
}
