//! NVRTC, the compiler that comes with a CUDA libtorch. It needs neither a GPU nor a driver.
//!
//! `cudarc` cannot load it: it takes no path, and prefers any `libnvrtc.so` on the library path,
//! which may be of another CUDA than libtorch's.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::OnceLock;

use libloading::Library;

use crate::shim::loaded_libtorch_dir;
use crate::{Error, Result};

type Program = *mut c_void;
type Text = *const c_char;

/// A function that gives the size of a result, and one that copies the result to a buffer.
type Getter = (
    unsafe extern "C" fn(Program, &mut usize) -> c_int,
    unsafe extern "C" fn(Program, *mut u8) -> c_int,
);

/// The loaded compiler.
pub struct Nvrtc {
    create:
        unsafe extern "C" fn(&mut Program, Text, Text, c_int, *const Text, *const Text) -> c_int,
    compile: unsafe extern "C" fn(Program, c_int, *const Text) -> c_int,
    destroy: unsafe extern "C" fn(&mut Program) -> c_int,
    log: Getter,
    cubin: Getter,
    _library: Library,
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
        if let Some(libtorch) = loaded_libtorch_dir() {
            for folder in ["../../nvidia/cu13/lib", "../../nvidia/cuda_nvrtc/lib", "."] {
                if let Some(nvrtc) = Self::in_folder(&libtorch.join(folder)) {
                    return Some(nvrtc);
                }
            }
        }
        let names = match cfg!(windows) {
            true => ["nvrtc64_130_0.dll", "nvrtc64_120_0.dll"],
            false => ["libnvrtc.so.13", "libnvrtc.so.12"],
        };
        names.iter().find_map(|name| Self::open(Path::new(name), &[]))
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
        let library = load(compiler)?;
        // SAFETY: the types are those of NVIDIA's header, and the library is kept.
        Some(unsafe {
            let getter = |size: &str, copy: &str| -> Option<Getter> {
                Some((*library.get(size).ok()?, *library.get(copy).ok()?))
            };
            Self {
                create: *library.get("nvrtcCreateProgram").ok()?,
                compile: *library.get("nvrtcCompileProgram").ok()?,
                destroy: *library.get("nvrtcDestroyProgram").ok()?,
                log: getter("nvrtcGetProgramLogSize", "nvrtcGetProgramLog")?,
                cubin: getter("nvrtcGetCUBINSize", "nvrtcGetCUBIN")?,
                _library: library,
                _builtins,
            }
        })
    }

    /// The machine code of `source` for an architecture, such as 90 for `sm_90`.
    pub fn compile(&self, source: &str, architecture: u32) -> Result<Vec<u8>> {
        let text = |text: &str| CString::new(text).map_err(|error| Error::Cuda(error.to_string()));
        let (source, target) = (text(source)?, text(&format!("-arch=sm_{architecture}"))?);
        // Without fused multiply-adds it rounds as the CPU's loop does.
        let options = [target.as_ptr(), c"--fmad=false".as_ptr()];

        let (mut program, mut size, none) = (ptr::null_mut(), 0, ptr::null());
        // SAFETY: the texts outlive the program, the buffer has the size that NVRTC asked for, and
        // NVRTC refuses a null program.
        unsafe {
            (self.create)(&mut program, source.as_ptr(), c"rule.cu".as_ptr(), 0, none, none);
            let status = (self.compile)(program, options.len() as c_int, options.as_ptr());
            let (get_size, copy) = if status == 0 { self.cubin } else { self.log };
            get_size(program, &mut size);
            let mut bytes = vec![0; size];
            let is_copied = size > 0 && copy(program, bytes.as_mut_ptr()) == 0;
            (self.destroy)(&mut program);
            if status == 0 && is_copied {
                return Ok(bytes);
            }
            let log = String::from_utf8_lossy(&bytes);
            let log = log.trim_end_matches(['\0', '\n']);
            Err(Error::Cuda(format!("NVRTC error {status}: {log}")))
        }
    }
}
