use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::{Arc, Barrier};
use std::time::{Duration, Instant};
use std::{fs, thread};

use sha2::{Digest, Sha256};

use crate::layout::{VERSION_HEADER, version_header};
use crate::machine::{CACHED_CPU, Machine, assert_fails_with};
use crate::server::{Reply, Request, Server};
use crate::zip_file::{damage, zip_of};

const DOWNLOAD: &str = "cache/downloads/libtorch/libtorch-shared-with-deps-2.11.0+cpu.zip";
const ON_MIRROR: &str = "/libtorch/libtorch-shared-with-deps-2.11.0%2Bcpu.zip";

fn official_zip(version: &str) -> Vec<u8> {
    zip_of(&[
        ("libtorch/build-version", &format!("{version}+cpu\n")),
        (&format!("libtorch/{VERSION_HEADER}"), &version_header(version)),
        ("libtorch/lib/libtorch_cpu.so", "machine code"),
        ("libtorch/share/cmake/TorchConfig.cmake", ""),
    ])
}

/// A mirror that has the zip and no wheels.
fn mirror(reply: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Server {
    Server::start(move |request, _| match request.path == ON_MIRROR {
        true => reply(request),
        false => Reply::Status(404),
    })
}

fn zip_offsets(mirror: &Server) -> Vec<usize> {
    let requests = mirror.requests().into_iter();
    requests.filter(|request| request.path == ON_MIRROR).map(|request| request.from).collect()
}

/// Blocks until the process says something that starts with `start`.
fn await_line(process: &mut Child, start: &str) {
    let mut lines = BufReader::new(process.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().starts_with(start)), "it never said `{start}`");
}

#[test]
fn without_python_the_zip_is_downloaded_once() {
    let (machine, mirror) = (Machine::new(), mirror(|_| Reply::File(official_zip("2.11.0"))));
    for _ in 0..2 {
        let libtorch = machine.installs_with(machine.install().env("GRADKILN_MIRROR", &mirror.url));
        assert_eq!(libtorch, machine.path(CACHED_CPU));
    }
    assert_eq!(machine.read(&format!("{CACHED_CPU}/lib/libtorch_cpu.so")), "machine code");
    assert_eq!(zip_offsets(&mirror), [0]);
    assert!(!machine.path(DOWNLOAD).exists());
}

#[test]
fn a_damaged_zip_leads_to_the_next_mirror() {
    let damaged = mirror(|_| Reply::File(damage(official_zip("2.11.0"), "machine code")));
    let whole = mirror(|_| Reply::File(official_zip("2.11.0")));
    let machine = Machine::new();
    assert_fails_with(
        machine.install().env("GRADKILN_MIRROR", &damaged.url),
        &["not a complete zip file"],
    );
    let both = format!("{},{}", damaged.url, whole.url);
    assert_eq!(
        machine.installs_with(machine.install().env("GRADKILN_MIRROR", both)),
        machine.path(CACHED_CPU)
    );
}

#[test]
fn the_users_digest_is_enforced() {
    let (machine, mirror) = (Machine::new(), mirror(|_| Reply::File(official_zip("2.11.0"))));
    let digest = format!("{:x}", Sha256::digest(official_zip("2.11.0")));
    let mut install = machine.install();
    install.env("GRADKILN_MIRROR", &mirror.url);
    assert_fails_with(install.env("GRADKILN_LIBTORCH_ZIP_SHA256", "0".repeat(64)), &[&digest]);
    install.env("GRADKILN_LIBTORCH_ZIP_SHA256", digest.to_uppercase());
    assert_eq!(machine.installs_with(&mut install), machine.path(CACHED_CPU));
}

#[test]
fn a_zip_placed_by_hand_is_used_if_its_version_is_right() {
    let machine = Machine::new();
    fs::create_dir_all(machine.path(DOWNLOAD).parent().unwrap()).unwrap();
    fs::write(machine.path(DOWNLOAD), official_zip("2.9.0")).unwrap();
    assert_fails_with(&mut machine.install(), &[DOWNLOAD, "libtorch 2.9.0+cpu, not 2.11.0"]);
    assert_eq!(fs::read_dir(machine.path("cache/libtorch")).unwrap().count(), 0);

    fs::write(machine.path(DOWNLOAD), official_zip("2.11.0")).unwrap();
    assert_eq!(machine.installs_with(&mut machine.install()), machine.path(CACHED_CPU));
}

#[test]
fn a_second_process_waits_for_the_first_and_downloads_nothing() {
    let both_started = Arc::new(Barrier::new(2));
    let gate = both_started.clone();
    let mirror = mirror(move |request| match request.from {
        0 => Reply::BreakOff(official_zip("2.11.0"), 100),
        _ => {
            gate.wait();
            Reply::File(official_zip("2.11.0"))
        }
    });
    let machine = Machine::new();
    let mut install = machine.install();
    install.env("GRADKILN_MIRROR", &mirror.url).stderr(Stdio::piped());

    let mut first = install.spawn().unwrap();
    await_line(&mut first, "Downloading http");
    let mut second = install.spawn().unwrap();
    await_line(&mut second, "Waiting for another process");
    both_started.wait();

    assert!(first.wait().unwrap().success() && second.wait().unwrap().success());
    assert_eq!(zip_offsets(&mirror), [0, 100]);
}

#[test]
fn after_a_kill_the_next_process_goes_on_from_there() {
    let mirror = mirror(|request| match request.from {
        0 => Reply::Stall(official_zip("2.11.0"), 100),
        _ => Reply::File(official_zip("2.11.0")),
    });
    let machine = Machine::new();
    let mut install = machine.install();
    install.env("GRADKILN_MIRROR", &mirror.url).stderr(Stdio::null());

    let mut victim = install.spawn().unwrap();
    let partial = machine.path(&format!("{DOWNLOAD}.part"));
    let deadline = Instant::now() + Duration::from_secs(20);
    while !partial.metadata().is_ok_and(|file| file.len() == 100) && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(2));
    }
    victim.kill().unwrap();
    victim.wait().unwrap();
    assert!(!machine.path(CACHED_CPU).exists());

    assert_eq!(machine.installs_with(&mut install), machine.path(CACHED_CPU));
    assert_eq!(zip_offsets(&mirror), [0, 100]);
}
