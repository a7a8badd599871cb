//! Makes plain `cargo` work in a user's package. A second run changes nothing.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use gradkiln_fetch::setup::{Flavor, LINK, Setup};
use toml_edit::{DocumentMut, InlineTable, Item, Table};

use crate::package::{HELPER, Package};
use crate::{cargo, say};

const BUILD_SCRIPT: &str = "fn main() {\n    gradkiln_fetch::link_libtorch();\n}\n";

pub(crate) fn init(setup: &Setup, flavor: Option<Flavor>) -> Result<()> {
    let package = Package::current()?;
    // What can be refused is refused before the download.
    check_build_script(&package)?;
    let config_path = package.workspace.join(".cargo/config.toml");
    let config = with_env_entry(&read(&config_path)?)
        .with_context(|| format!("cannot edit {}", config_path.display()))?;
    add_helper(&package)?;
    update_lock_file()?;

    let libtorch = setup.link(&package.workspace, &package.target_dir, flavor)?;
    write(&config_path, &config)?;
    if package.uses_backend() {
        let manifest = package.workspace.join("Cargo.toml");
        let edited = with_optimised_backend(&read(&manifest)?);
        write(&manifest, &edited.with_context(|| format!("cannot edit {}", manifest.display()))?)?;
    }
    ignore_link(&package.workspace.join(".gitignore"))?;
    if package.build_script.is_none() {
        write(&package.folder.join("build.rs"), BUILD_SCRIPT)?;
    }
    say(&format!("Cargo now uses the libtorch in {}", libtorch.root().display()));
    Ok(())
}

/// A user's code is not ours to edit.
fn check_build_script(package: &Package) -> Result<()> {
    let path = package.build_script.clone().unwrap_or_else(|| package.folder.join("build.rs"));
    ensure!(
        !path.exists() || read(&path)?.contains("link_libtorch"),
        "add `gradkiln_fetch::link_libtorch();` to `main` in {}, and run this again",
        path.display()
    );
    Ok(())
}

fn add_helper(package: &Package) -> Result<()> {
    if package.has_helper() {
        return Ok(());
    }
    let source = package.helper_source().with_context(|| {
        format!("this package does not depend on gradkiln yet: add the crate that you use, or `{HELPER}` as a build dependency, and run this again")
    })?;
    let status = cargo().args(["add", "--quiet", "--build"]).args(source).status();
    let added = status.context("cannot run cargo")?.success();
    ensure!(added, "cannot add `{HELPER}` to the build dependencies");
    say(&format!("Added {HELPER} to the build dependencies"));
    Ok(())
}

/// It decides the libtorch, and may be missing or behind the manifest. What it pins is kept.
fn update_lock_file() -> Result<()> {
    let status = cargo().args(["update", "--quiet", "--workspace"]).status();
    ensure!(status.context("cannot run cargo")?.success(), "cannot resolve the dependencies");
    Ok(())
}

/// The entry names the link and not the cache, so that it can be committed.
fn with_env_entry(config: &str) -> Result<String> {
    let mut config: DocumentMut = config.parse()?;
    let env = config.entry("env").or_insert_with(toml_edit::table);
    let env = env.as_table_like_mut().context("`env` is not a table")?;
    if let Some(entry) = env.get("LIBTORCH") {
        let is_ours = entry.get("value").and_then(|value| value.as_str()) == Some(LINK);
        ensure!(is_ours, "it sets LIBTORCH already: remove that entry, and run this again");
    } else {
        let mut entry = InlineTable::new();
        entry.insert("value", LINK.into());
        entry.insert("relative", true.into());
        env.insert("LIBTORCH", toml_edit::value(entry));
    }
    Ok(config.to_string())
}

/// The backend's kernels are only used when they are optimised. A level of the user's own is kept.
fn with_optimised_backend(manifest: &str) -> Result<String> {
    let mut manifest: DocumentMut = manifest.parse()?;
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let mut item = manifest.as_item_mut();
    for key in ["profile", "dev", "package", "gradkiln-backend"] {
        let table = item.as_table_like_mut().context("a profile is not a table")?;
        item = table.entry(key).or_insert(Item::Table(implicit.clone()));
    }
    let profile = item.as_table_like_mut().context("a profile is not a table")?;
    profile.entry("opt-level").or_insert(toml_edit::value(2));
    Ok(manifest.to_string())
}

fn ignore_link(gitignore: &Path) -> Result<()> {
    let text = read(gitignore)?;
    if text.lines().any(|line| line.trim().trim_start_matches('/') == LINK) {
        return Ok(());
    }
    let separator = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    write(gitignore, &format!("{text}{separator}/{LINK}\n"))
}

/// A file that is not there reads as empty.
fn read(path: &Path) -> Result<String> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        text => text.with_context(|| format!("cannot read {}", path.display())),
    }
}

/// Writes beside the file and renames, so that a full disk cannot cost the user what it held.
fn write(path: &Path, text: &str) -> Result<()> {
    if read(path)? == text {
        return Ok(());
    }
    let staged = path.with_added_extension("new");
    fs::create_dir_all(path.with_file_name(""))
        .and_then(|()| fs::write(&staged, text))
        .and_then(|()| fs::rename(&staged, path))
        .with_context(|| format!("cannot write {}", path.display()))?;
    say(&format!("Wrote {}", path.display()));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_entry_joins_a_configuration_once_and_keeps_the_rest() {
        let before = "# Ours.\n[env]\nA = \"1\"\n\n[alias]\nb = \"build\"\n";
        let after = with_env_entry(before).unwrap();
        let entry = "LIBTORCH = { value = \".libtorch\", relative = true }\n";
        assert_eq!(after, before.replace("\n\n", &format!("\n{entry}\n")));
        assert_eq!(with_env_entry(&after).unwrap(), after);
    }

    #[test]
    fn the_backend_is_optimised_unless_the_user_has_chosen_its_level() {
        let before = "[package]\nname = \"app\"\n\n[profile.dev]\ndebug = false\n";
        let after = format!("{before}\n[profile.dev.package.gradkiln-backend]\nopt-level = 2\n");
        assert_eq!(with_optimised_backend(before).unwrap(), after);
        let own = after.replace('2', "0");
        assert_eq!(with_optimised_backend(&own).unwrap(), own);
    }

    #[test]
    fn a_users_own_entry_is_not_replaced() {
        let error = with_env_entry("[env]\nLIBTORCH = \"/opt/libtorch\"\n").unwrap_err();
        assert!(error.to_string().contains("sets LIBTORCH already"));
    }
}
