//! `link_libtorch` in a real build, of a tiny package against a tiny libtorch written in C.

#![cfg(target_os = "linux")]

mod consumer;
#[path = "../fixtures/layout.rs"]
mod layout;
mod tiny_libtorch;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use consumer::{Consumer, failure, success};
use layout::write;

const ON_CPU: &str = "bundled OpenMP";
const ON_CUDA: &str = "bundled OpenMP, CUDA";

#[test]
fn every_kind_of_target_starts_and_keeps_cuda() {
    let consumer = Consumer::new(ON_CUDA);
    let libtorch = tiny_libtorch::build(&consumer.path("a folder, é/torch"), "libgomp.so.1");
    tiny_libtorch::add_cuda(&libtorch);
    let cargo = |line| success(consumer.cargo(line).env("LIBTORCH", &libtorch));

    for (line, program) in [("build", "debug/consumer"), ("build --release", "release/consumer")] {
        cargo(line);
        assert_eq!(success(&mut consumer.program(program)), ON_CUDA);
    }
    assert_eq!(cargo("test --all-targets").matches("1 passed").count(), 4);
    assert!(cargo("test --doc").contains("1 passed"));
}

#[test]
fn nvidias_libraries_beside_a_wheel_are_found_by_the_linker_and_the_loader() {
    let consumer = Consumer::new(ON_CUDA);
    let libtorch = tiny_libtorch::build(&consumer.path("site/torch"), "libgomp.so.1");
    tiny_libtorch::add_cuda(&libtorch);
    tiny_libtorch::add_cuda_runtime(&consumer.path("site/nvidia/cu13"));
    write(
        consumer.path("src/main.rs"),
        r#"#[link(name = "libcudart.so.13", modifiers = "+verbatim")]
        unsafe extern "C" { safe fn runtime_version() -> i32; }
        fn main() { print!("{} {}", consumer::loaded(), runtime_version()); }"#,
    );
    success(consumer.cargo("build").env("LIBTORCH", &libtorch));
    assert_eq!(success(&mut consumer.program("debug/consumer")), format!("{ON_CUDA} 13"));
}

#[test]
fn a_program_depends_on_neither_the_link_nor_the_library_path() {
    let consumer = Consumer::new(ON_CPU);
    let libtorch = tiny_libtorch::build(&consumer.path("torch"), "libgomp.so.1");
    write(libtorch.join("build-version"), "2.11.0+cpu\n");
    let link = consumer.path(".libtorch");
    symlink(&libtorch, &link).unwrap();
    success(consumer.cargo("build").env("LIBTORCH", &link));

    fs::remove_file(link).unwrap();
    write(consumer.path("other/libtorch_cpu.so"), "some other libtorch");
    let mut program = consumer.program("debug/consumer");
    assert_eq!(success(program.env("LD_LIBRARY_PATH", consumer.path("other"))), ON_CPU);
}

#[test]
fn the_variables_of_torch_sys_are_honoured_and_a_renamed_openmp_is_found() {
    let consumer = Consumer::new(ON_CPU);
    let cpu = tiny_libtorch::build(&consumer.path("cpu"), "libgomp-a34b3233.so.1");
    let cuda = tiny_libtorch::build(&consumer.path("cuda"), "libgomp.so.1");
    tiny_libtorch::add_cuda(&cuda);

    let mut build = consumer.cargo("build");
    build.env("LIBTORCH", consumer.path("nowhere")).env("LIBTORCH_INCLUDE", &cuda);
    success(build.env("LIBTORCH_LIB", &cpu));
    assert_eq!(success(&mut consumer.program("debug/consumer")), ON_CPU);

    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    build.env("PATH", format!("{}:{}", fixtures.display(), std::env::var("PATH").unwrap()));
    success(build.env("LIBTORCH_USE_PYTORCH", "1").env("FAKE_PYTORCH", &cuda));
    assert_eq!(success(&mut consumer.program("debug/consumer")), ON_CUDA);
}

#[test]
fn an_unusable_libtorch_fails_the_build_with_one_message_that_has_the_fix() {
    let consumer = Consumer::new(ON_CPU);
    // As in a wheel, only the header gives the version.
    let old = consumer.path("old");
    write(
        old.join("include/torch/csrc/api/include/torch/version.h"),
        &layout::version_header("2.9.0"),
    );
    write(old.join("lib/libtorch_cpu.so"), "");
    let headless = consumer.path("headless");
    write(headless.join("lib/libtorch_cpu.so"), "");

    for (libtorch, cause, fix) in [
        (old, "is version 2.9.0, and gradkiln needs 2.11.0", "`cargo xtask setup`"),
        (headless, "headers are not in", "`cargo xtask setup`"),
        (consumer.path("nowhere"), "libraries are not in", "`gradkiln-setup init`"),
        ("libtorch".into(), "LIBTORCH is `libtorch`", "absolute path"),
    ] {
        let complaints = failure(consumer.cargo("build").env("LIBTORCH", libtorch));
        assert_eq!(complaints.matches(cause).count(), 1, "{complaints}");
        assert!(complaints.contains(fix) && !complaints.contains("panicked"), "{complaints}");
    }
}

#[test]
fn a_lock_file_that_moves_to_another_tch_fails_the_build_until_set_up_is_repeated() {
    let consumer = Consumer::new(ON_CPU);
    let libtorch = tiny_libtorch::build(&consumer.path("torch"), "libgomp.so.1");
    let manifest = fs::read_to_string(consumer.path("Cargo.toml")).unwrap();
    write(
        consumer.path("Cargo.toml"),
        &format!("{manifest}[dependencies]\ntorch-sys.path = 'sys'"),
    );
    write(consumer.path("sys/src/lib.rs"), "");
    let build_with = |version: &str| {
        let manifest = format!("[package]\nname = 'torch-sys'\nversion = '{version}'");
        write(consumer.path("sys/Cargo.toml"), &manifest);
        let mut build = consumer.cargo("build");
        build.env("LIBTORCH", &libtorch);
        build
    };
    success(&mut build_with("0.24.0"));
    let complaints = failure(&mut build_with("0.26.0"));
    assert!(complaints.contains("is version 2.11.0, and `tch` 0.26 needs 2.13.0"), "{complaints}");
}
