//! What cargo knows about the package in the current folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::cargo;

pub(crate) const HELPER: &str = "gradkiln-fetch";
const WITHOUT_LIBTORCH: [&str; 5] =
    [HELPER, "gradkiln-infer", "gradkiln-inputs", "gradkiln-report", "gradkiln-search"];

pub(crate) struct Package {
    pub(crate) folder: PathBuf,
    pub(crate) workspace: PathBuf,
    pub(crate) target_dir: PathBuf,
    pub(crate) build_script: Option<PathBuf>,
    /// Only those that are gradkiln's crates.
    dependencies: Vec<Value>,
}

impl Package {
    pub(crate) fn current() -> Result<Self> {
        let manifest = path(&cargo_json(&["locate-project"])?["root"])?;
        let metadata = cargo_json(&["metadata", "--no-deps", "--format-version=1"])?;
        let package = items(&metadata["packages"])
            .find(|package| path(&package["manifest_path"]).is_ok_and(|path| path == manifest))
            .with_context(|| {
                format!("{} has no package: run this in a member's folder", manifest.display())
            })?;
        let build_script =
            items(&package["targets"]).find(|target| target["kind"][0] == "custom-build");
        Ok(Self {
            folder: manifest.with_file_name(""),
            workspace: path(&metadata["workspace_root"])?,
            target_dir: path(&metadata["target_directory"])?,
            build_script: build_script.map(|target| path(&target["src_path"])).transpose()?,
            dependencies: items(&package["dependencies"]).filter(is_gradkiln).cloned().collect(),
        })
    }

    pub(crate) fn has_helper(&self) -> bool {
        self.dependencies.iter().any(|each| each["name"] == HELPER && each["kind"] == "build")
    }

    pub(crate) fn uses_backend(&self) -> bool {
        let mut names = self.dependencies.iter().filter_map(|each| each["name"].as_str());
        names.any(|name| !WITHOUT_LIBTORCH.contains(&name))
    }

    /// The arguments for `cargo add` that take the helper from where the package takes gradkiln.
    pub(crate) fn helper_source(&self) -> Option<Vec<String>> {
        add_arguments(self.dependencies.first()?)
    }
}

fn is_gradkiln(dependency: &&Value) -> bool {
    let name = dependency["name"].as_str().unwrap_or_default();
    name == "gradkiln" || name.starts_with("gradkiln-")
}

fn add_arguments(dependency: &Value) -> Option<Vec<String>> {
    if let Some(folder) = dependency["path"].as_str() {
        let sibling = Path::new(folder).with_file_name("fetch");
        return Some(vec![HELPER.into(), format!("--path={}", sibling.display())]);
    }
    let Some(git) = dependency["source"].as_str()?.strip_prefix("git+") else {
        return Some(vec![format!("{HELPER}@{}", dependency["req"].as_str()?)]);
    };
    // A branch, tag or revision is in the query, as in `URL?tag=v1`, with its slashes escaped.
    let (url, reference) =
        git.split_once('?').map_or((git, None), |(url, query)| (url, Some(query)));
    let reference = reference.map(|query| format!("--{}", query.replace("%2F", "/")));
    Some([HELPER.into(), format!("--git={url}")].into_iter().chain(reference).collect())
}

fn cargo_json(arguments: &[&str]) -> Result<Value> {
    let output = cargo().args(arguments).output().context("cannot run cargo")?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}", stderr.trim().trim_start_matches("error: "));
    serde_json::from_slice(&output.stdout).context("cannot understand cargo's output")
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn path(text: &Value) -> Result<PathBuf> {
    text.as_str().map(PathBuf::from).context("cargo's output lacks a path")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_helper_comes_from_where_gradkiln_does() {
        let git = json!({"source": "git+file:///gradkiln?branch=fix%2Flink", "req": "*"});
        assert_eq!(
            add_arguments(&git).unwrap(),
            [HELPER, "--git=file:///gradkiln", "--branch=fix/link"]
        );
        let registry = json!({"source": "registry+file:///index", "req": "^0.1"});
        assert_eq!(add_arguments(&registry).unwrap(), ["gradkiln-fetch@^0.1"]);
    }
}
