//! Rust code that C++ owns, and calls from any thread.
#![allow(unsafe_code)]

use std::ffi::{CString, c_void};
use std::sync::{Mutex, PoisonError};

use torch_sys::C_tensor;

use crate::Tensor;
use crate::error::catch_panic;
use crate::shim::{Failure, Handle, borrowed, into_raw};

type Code = Mutex<Box<dyn FnMut(Option<&Tensor>) -> Option<Tensor> + Send>>;

/// Follows the struct of this name in `csrc/closures.cpp`.
#[repr(C)]
pub(super) struct Closure {
    code: *mut c_void,
    call: unsafe extern "C" fn(*const c_void, Handle, &mut *mut C_tensor) -> Failure,
    drop: unsafe extern "C" fn(*mut c_void),
}

impl Closure {
    pub(super) fn new(
        code: impl FnMut(Option<&Tensor>) -> Option<Tensor> + Send + 'static,
    ) -> Self {
        Self {
            code: Box::into_raw(Box::new(Code::new(Box::new(code)))).cast(),
            call,
            drop: drop_code,
        }
    }
}

unsafe extern "C" fn call(
    code: *const c_void,
    argument: Handle,
    out: &mut *mut C_tensor,
) -> Failure {
    thread_local!(static MESSAGE: std::cell::RefCell<CString> = Default::default());
    // SAFETY: C++ passes the box of `new`, and null or a tensor that outlives the call.
    let (code, argument) =
        unsafe { (&*code.cast::<Code>(), (!argument.is_null()).then(|| borrowed(argument))) };
    match catch_panic(|| code.lock().unwrap_or_else(PoisonError::into_inner)(argument.as_deref())) {
        Ok(result) => {
            *out = result.map_or(std::ptr::null_mut(), into_raw);
            std::ptr::null()
        }
        Err(error) => MESSAGE.with_borrow_mut(|message| {
            *message = CString::new(error.into_cause().replace('\0', "")).unwrap_or_default();
            message.as_ptr()
        }),
    }
}

unsafe extern "C" fn drop_code(code: *mut c_void) {
    // SAFETY: this is the box of `new`, whose owner calls once.
    drop(unsafe { Box::from_raw(code.cast::<Code>()) });
}
