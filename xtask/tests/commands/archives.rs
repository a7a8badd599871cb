//! `dist` and `gpu-check`, with a C program and library in place of gradkiln and libtorch.

use std::env::consts::ARCH;
use std::fs;
use std::process::Command;

use crate::checkout::{Checkout, LIBTORCH, expect_status};

const LIBRARY: &str = r#"const char* origin(void) { return "ORIGIN"; }"#;
const PROGRAM: &str = r#"#include <stdio.h>
    #include <stdlib.h>
    const char* origin(void);
    int main(int count, char** words) {
        for (int word = 1; word < count; ++word) printf("%s ", words[word]);
        printf("with %s%s\n", origin(), getenv("GRADKILN_REQUIRE_GPU") ? ", GPU" : "");
        return getenv("FAKE_FAILURE") != 0;
    }"#;

fn compile(checkout: &Checkout, output: &str, source: &str, flags: &[&str]) {
    checkout.write("source.c", source);
    checkout.write(output, "");
    let mut cc = Command::new("cc");
    expect_status(
        0,
        cc.current_dir(checkout.path("")).args(["source.c", "-o", output]).args(flags),
    );
}

fn library_in(checkout: &Checkout, folder: &str, origin: &str) {
    let (output, source) = (format!("{folder}/libtorch_cpu.so"), LIBRARY.replace("ORIGIN", origin));
    compile(checkout, &output, &source, &["-shared", "-fPIC"]);
}

/// A checkout whose `gradkiln` is linked as `link_libtorch` would do it.
fn built() -> Checkout {
    let checkout = Checkout::new();
    let lib = checkout.path(LIBTORCH).join("lib").display().to_string();
    library_in(&checkout, &lib, "the build's libtorch");
    fs::remove_file(checkout.path("target/release/gradkiln")).unwrap();
    let rpath = format!("-Wl,--disable-new-dtags,-rpath,{lib}");
    compile(&checkout, "target/release/gradkiln", PROGRAM, &["-L", &lib, "-ltorch_cpu", &rpath]);
    for file in ["README.md", "LICENSE-APACHE", "LICENSE-MIT", "crates/gradkiln/sample/LICENSE"] {
        checkout.write(file, "");
    }
    checkout
}

/// Returns the names of what it unpacked.
fn unpack(checkout: &Checkout, archive: &str) -> Vec<String> {
    checkout.write("elsewhere, é/.keep", "");
    let mut tar = Command::new("tar");
    tar.args(["--strip-components=1", "-xvf"]).arg(checkout.path(archive));
    let (listing, _) = expect_status(0, tar.current_dir(checkout.path("elsewhere, é")));
    listing.lines().map(|line| line.split_once('/').unwrap().1.to_owned()).collect()
}

#[test]
fn the_archive_runs_anywhere_on_its_own_libraries() {
    let checkout = built();
    let beside = |file| format!("{LIBTORCH}/../{file}");
    checkout.write(&beside("torch/lib/libtorch.so"), "INPUT(-ltorch_cpu)\n");
    checkout.write(&beside("nvidia/cu13/lib/libcudart.so.13"), &"0".repeat(99));
    checkout.write(&beside("torch-2.11.0.dist-info/licenses/NOTICE"), "");
    expect_status(0, &mut checkout.xtask("dist"));

    let archive = format!("target/dist/gradkiln-{}-{ARCH}-linux.tar.gz", env!("CARGO_PKG_VERSION"));
    assert_eq!(
        unpack(&checkout, &archive).join(" "),
        "bin/gradkiln README.md LICENSE-APACHE LICENSE-MIT licenses/fashion-mnist/LICENSE \
         lib/libtorch_cpu.so lib/libcudart.so.13 licenses/torch-2.11.0/NOTICE"
    );
    library_in(&checkout, &format!("{LIBTORCH}/lib"), "a later libtorch");
    let mut gradkiln = Command::new(checkout.path("elsewhere, é/bin/gradkiln"));
    let (output, _) = expect_status(0, gradkiln.arg("train").env_clear());
    assert_eq!(output, "train with the build's libtorch\n");
}

#[test]
fn the_gpu_bundle_runs_on_pytorchs_libraries_and_says_what_it_has_proved() {
    let checkout = built();
    checkout.write(&format!("{LIBTORCH}/lib/libtorch_cuda.so"), "");
    checkout.write("cache/libtorch/2.11.0-cpu/nvidia/cu13/include/crt/host_defines.h", "");
    checkout.write("xtask/gpu-check.sh", include_str!("../../gpu-check.sh"));
    checkout.write("benches/peers/compare.py", "");
    library_in(&checkout, "site/torch/lib", "PyTorch");
    let program = checkout.path("target/release/gradkiln");
    let messages = [("cli", "bin", "gradkiln"), ("a", "test", "gpu"), ("b", "test", "gpu")];
    let messages = messages.map(|(folder, kind, name)| {
        let manifest = format!("/{folder}/Cargo.toml");
        let target = serde_json::json!({"kind": [kind], "name": name});
        serde_json::json!({"manifest_path": manifest, "target": target, "executable": program})
            .to_string()
    });
    let mut build = checkout.xtask("gpu-check --build-only");
    expect_status(0, build.env("FAKE_CARGO_OUTPUT", messages.join("\n")));
    assert!(
        unpack(&checkout, "target/gpu-check/gradkiln-gpu-check.tar.gz")
            .contains(&"benches/peers/compare.py".into())
    );

    let run = |device| {
        let mut run = Command::new("sh");
        run.arg(checkout.path("elsewhere, é/run")).env_remove("GRADKILN_REQUIRE_GPU");
        run.env("PYTHON", checkout.path("bin/python3")).env("FAKE_LOG", checkout.path("log"));
        run.env("FAKE_DEVICE", device).env("FAKE_LIBRARIES", checkout.path("site/torch/lib"));
        run
    };
    for (device, parts) in [
        ("cuda 2", ["--include-ignored with PyTorch, GPU\n", "Passed on a GPU. The output"]),
        ("cuda 1", ["--include-ignored --skip hardware::two_gpus with", "Not run: the test that"]),
        (
            "cpu 0",
            ["--skip hardware:: with PyTorch\n", "Passed on the CPU only, with NO GPU. Not run"],
        ),
    ] {
        let (output, _) = expect_status(0, &mut run(device));
        assert!(parts.iter().all(|part| output.contains(part)), "{output}");
        let (kind, _) = device.split_once(' ').unwrap();
        assert!(checkout.take_log().last().unwrap().contains(&format!("--device {kind} --json")));
    }
    let (output, _) = expect_status(1, run("cuda 2").env("FAKE_FAILURE", "1"));
    assert!(output.contains("Failed on a GPU: doctor train tests-a tests-b."), "{output}");
    let (output, _) =
        expect_status(1, run("cuda 2").env("FAKE_FAILURE", "1").env("STEPS", "tests"));
    assert!(output.contains("Failed on a GPU: tests-a tests-b."), "{output}");
    let (_, message) = expect_status(1, run("cpu 0").env("GRADKILN_REQUIRE_GPU", "1"));
    assert!(message.contains("sees no GPU"), "{message}");
}
