//! `bench --against` with the real git and cargo, and a benchmark that reports a constant as its time.

use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use crate::checkout::{Checkout, expect_status};

const BENCHMARK: &str = r##"
fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let home = std::env::var("CRITERION_HOME");
    for (name, time) in kernels::TIMES {
        if arguments.contains(&"--list".into()) {
            if arguments.get(3).is_none_or(|filter| name.contains(filter)) {
                println!("{name}: benchmark");
            }
        } else if let Ok(home) = &home && arguments.last().unwrap() == name {
            std::fs::create_dir_all(format!("{home}/{name}/new")).unwrap();
            let samples = format!(r#"{{"iters": [1], "times": [{time}]}}"#);
            std::fs::write(format!("{home}/{name}/new/sample.json"), samples).unwrap();
        } else if home.is_err() {
            println!("{name} {time}");
        }
    }
}"##;

/// The checkout, and a dependency outside it.
struct Repository(Checkout, #[expect(dead_code, reason = "deleted on drop")] TempDir);

impl Repository {
    fn with_commit(times: &str) -> Self {
        let (checkout, outside) = (Checkout::new(), tempfile::tempdir().unwrap());
        let package = |name| format!("[package]\nname = '{name}'\nedition = '2024'\n");
        fs::write(outside.path().join("Cargo.toml"), package("heavy") + "[lib]\npath = 'lib.rs'")
            .unwrap();
        fs::write(outside.path().join("lib.rs"), "").unwrap();
        let needs_heavy = format!("[dependencies]\nheavy.path = '{}'", outside.path().display());
        let bench = "[dependencies]\nkernels.path = '../kernels'\n\
                     [[bench]]\nname = 'criterion'\npath = 'main.rs'\nharness = false";

        checkout.write("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['benches']");
        checkout.write(".gitignore", "/.libtorch\n/bin\n/cache\n/log\n/target\nCargo.lock\n");
        checkout.write("benches/Cargo.toml", &(package("gradkiln-benches") + bench));
        checkout.write("benches/main.rs", BENCHMARK);
        checkout.write("kernels/Cargo.toml", &(package("kernels") + &needs_heavy));
        let repository = Self(checkout, outside);
        repository.set_times(times);
        for line in ["init", "add --all", "-c user.name=a -c user.email=a commit --message=a"] {
            repository.git(line);
        }
        repository
    }

    fn set_times(&self, times: &str) {
        self.0
            .write("kernels/src/lib.rs", &format!("pub const TIMES: &[(&str, u32)] = &[{times}];"));
    }

    fn git(&self, line: &str) -> String {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", env::var_os("PATH").unwrap());
        expect_status(0, git.args(line.split(' ')).current_dir(self.0.path(""))).0
    }

    fn with_real_cargo(&self, mut command: Command) -> Command {
        let kept = |name: &str| name == "HOME" || name.starts_with("RUSTUP_");
        command.envs(env::vars_os().filter(|(name, _)| name.to_str().is_some_and(kept)));
        command.env("CARGO", env!("CARGO")).current_dir(self.0.path(""));
        command
    }

    fn against(&self, line: &str) -> Command {
        self.with_real_cargo(self.0.xtask(&format!("bench --against {line}")))
    }

    fn users_own_bench(&self) -> (String, String) {
        let mut cargo = Command::new(env!("CARGO"));
        cargo
            .args(["bench", "--bench", "criterion"])
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap());
        expect_status(0, &mut self.with_real_cargo(cargo))
    }
}

#[test]
fn a_slowdown_fails_and_the_users_files_and_builds_are_left_alone() {
    let repository = Repository::with_commit(r#"("add", 100), ("mul", 100), ("old", 1)"#);
    repository.set_times(r#"("add", 105), ("mul", 150), ("young", 1)"#);
    let (own_times, _) = repository.users_own_bench();

    let (table, log) = expect_status(1, &mut repository.against("HEAD"));
    assert_eq!(
        table.lines().skip(2).collect::<Vec<_>>(),
        [
            "| `mul` | 100.00 ns | 150.00 ns | +50.0% | 0.0% | 16 | **slower** |",
            "| `add` | 100.00 ns | 105.00 ns | +5.0% | 0.0% | 2 |  |",
            "| `young` | | | | | | new |",
            "| `old` | | | | | | removed |",
        ]
    );
    assert!(log.ends_with(": mul\n") && !log.contains("Compiling heavy"), "{log}");
    assert_eq!(repository.git("status --short"), " M kernels/src/lib.rs\n");

    // The user's edit is now older than the copy's build, which cargo must not take for its own.
    repository.set_times(r#"("add", 7)"#);
    let edited = fs::File::options().write(true).open(repository.0.path("kernels/src/lib.rs"));
    let before_the_copy = repository.0.path("target/against/lock").metadata().unwrap().modified();
    edited.unwrap().set_modified(before_the_copy.unwrap()).unwrap();
    assert_eq!(own_times, "add 105\nmul 150\nyoung 1\n");
    assert_eq!(repository.users_own_bench().0, "add 7\n");
}

#[test]
fn a_commit_against_itself_gives_equal_programs_and_passes() {
    let repository = Repository::with_commit(r#"("add", 100), ("mul", 100)"#);
    let (table, _) = expect_status(0, &mut repository.against("HEAD mul"));
    assert!(
        table.contains("| `mul` | 100.00 ns | 100.00 ns |") && !table.contains("add"),
        "{table}"
    );
    let program = |side| fs::read(repository.0.path(&format!("target/release/criterion-{side}")));
    assert!(program("old").unwrap() == program("new").unwrap());

    for (line, message) in
        [("HEAD div", "no benchmark matches"), ("nowhere", "git knows no commit `nowhere`")]
    {
        let (_, log) = expect_status(1, &mut repository.against(line));
        assert!(log.contains(message), "{log}");
    }
}
