//! Making a built program look for its libraries relative to itself, with no second build.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::files;
use crate::process::run;

const ELF_SEARCH_PATH: &[u8] = b"$ORIGIN/../lib\0";

/// Makes `program` look in `../lib` instead of `lib_dir`. One for Windows looks beside itself already.
pub(crate) fn to_sibling_lib(program: &Path, lib_dir: &Path) -> Result<()> {
    if cfg!(target_os = "macos") {
        let mut rename = Command::new("install_name_tool");
        run(rename.arg("-rpath").arg(lib_dir).arg("@executable_path/../lib").arg(program))?;
        // The change invalidates the signature, without which an Arm Mac runs nothing.
        run(Command::new("codesign").args(["--force", "--sign", "-"]).arg(program))?;
    } else if cfg!(unix) {
        let mut elf = files::read(program)?;
        let start = search_path(&elf)
            .with_context(|| format!("{} names no folder of libraries", program.display()))?;
        let capacity = elf[start..].iter().take_while(|&&byte| byte != 0).count() + 1;
        ensure!(
            capacity >= ELF_SEARCH_PATH.len(),
            "the path {} is too short to be overwritten in the program: move libtorch deeper",
            lib_dir.display()
        );
        // The rest stays, since a linker may have let other names share this one's end.
        elf[start..][..ELF_SEARCH_PATH.len()].copy_from_slice(ELF_SEARCH_PATH);
        files::write(program, elf)?;
    }
    Ok(())
}

/// Where the text of `DT_RPATH` starts in a 64-bit little-endian ELF file.
fn search_path(elf: &[u8]) -> Option<usize> {
    const SHT_DYNAMIC: usize = 6;
    const DT_RPATH: usize = 15;
    let number = |at: usize, size: usize| {
        let bytes = elf.get(at..at.checked_add(size)?)?;
        Some(bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    };
    elf.strip_prefix(b"\x7fELF\x02\x01")?;
    let (e_shoff, e_shentsize, e_shnum) = (number(0x28, 8)?, number(0x3a, 2)?, number(0x3c, 2)?);
    let section = |index| e_shoff + index * e_shentsize;
    let sh_type = |section| number(section + 0x04, 4);
    let sh_offset = |section| number(section + 0x18, 8);
    let sh_size = |section| number(section + 0x20, 8);
    let sh_link = |section| number(section + 0x28, 4);

    let dynamic = (0..e_shnum).map(section).find(|&at| sh_type(at) == Some(SHT_DYNAMIC))?;
    let mut entries = (sh_offset(dynamic)?..sh_offset(dynamic)? + sh_size(dynamic)?).step_by(16);
    let rpath = entries.find(|&entry| number(entry, 8) == Some(DT_RPATH))?;
    let strings = sh_offset(section(sh_link(dynamic)?))?;
    Some(strings + number(rpath + 8, 8)?).filter(|&start| start < elf.len())
}
