//! `dist`: the command and its libraries, as an archive that runs wherever it is unpacked.

pub(crate) mod relocate;
pub(crate) mod tarball;

use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};

use anyhow::Result;
use gradkiln_fetch::Libtorch;

use crate::files;
use crate::process::say;
use crate::workspace::Workspace;

/// Windows looks for a program's libraries only beside it.
const LIBRARIES: &str = if cfg!(windows) { "bin" } else { "lib" };
const OUR_FILES: [(&str, &str); 4] = [
    ("README.md", "README.md"),
    ("LICENSE-APACHE", "LICENSE-APACHE"),
    ("LICENSE-MIT", "LICENSE-MIT"),
    ("crates/gradkiln/sample/LICENSE", "licenses/fashion-mnist/LICENSE"),
];

/// Returns the archive's path.
pub(crate) fn build(workspace: &Workspace) -> Result<PathBuf> {
    let libtorch = workspace.set_up(None)?;
    let built = workspace.build_gradkiln()?;
    let cuda = if libtorch.has_cuda() { "-cuda" } else { "" };
    let name = format!("gradkiln-{}-{ARCH}-{OS}{cuda}", env!("CARGO_PKG_VERSION"));

    let program = workspace.target("dist/staged").join(files::name(&built));
    files::copy(&built, &program)?;
    relocate::to_sibling_lib(&program, libtorch.lib_dir())?;

    let mut entries = vec![(Path::new("bin").join(files::name(&built)), program)];
    entries.extend(OUR_FILES.map(|(from, to)| (to.into(), workspace.path(from))));
    for page in files::walk(&workspace.path("docs"))? {
        entries.push((page.strip_prefix(workspace.root())?.to_owned(), page));
    }
    for library in libraries(&libtorch)? {
        entries.push((Path::new(LIBRARIES).join(files::name(&library)), library));
    }
    let licences = licences(&libtorch)?;
    if licences.is_empty() {
        let root = libtorch.root().display();
        say(&format!(
            "warning: {root} came without its licence: add it before you distribute this"
        ));
    }
    entries.extend(licences);

    say(&format!("Packing {name}"));
    let archive = tarball::pack(&workspace.target("dist"), &name, &entries)?;
    files::remove(&workspace.target("dist/staged"))?;
    Ok(archive)
}

/// All that libtorch may load, which is more than a program lists: some are opened at first use.
fn libraries(libtorch: &Libtorch) -> Result<Vec<PathBuf>> {
    let mut found = files::list(libtorch.lib_dir())?;
    for vendored in ["nvidia", "torch.libs"] {
        found.extend(files::walk(&libtorch.root().with_file_name(vendored))?);
    }
    found.retain(|path| {
        let name = files::name(path);
        let is_shared = name.contains(".so.")
            || [".so", ".dylib", ".dll"].iter().any(|end| name.ends_with(end));
        // In the libtorch for the CPU, `libtorch.so` is one line of text for the linker.
        let is_script = path.metadata().is_ok_and(|file| file.len() < 64);
        is_shared && !is_script && !name.contains("python")
    });
    Ok(found)
}

/// The licences of the wheels that libtorch came from, each with its path in the archive.
fn licences(libtorch: &Libtorch) -> Result<Vec<(PathBuf, PathBuf)>> {
    let mut entries = Vec::new();
    for folder in files::list(&libtorch.root().with_file_name(""))? {
        let name = files::name(&folder);
        let is_bundled = |wheel: &&str| wheel.starts_with("torch-") || wheel.starts_with("nvidia_");
        let Some(wheel) = name.strip_suffix(".dist-info").filter(is_bundled) else { continue };
        for file in files::walk(&folder)? {
            let name = files::name(&file);
            if name.to_lowercase().starts_with("license") || name == "NOTICE" {
                entries.push((Path::new("licenses").join(wheel).join(name), file));
            }
        }
    }
    Ok(entries)
}
