//! Which libtorch goes with which `tch`.

use std::fs;
use std::path::Path;

/// A release of `tch`, and the one libtorch that it builds against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Release {
    /// The first two numbers of the version of `tch` and `torch-sys`.
    pub tch: &'static str,
    /// The version of libtorch.
    pub libtorch: &'static str,
    /// The C++ standard that its headers need, as `cc` names it.
    pub cxx_standard: &'static str,
}

impl Release {
    /// Those that gradkiln accepts, oldest first. There was no `tch` 0.25.
    pub const ALL: [Self; 4] = [
        Self { tch: "0.24", libtorch: "2.11.0", cxx_standard: "c++17" },
        Self { tch: "0.26", libtorch: "2.13.0", cxx_standard: "c++17" },
        Self { tch: "0.27", libtorch: "2.15.0", cxx_standard: "c++20" },
        Self { tch: "0.28", libtorch: "2.16.0", cxx_standard: "c++20" },
    ];
    /// That of gradkiln's own lock file.
    pub const DEFAULT: Self = Self::ALL[0];
    /// The one that cargo picks for a new project.
    pub const NEWEST: Self = Self::ALL[Self::ALL.len() - 1];

    /// A suffix such as `+cpu` or `+cu130` names a build of the same release.
    pub fn of_libtorch(version: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|release| version.split('+').next() == Some(release.libtorch))
    }

    /// The release in the `Cargo.lock` of this folder, if that has one of ours.
    pub fn locked_in(folder: &Path) -> Option<Self> {
        let lock_file = fs::read_to_string(folder.join("Cargo.lock")).ok()?;
        let mut entry = lock_file.lines().skip_while(|&line| line != r#"name = "torch-sys""#);
        let (minor, _patch) = entry.nth(1)?.strip_prefix("version = \"")?.rsplit_once('.')?;
        Self::ALL.into_iter().find(|release| release.tch == minor)
    }

    /// The folder of the lock file that a package belongs to.
    pub fn workspace_of(package: &Path) -> Option<&Path> {
        package.ancestors().find(|folder| folder.join("Cargo.lock").exists())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_is_what_the_checkout_locks_and_the_manifest_accepts_all() {
        let workspace = Release::workspace_of(env!("CARGO_MANIFEST_DIR").as_ref()).unwrap();
        let manifest = fs::read_to_string(workspace.join("Cargo.toml")).unwrap();
        let newest: u32 = Release::NEWEST.tch.strip_prefix("0.").unwrap().parse().unwrap();
        let range = format!("\">={}, <0.{}\"", Release::ALL[0].tch, newest + 1);
        for name in ["tch", "torch-sys"] {
            assert!(manifest.contains(&format!("\n{name} = {range}\n")), "{name}");
        }
        // `cargo xtask test --newest` tests a copy that locks the newest.
        let is_copy = workspace.ends_with("newest/source");
        let locked = if is_copy { Release::NEWEST } else { Release::DEFAULT };
        assert_eq!(Release::locked_in(workspace), Some(locked));
    }
}
