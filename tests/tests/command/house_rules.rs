//! The layers of `ARCHITECTURE.md`.

use std::collections::BTreeSet;

use crate::repository;

const LIBRARIES: [&str; 9] =
    ["backend", "data", "fetch", "metrics", "models", "optim", "report", "search", "train"];

/// Each folder, with the workspace crates that it may depend on.
const LAYERS: [(&str, &[&str]); 12] = [
    ("crates/fetch", &[]),
    ("crates/report", &[]),
    ("crates/search", &[]),
    ("xtask", &["fetch"]),
    ("crates/backend", &[]),
    ("crates/data", &["backend"]),
    ("crates/models", &["backend"]),
    ("crates/optim", &["backend"]),
    ("crates/metrics", &["backend"]),
    ("crates/train", &["backend", "data", "optim", "metrics"]),
    ("crates/gradkiln", &LIBRARIES),
    ("crates/cli", &["gradkiln"]),
];

fn manifest(folder: &str) -> toml::Table {
    std::fs::read_to_string(repository().join(folder).join("Cargo.toml")).unwrap().parse().unwrap()
}

#[test]
fn each_crate_depends_only_on_what_its_layer_allows() {
    for (folder, allowed) in LAYERS {
        for name in manifest(folder)["dependencies"].as_table().unwrap().keys() {
            let is_allowed = match name.as_str() {
                "tch" | "torch-sys" => folder == "crates/backend",
                "clap" => folder == "crates/cli",
                "ureq" => folder == "crates/fetch",
                ours if ours.starts_with("gradkiln") => {
                    allowed.contains(&ours.trim_start_matches("gradkiln-"))
                }
                _ => true,
            };
            assert!(is_allowed, "{folder} must not depend on {name}");
        }
    }
}

#[test]
fn every_crate_has_a_layer() {
    let entries = std::fs::read_dir(repository().join("crates")).unwrap();
    let found: BTreeSet<_> =
        entries.map(|entry| format!("crates/{}", entry.unwrap().file_name().display())).collect();
    assert_eq!(
        found,
        LAYERS.iter().map(|layer| layer.0.to_owned()).filter(|folder| folder != "xtask").collect()
    );
}

#[test]
fn only_the_backend_allows_unsafe_code_or_holds_cpp() {
    assert_eq!(manifest("")["workspace"]["lints"]["rust"]["unsafe_code"].as_str(), Some("deny"));
    for (folder, _) in LAYERS.iter().filter(|layer| layer.0 != "crates/backend") {
        assert_eq!(manifest(folder)["lints"]["workspace"].as_bool(), Some(true), "{folder}");
        let mut paths = vec![repository().join(folder)];
        while let Some(path) = paths.pop() {
            match path.extension().and_then(|extension| extension.to_str()) {
                _ if path.is_dir() => paths
                    .extend(std::fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path())),
                Some("rs") => assert!(
                    !std::fs::read_to_string(&path).unwrap().contains("allow(unsafe_code"),
                    "{}",
                    path.display()
                ),
                extension => {
                    assert!(!matches!(extension, Some("cpp" | "cc" | "c")), "{}", path.display())
                }
            }
        }
    }
}
