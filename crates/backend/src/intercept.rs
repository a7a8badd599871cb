//! Listening to the operations of this thread, through `csrc/tracer.cpp`.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use crate::error::catch_panic;
use crate::shim::{Failure, check};
use crate::{Error, Result, Tensor};

/// An argument or a result, whose tensors are described by a `T`.
#[derive(Clone, Debug)]
pub(crate) enum Argument<T> {
    /// Also one that no translation reads, such as a device.
    Absent,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    Tensor(T),
    List(Vec<Self>),
}

/// With the names that the operation's schema gives them.
pub(crate) type Arguments<T> = Vec<(String, Argument<T>)>;

impl<T> Argument<T> {
    pub(crate) fn map<U>(&self, convert: &mut impl FnMut(&T) -> U) -> Argument<U> {
        match self {
            Self::Absent => Argument::Absent,
            Self::Bool(value) => Argument::Bool(*value),
            Self::Int(value) => Argument::Int(*value),
            Self::Float(value) => Argument::Float(*value),
            Self::Text(text) => Argument::Text(text.clone()),
            Self::Tensor(tensor) => Argument::Tensor(convert(tensor)),
            Self::List(items) => Argument::List(items.iter().map(|it| it.map(convert)).collect()),
        }
    }

    fn tensors(&self) -> Vec<&T> {
        match self {
            Self::Tensor(tensor) => vec![tensor],
            Self::List(items) => items.iter().flat_map(Self::tensors).collect(),
            _ => Vec::new(),
        }
    }
}

pub(crate) fn tensors_of<T>(arguments: &Arguments<T>) -> impl Iterator<Item = &T> {
    arguments.iter().flat_map(|(_, argument)| argument.tensors())
}

pub(crate) struct SeenTensor {
    pub(crate) tensor: Tensor,
    /// Equal for views of the same memory.
    pub(crate) storage: usize,
    pub(crate) is_written: bool,
}

pub(crate) trait Listen {
    /// Returns whether to hear of the operations that this one calls, which one that `is_composite` does.
    fn start(&mut self, name: &str, is_composite: bool, arguments: Arguments<SeenTensor>) -> bool;

    /// One that failed has no results.
    fn end(&mut self, results: Arguments<SeenTensor>);
}

#[derive(Clone, Copy)]
#[repr(i32)]
#[allow(dead_code, reason = "C++ makes them")]
enum Tag {
    Absent,
    Bool,
    Int,
    Float,
    Text,
    Tensor,
    List,
}

#[repr(C)]
struct Item {
    name: *const c_char,
    tag: Tag,
    is_written: bool,
    integer: i64,
    number: f64,
    pointer: *mut c_void,
    storage: *const c_void,
}

#[repr(C)]
struct Listener {
    context: *mut c_void,
    start: unsafe extern "C" fn(*mut c_void, *const c_char, bool, *const Item, usize) -> bool,
    end: unsafe extern "C" fn(*mut c_void, *const Item, usize),
}

unsafe extern "C" {
    fn gradkiln_listen(listener: *const Listener) -> Failure;
}

struct Context<'a> {
    listener: &'a mut dyn Listen,
    /// A panic must not unwind through C++.
    panic: Option<Error>,
}

impl Context<'_> {
    fn guard<T: Default>(&mut self, call: impl FnOnce(&mut dyn Listen) -> T) -> T {
        catch_panic(|| call(self.listener)).unwrap_or_else(|panic| {
            self.panic.get_or_insert(panic);
            T::default()
        })
    }
}

/// Runs `body`, and tells `listener` of its operations.
pub(crate) fn listen<T>(listener: &mut dyn Listen, body: impl FnOnce() -> T) -> Result<T> {
    unsafe extern "C" fn start(
        context: *mut c_void,
        name: *const c_char,
        is_composite: bool,
        items: *const Item,
        count: usize,
    ) -> bool {
        // SAFETY: these are the `Context` below, and what C++ keeps alive during the call.
        let (context, name, arguments) =
            unsafe { (&mut *context.cast::<Context>(), text(name), read_all(items, count)) };
        context.guard(|listener| listener.start(&name, is_composite, arguments))
    }

    unsafe extern "C" fn end(context: *mut c_void, items: *const Item, count: usize) {
        // SAFETY: as above.
        let (context, results) =
            unsafe { (&mut *context.cast::<Context>(), read_all(items, count)) };
        context.guard(|listener| listener.end(results));
    }

    let mut context = Context { listener, panic: None };
    let callbacks = Listener { context: ptr::from_mut(&mut context).cast(), start, end };
    // SAFETY: both outlive the listening, which ends below whatever `body` does.
    check(unsafe { gradkiln_listen(&callbacks) })?;
    let outcome = catch_panic(body);
    // SAFETY: null is the signal to stop.
    check(unsafe { gradkiln_listen(ptr::null()) })?;
    context.panic.map_or(outcome, Err)
}

unsafe fn text(pointer: *const c_char) -> String {
    // SAFETY: the caller has a C string.
    unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned()
}

/// Takes ownership of the items' tensors.
unsafe fn read_all(items: *const Item, count: usize) -> Arguments<SeenTensor> {
    // SAFETY: the caller has `count` items.
    let mut items = (0..count).map(|index| unsafe { &*items.add(index) });
    let mut arguments = Vec::new();
    while let Some(item) = items.next() {
        // SAFETY: each item's pointers are what its tag says.
        arguments.push(unsafe { (text(item.name), read(item, &mut items)) });
    }
    arguments
}

unsafe fn read(item: &Item, rest: &mut dyn Iterator<Item = &Item>) -> Argument<SeenTensor> {
    // SAFETY: the pointer is what the tag says, and a tensor is from `new`, which `tch` frees with `delete`.
    unsafe {
        match item.tag {
            Tag::Absent => Argument::Absent,
            Tag::Bool => Argument::Bool(item.integer != 0),
            Tag::Int => Argument::Int(item.integer),
            Tag::Float => Argument::Float(item.number),
            Tag::Text => Argument::Text(text(item.pointer.cast())),
            Tag::Tensor => Argument::Tensor(SeenTensor {
                tensor: Tensor::from_ptr(item.pointer.cast()),
                storage: item.storage.addr(),
                is_written: item.is_written,
            }),
            Tag::List => Argument::List(
                (0..item.integer).filter_map(|_| Some(read(rest.next()?, rest))).collect(),
            ),
        }
    }
}
