//! What the machine can do to a run. Each gets a clear message, and earlier results stay whole.

use std::process::{Command, Output, Stdio};

use crate::{Desk, QUICK};

/// Runs `line` from a shell, after that shell has run `before`.
fn after(desk: &Desk, before: &str, line: &str) -> Output {
    let plain = desk.command(line);
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{before}; exec \"$0\" \"$@\"")]);
    shell.arg(plain.get_program()).args(plain.get_args()).current_dir(desk.path(""));
    for (name, value) in plain.get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    shell.output().unwrap()
}

#[track_caller]
fn assert_fails(output: &Output, parts: &[&str]) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{message}");
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

#[test]
fn a_write_that_finds_no_room_loses_nothing() {
    let desk = Desk::new();
    let longer = format!("train {QUICK} --epochs 3");
    desk.run(&format!("{longer} --out whole"));
    desk.run(&format!("train {QUICK} --out cut"));
    let (weights, summary) = (desk.read("cut/model.safetensors"), desk.read("cut/summary.json"));

    // A limit on a file's size fails a write part of the way through, as a full disk does.
    let resume = format!("{longer} --out cut --resume");
    assert_fails(
        &after(&desk, "trap '' XFSZ; ulimit -f 20", &resume),
        &["cannot write", "step-000000012"],
    );
    assert!(desk.read("cut/model.safetensors") == weights);
    assert!(!desk.path("cut/summary.json").exists() || desk.read("cut/summary.json") == summary);
    assert!(!desk.path("cut/checkpoints/.step-000000012.safetensors.partial").exists());

    desk.run(&resume);
    desk.assert_same_weights("cut", "whole");
    assert_eq!(desk.logged("cut"), desk.logged("whole"));
}

#[test]
fn an_export_that_finds_no_room_leaves_the_earlier_one() {
    let desk = Desk::new();
    desk.run(&format!("train {QUICK} --out run"));
    let export = "export run --output net.pt";
    desk.run(export);
    let earlier = desk.read("net.pt");
    assert_fails(&after(&desk, "trap '' XFSZ; ulimit -f 20", export), &["cannot write net.pt"]);
    assert!(desk.read("net.pt") == earlier && !desk.path(".net.pt.partial").exists());
}

#[test]
fn a_folder_that_cannot_be_written_is_named_before_any_training() {
    // Not even root can make a folder here.
    let output = Desk::new().command(&format!("train {QUICK} --out /proc/run")).output().unwrap();
    assert_fails(&output, &["cannot write /proc/run"]);
    assert!(!String::from_utf8_lossy(&output.stderr).contains("train/loss"));
}

#[test]
fn a_closed_pipe_is_no_failure_but_a_full_output_is() {
    let desk = Desk::new();
    desk.write_idx("data", 30);
    let train = "train --data data --model linear --epochs 1 --out run --json";
    let lines =
        [train, "predict run data", "eval run --data data", "recipes mnist", "completions bash"];
    for line in lines {
        let closed = || Stdio::from(std::io::pipe().unwrap().1);
        let status = desk.command(line).stdout(closed()).stderr(closed()).status().unwrap();
        assert!(status.success(), "{line}: {status}");
    }
    for line in &lines[1..] {
        assert_fails(&after(&desk, "exec >/dev/full", line), &["cannot write", "No space left"]);
    }
}

#[test]
fn paths_and_labels_may_be_in_any_script() {
    let desk = Desk::new();
    let rows =
        (0..40).map(|row| format!("{},{}\n", row % 2 * 9 + row % 3, ["кот", "犬 🐕"][row % 2]));
    desk.write("мои данные/表 1.csv", format!("βάρος,نوع\n{}", String::from_iter(rows)));
    let (data, run) = ("мои данные/表 1.csv", "実験 'a' #1 %20/ρ?");
    let output = |line: &str, paths: &[&str]| {
        let output = desk.command(line).args(paths).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    for _started_then_done in 0..2 {
        output("train --target نوع --epochs 2 --resume", &["--data", data, "--out", run]);
    }
    assert!(output("predict", &[run, data]).contains("probability_犬 🐕"));
    let search = format!("{run} поиск");
    output("search --target نوع --epochs 1 --trials 1", &["--data", data, "--out", &search]);
    assert!(desk.path(&search).join("study.db").is_file());
}
