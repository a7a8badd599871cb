use std::fs;
use std::process::Command;

use crate::layout::write;
use crate::machine::{CACHED_CPU, CACHED_CUDA, Machine, assert_fails_with, assert_succeeds};

const OPTIM: &str = "[dependencies]\ngradkiln-optim = { path = \"../crates/optim\" }\n";
const CLEAN: &str =
    "cargo clean --quiet --profile release --package=torch-sys --package=gradkiln-fetch";

/// A machine with both flavors in its cache, and a package `app` that has these dependencies.
fn with_app(dependencies: &str) -> Machine {
    let machine = Machine::new();
    machine.libtorch(CACHED_CPU, "2.11.0", false);
    machine.libtorch(CACHED_CUDA, "2.11.0", true);
    for (folder, name, dependencies) in [
        ("app", "app", dependencies),
        ("crates/optim", "gradkiln-optim", "[dependencies]\ntorch-sys.path = '../sys'"),
        ("crates/fetch", "gradkiln-fetch", ""),
        ("crates/sys", "torch-sys", ""),
    ] {
        let manifest = format!("[package]\nname = '{name}'\nedition = '2024'\n{dependencies}");
        write(machine.path(folder).join("Cargo.toml"), &manifest);
        write(machine.path(folder).join("src/lib.rs"), "");
    }
    machine
}

fn init(machine: &Machine, line: &str) -> Command {
    let mut init = machine.setup(line);
    init.current_dir(machine.path("app/src"));
    init
}

#[test]
fn a_new_package_gets_all_that_it_needs_and_a_second_run_changes_nothing() {
    let machine = with_app(OPTIM);
    write(machine.path("app/.gitignore"), "/target");
    let files = || {
        ["Cargo.toml", "build.rs", ".cargo/config.toml", ".gitignore"]
            .map(|file| machine.read(&format!("app/{file}")))
    };

    assert_succeeds(&mut init(&machine, "init"));
    let first = files();
    let [manifest, build_script, config, ignored] = &first;
    assert!(manifest.contains("[build-dependencies]\ngradkiln-fetch"), "{manifest}");
    assert!(manifest.contains("[profile.dev.package.gradkiln-backend]\nopt-level = 2\n"));
    assert!(build_script.contains("gradkiln_fetch::link_libtorch();"));
    assert_eq!(config, "[env]\nLIBTORCH = { value = \".libtorch\", relative = true }\n");
    assert_eq!(ignored, "/target\n/.libtorch\n");
    assert_eq!(machine.path("app/.libtorch").read_link().unwrap(), machine.path(CACHED_CPU));

    assert_succeeds(&mut init(&machine, "init"));
    assert_eq!(files(), first);
}

#[test]
fn what_was_built_is_cleaned_when_the_link_moves_and_only_then() {
    let machine = with_app(OPTIM);
    let link = machine.path("app/.libtorch");
    for (line, deletes_link, leads_to, cleans) in [
        ("init", false, CACHED_CPU, 0),
        ("init --device cpu", false, CACHED_CPU, 0),
        ("init", true, CACHED_CPU, 0),
        ("init --device cuda", false, CACHED_CUDA, 1),
        ("init", false, CACHED_CUDA, 1),
        ("init", true, CACHED_CPU, 2),
    ] {
        if deletes_link {
            fs::remove_file(&link).unwrap();
        }
        // As under `cargo run`, the link shows up as LIBTORCH, even before it exists.
        assert_succeeds(init(&machine, line).env("LIBTORCH", &link));
        assert_eq!(link.read_link().unwrap(), machine.path(leads_to), "{line}");
        assert_eq!(machine.read("log").matches(CLEAN).count(), cleans, "{line}");
    }
}

#[test]
fn libtorch_follows_the_tch_that_cargo_resolves() {
    let machine = with_app(OPTIM);
    let newer = machine.libtorch("cache/libtorch/2.16.0-cuda/torch", "2.16.0", true);
    let link = || machine.path("app/.libtorch").read_link().unwrap();
    let publish = |version: &str| {
        let manifest = format!("[package]\nname = 'torch-sys'\nversion = '{version}'");
        write(machine.path("crates/sys/Cargo.toml"), &manifest);
    };
    publish("0.24.0");
    assert_succeeds(&mut init(&machine, "init --device cuda"));
    assert_eq!(link(), machine.path(CACHED_CUDA));

    publish("0.28.1");
    assert_succeeds(&mut init(&machine, "init"));
    assert_eq!(link(), newer);
    assert_eq!(machine.read("log").matches(CLEAN).count(), 1);

    assert_succeeds(&mut init(&machine, "install --device cuda --path .."));
    assert!(machine.read("log").ends_with(&format!("with {}\n", newer.display())));
    assert_fails_with(
        init(&machine, "init").env("LIBTORCH", machine.path(CACHED_CPU)),
        &["is version 2.11.0, and `tch` 0.28 needs 2.16.0"],
    );
}

#[test]
fn the_users_own_libtorch_leaves_the_link_alone() {
    let machine = with_app(OPTIM);
    let own = machine.libtorch("own", "2.11.0", false);
    assert_succeeds(init(&machine, "init").env("LIBTORCH", own));
    assert!(!machine.path("app/.libtorch").is_symlink());
}

#[test]
fn what_only_the_user_can_decide_is_asked_for_before_anything_changes() {
    let machine = with_app("");
    assert_fails_with(&mut init(&machine, "init"), &["does not depend on gradkiln yet"]);
    write(machine.path("app/build.rs"), "fn main() {}");
    assert_fails_with(
        &mut init(&machine, "init"),
        &["add `gradkiln_fetch::link_libtorch();`", "app/build.rs"],
    );
    assert_eq!(machine.read("app/build.rs"), "fn main() {}");
    assert!(!machine.path("app/.cargo").exists());
}
