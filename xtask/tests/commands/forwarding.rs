//! The commands that set up, and exec another program.

use std::process::Stdio;

use crate::checkout::Checkout;

#[test]
fn train_sets_up_builds_and_becomes_gradkiln_in_the_users_folder() {
    let checkout = Checkout::new();
    let mut train = checkout.xtask("train --epochs 2");
    let process = train.current_dir(checkout.path("bin")).stdout(Stdio::piped()).spawn().unwrap();
    let identity = format!("process {} in {}\n", process.id(), checkout.path("bin").display());
    let output = process.wait_with_output().unwrap();

    assert!(checkout.path(".libtorch/lib").exists());
    assert_eq!(
        checkout.take_log(),
        ["cargo build --release --package gradkiln-cli", "gradkiln train --epochs 2"]
    );
    assert_eq!(output.status.code(), Some(130));
    let seen = String::from_utf8(output.stdout).unwrap();
    assert!(
        seen.starts_with(&identity) && seen.contains("\nLD_LIBRARY_PATH=/users/own\n"),
        "{seen}"
    );
    for leak in ["\nCARGO_MANIFEST_DIR=", "\nCARGO_PKG_NAME=", "\nLIBTORCH="] {
        assert!(!seen.contains(leak), "{seen}");
    }
}

#[test]
fn after_a_failed_build_the_old_program_is_not_run() {
    let checkout = Checkout::new();
    let output = checkout.xtask("train").env("FAKE_CARGO_STATUS", "101").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(checkout.take_log(), ["cargo build --release --package gradkiln-cli"]);
}

#[test]
fn test_and_bench_pass_their_arguments_on() {
    let checkout = Checkout::new();
    assert_eq!(
        checkout.log_of("test adam -- --exact"),
        ["cargo test --workspace --all-features adam -- --exact"]
    );
    assert_eq!(checkout.log_of("bench adam"), ["cargo bench --package gradkiln-benches -- adam"]);
}

#[test]
fn the_peers_environment_is_made_again_only_when_the_requirements_change() {
    let steps = [
        "python3 -m venv --clear cache/peers",
        "python -m pip install --requirement benches/peers/requirements.txt",
        "cargo build --release --bins --package gradkiln-cli --package gradkiln-benches",
        "python benches/peers/compare.py --bin-dir target/release mlp",
    ];
    let checkout = Checkout::new();
    for (requirements, first_step) in [("torch", 0), ("torch", 2), ("torch\ntimm", 0)] {
        checkout.write("benches/peers/requirements.txt", requirements);
        assert_eq!(checkout.log_of("bench --peers mlp"), steps[first_step..]);
    }
}

#[test]
fn the_tables_have_their_own_environment_and_build_the_command_only_to_run_it() {
    let checkout = Checkout::new();
    checkout.write("benches/tables/requirements.txt", "catboost");
    let peers_only = [
        "python3 -m venv --clear cache/tables",
        "python -m pip install --requirement benches/tables/requirements.txt",
        "python benches/tables/benchmark.py --skip-ours",
    ];
    assert_eq!(checkout.log_of("bench tables --skip-ours"), peers_only);
    let both = [
        "cargo build --release --package gradkiln-cli",
        "python benches/tables/benchmark.py --gradkiln target/release/gradkiln --suite more",
    ];
    assert_eq!(checkout.log_of("bench tables --suite more"), both);
}
