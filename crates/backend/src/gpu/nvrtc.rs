//! NVRTC, the compiler that comes with a CUDA libtorch. It needs neither a GPU nor a driver.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::OnceLock;

use libloading::Library;

use super::driver::library;
use crate::runtime::loaded_libtorch_dir;
use crate::{Error, Result};

type Program = *mut c_void;
type Text = *const c_char;

library!(Functions {
    nvrtcCreateProgram(&mut Program, Text, Text, c_int, *const Text, *const Text);
    nvrtcCompileProgram(Program, c_int, *const Text);
    nvrtcGetProgramLogSize(Program, &mut usize);
    nvrtcGetProgramLog(Program, *mut u8);
    nvrtcGetCUBINSize(Program, &mut usize);
    nvrtcGetCUBIN(Program, *mut u8);
    nvrtcDestroyProgram(&mut Program);
});

/// The loaded compiler.
pub struct Nvrtc {
    functions: Functions,
    _builtins: Vec<Library>,
}

crate::debug_fields!([] Nvrtc {});

impl Nvrtc {
    /// The one in the folder `GRADKILN_NVRTC`, or else libtorch's, or else the system's.
    pub fn get() -> Result<&'static Self> {
        static NVRTC: OnceLock<Option<Nvrtc>> = OnceLock::new();
        let nvrtc = NVRTC.get_or_init(Self::find).as_ref();
        nvrtc.ok_or_else(|| {
            Error::Cuda("NVRTC was not found: set GRADKILN_NVRTC to its folder".into())
        })
    }

    fn find() -> Option<Self> {
        if let Some(folder) = std::env::var_os("GRADKILN_NVRTC") {
            return Self::in_folder(Path::new(&folder));
        }
        let places = ["../../nvidia/cu13/lib", "../../nvidia/cuda_nvrtc/lib", "."];
        let beside = loaded_libtorch_dir().map(|libtorch| places.map(|place| libtorch.join(place)));
        let names = match cfg!(windows) {
            true => ["nvrtc64_130_0.dll", "nvrtc64_120_0.dll"],
            false => ["libnvrtc.so.13", "libnvrtc.so.12"],
        };
        (beside.iter().flatten().find_map(|folder| Self::in_folder(folder)))
            .or_else(|| names.iter().find_map(|name| Self::open(Path::new(name), &[])))
    }

    fn in_folder(folder: &Path) -> Option<Self> {
        let is_nvrtc = |name: &String| {
            let name = name.trim_start_matches("lib");
            name.starts_with("nvrtc") && !name.contains("alt") && !name.contains("static")
        };
        let entries = std::fs::read_dir(folder).ok()?.flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let (builtins, compilers): (Vec<_>, Vec<_>) =
            names.filter(is_nvrtc).partition(|name| name.contains("builtins"));
        let builtins: Vec<_> = builtins.iter().map(|name| folder.join(name)).collect();
        compilers.iter().find_map(|name| Self::open(&folder.join(name), &builtins))
    }

    /// The compiler asks for its `builtins` by name alone, which finds them once they are loaded.
    fn open(compiler: &Path, builtins: &[PathBuf]) -> Option<Self> {
        // SAFETY: libtorch loads these libraries in the same way.
        let load = |path: &Path| unsafe { Library::new(path) }.ok();
        let _builtins = builtins.iter().filter_map(|path| load(path)).collect();
        Some(Self { functions: Functions::of(load(compiler)?).ok()?, _builtins })
    }

    /// The machine code of `source` for an architecture, such as 90 for `sm_90`.
    pub fn compile(&self, source: &str, architecture: u32) -> Result<Vec<u8>> {
        let text = |text: &str| CString::new(text).map_err(|error| Error::Cuda(error.to_string()));
        let (source, target) = (text(source)?, text(&format!("-arch=sm_{architecture}"))?);
        // Without fused multiply-adds it rounds as the CPU's loop does.
        let options = [target.as_ptr(), c"--fmad=false".as_ptr()];

        let (nvrtc, mut program, none) = (&self.functions, ptr::null_mut(), ptr::null());
        // SAFETY: the texts outlive the program, each buffer has the size that NVRTC asked for, and
        // NVRTC refuses a null program.
        unsafe {
            (nvrtc.nvrtcCreateProgram)(
                &mut program,
                source.as_ptr(),
                c"rule.cu".as_ptr(),
                0,
                none,
                none,
            );
            let status =
                (nvrtc.nvrtcCompileProgram)(program, options.len() as c_int, options.as_ptr());
            let (measure, fetch) = match status {
                0 => (nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN),
                _ => (nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog),
            };
            let mut size = 0;
            measure(program, &mut size);
            let mut bytes = vec![0; size];
            let is_fetched = size > 0 && fetch(program, bytes.as_mut_ptr()) == 0;
            (nvrtc.nvrtcDestroyProgram)(&mut program);
            if status == 0 && is_fetched {
                return Ok(bytes);
            }
            let log = String::from_utf8_lossy(&bytes);
            Err(Error::Cuda(format!(
                "NVRTC error {status}: {}",
                log.trim_end_matches(['\0', '\n'])
            )))
        }
    }
}
