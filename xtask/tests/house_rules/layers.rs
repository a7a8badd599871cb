//! Which crate may depend on which, and where `unsafe` and C++ may be.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{entries, repository};

const LIBRARIES: [&str; 10] = [
    "backend", "data", "fetch", "inputs", "metrics", "models", "optim", "report", "search", "train",
];

/// The workspace crates that the crate in the folder `name` may depend on.
fn allowed_dependencies(name: &str) -> &'static [&'static str] {
    match name {
        "fetch" | "inputs" | "report" | "search" | "backend" => &[],
        "xtask" => &["fetch"],
        "infer" => &["inputs"],
        "data" => &["backend", "inputs"],
        "models" | "optim" | "metrics" => &["backend"],
        "train" => &["backend", "data", "optim", "metrics"],
        "gradkiln" => &LIBRARIES,
        "cli" => &["gradkiln"],
        _ => panic!("the crate `{name}` has no layer: add it here and to ARCHITECTURE.md"),
    }
}

/// Each crate's folder, with that folder's name.
fn crates() -> Vec<(String, PathBuf)> {
    let mut folders = entries(&repository().join("crates"));
    assert!(!folders.is_empty());
    folders.push(repository().join("xtask"));
    folders
        .into_iter()
        .map(|path| (path.file_name().unwrap().display().to_string(), path))
        .collect()
}

fn manifest(folder: &Path) -> toml::Table {
    fs::read_to_string(folder.join("Cargo.toml")).unwrap().parse().unwrap()
}

#[test]
fn each_crate_depends_only_on_what_its_layer_allows() {
    for (name, folder) in crates() {
        let allowed = allowed_dependencies(&name);
        for dependency in manifest(&folder)["dependencies"].as_table().unwrap().keys() {
            let is_allowed = match dependency.as_str() {
                "tch" | "torch-sys" => name == "backend",
                "clap" => name == "cli",
                "ureq" => name == "fetch",
                ours if ours.starts_with("gradkiln") => {
                    allowed.contains(&ours.trim_start_matches("gradkiln-"))
                }
                _ => true,
            };
            assert!(is_allowed, "{name} must not depend on {dependency}");
        }
    }
}

#[test]
fn only_the_backend_allows_unsafe_code_or_holds_cpp() {
    // In two parts, since this file is searched too.
    const EXEMPTION: &str = concat!("allow(", "unsafe_code");

    let workspace = manifest(repository());
    assert_eq!(workspace["workspace"]["lints"]["rust"]["unsafe_code"].as_str(), Some("deny"));
    for (name, folder) in crates().into_iter().filter(|(name, _)| name != "backend") {
        assert_eq!(manifest(&folder)["lints"]["workspace"].as_bool(), Some(true), "{name}");
        let mut paths = vec![folder];
        while let Some(path) = paths.pop() {
            let is_allowed = match path.extension().and_then(|extension| extension.to_str()) {
                Some("rs") => !fs::read_to_string(&path).unwrap().contains(EXEMPTION),
                Some("cpp" | "cc" | "c") => false,
                _ => true,
            };
            assert!(is_allowed, "{} belongs in the backend", path.display());
            paths.extend(entries(&path));
        }
    }
}
