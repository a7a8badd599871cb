//! Reading a libtorch's version.

use std::fs;
use std::path::Path;

/// The version macros moved from the second of these to the first.
const HEADERS: [&str; 2] = ["torch/headeronly/version.h", "torch/csrc/api/include/torch/version.h"];

/// The version, such as `2.11.0+cpu`, or `None` if the headers are not there.
///
/// Only the official zip has a `build-version` file. `torch-sys` reads nothing else, and so takes a
/// wheel of any version.
pub(super) fn read(root: &Path, include_dir: &Path) -> Option<String> {
    let declared = HEADERS
        .iter()
        .find_map(|header| from_header(&fs::read_to_string(include_dir.join(header)).ok()?))?;
    let build_version = fs::read_to_string(root.join("build-version"));
    Some(build_version.map_or(declared, |version| version.trim().to_owned()))
}

fn from_header(header: &str) -> Option<String> {
    let part = |name: &str| {
        header.lines().find_map(|line| {
            let rest = line.strip_prefix("#define TORCH_VERSION_")?;
            rest.strip_prefix(name)?.trim().parse::<u32>().ok()
        })
    };
    let (major, minor, patch) = (part("MAJOR")?, part("MINOR")?, part("PATCH")?);
    Some(format!("{major}.{minor}.{patch}"))
}
