//! Safe calls into the store and the process group of `csrc/collectives.cpp`.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;
use std::time::Duration;

use crate::shim::{Failure, Handle, check};
use crate::{Result, Tensor};

pub(super) type Object = *mut c_void;
type Text = *const c_char;

unsafe extern "C" {
    fn gradkiln_store_open(
        address: Text,
        port: u16,
        is_server: bool,
        listener: c_int,
        prefix: Text,
        timeout_ms: i64,
        out: &mut Object,
    ) -> Failure;
    fn gradkiln_store_with_prefix(store: Object, prefix: Text, out: &mut Object) -> Failure;
    fn gradkiln_store_close(store: Object) -> Failure;
    fn gradkiln_store_increment(store: Object, key: Text, count: &mut i64) -> Failure;
    fn gradkiln_store_set(store: Object, key: Text, value: Text) -> Failure;
    fn gradkiln_store_set_if_absent(store: Object, key: Text, value: Text) -> Failure;
    fn gradkiln_store_get(store: Object, key: Text, value: &mut Text) -> Failure;
    fn gradkiln_group_open(
        store: Object,
        rank: c_int,
        size: c_int,
        endpoint: Text,
        is_interface: bool,
        timeout_ms: i64,
        out: &mut Object,
    ) -> Failure;
    fn gradkiln_group_close(group: Object) -> Failure;
    fn gradkiln_group_all_reduce(group: Object, tensor: Handle) -> Failure;
    fn gradkiln_group_broadcast(group: Object, tensor: Handle) -> Failure;
    fn gradkiln_group_all_gather(group: Object, own: Handle, all: Handle) -> Failure;
}

fn text(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

/// Gloo adds a time-out to a clock of nanoseconds, which a longer one would overflow.
fn milliseconds(timeout: Duration) -> i64 {
    timeout.as_millis().min(i32::MAX as u128) as i64
}

/// What a process is to a store.
pub(super) enum Role {
    Client,
    /// It listens on all interfaces.
    Server,
    /// The store takes over this listening socket.
    ServerOn(c_int),
}

/// Keys and values that every process sees.
pub(super) struct Store(Object);

impl Store {
    /// With port 0, `address` is a file.
    pub(super) fn open(
        (address, port): (&str, u16),
        role: Role,
        prefix: &str,
        timeout: Duration,
    ) -> Result<Self> {
        let (is_server, listener) = match role {
            Role::Client => (false, -1),
            Role::Server => (true, -1),
            Role::ServerOn(listener) => (true, listener),
        };
        let (address, prefix, timeout) = (text(address), text(prefix), milliseconds(timeout));
        let (address, prefix, mut store) = (address.as_ptr(), prefix.as_ptr(), ptr::null_mut());
        // SAFETY: both strings outlive the call.
        check(unsafe {
            gradkiln_store_open(address, port, is_server, listener, prefix, timeout, &mut store)
        })?;
        Ok(Self(store))
    }

    /// The keys that start with `prefix`, over the same connection.
    pub(super) fn with_prefix(&self, prefix: &str) -> Result<Self> {
        let mut store = ptr::null_mut();
        // SAFETY: the store is live, and the prefix outlives the call.
        check(unsafe { gradkiln_store_with_prefix(self.0, text(prefix).as_ptr(), &mut store) })?;
        Ok(Self(store))
    }

    /// Adds one to a counter, and returns the count, which no other call gets.
    pub(super) fn increment(&self, key: &str) -> Result<i64> {
        let mut count = 0;
        // SAFETY: the store is live, and the key outlives the call.
        check(unsafe { gradkiln_store_increment(self.0, text(key).as_ptr(), &mut count) })?;
        Ok(count)
    }

    pub(super) fn set(&self, key: &str, value: &str) -> Result<()> {
        // SAFETY: the store is live, and both strings outlive the call.
        check(unsafe { gradkiln_store_set(self.0, text(key).as_ptr(), text(value).as_ptr()) })
    }

    /// Sets `key`, unless it has a value.
    pub(super) fn set_if_absent(&self, key: &str, value: &str) -> Result<()> {
        // SAFETY: the store is live, and both strings outlive the call.
        check(unsafe {
            gradkiln_store_set_if_absent(self.0, text(key).as_ptr(), text(value).as_ptr())
        })
    }

    pub(super) fn get(&self, key: &str) -> Result<Option<String>> {
        let mut value = ptr::null();
        // SAFETY: the store is live, and the key outlives the call.
        check(unsafe { gradkiln_store_get(self.0, text(key).as_ptr(), &mut value) })?;
        // SAFETY: a value is a C string that lasts until this thread's next call.
        Ok((!value.is_null()).then(|| unsafe { CStr::from_ptr(value) }.to_string_lossy().into()))
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // SAFETY: it is not used again, and a group shares the ownership of what it needs.
        unsafe { gradkiln_store_close(self.0) };
    }
}

/// Where Gloo listens.
pub(super) enum Endpoint {
    Address(String),
    Interface(String),
}

/// The connections to all other processes. Its tensors are on the CPU.
pub(super) struct Group(pub(super) Object);

impl Group {
    pub(super) fn open(
        store: &Store,
        (rank, size): (usize, usize),
        endpoint: &Endpoint,
        timeout: Duration,
    ) -> Result<Self> {
        let (Endpoint::Address(name) | Endpoint::Interface(name)) = endpoint;
        let (name, is_interface) = (text(name), matches!(endpoint, Endpoint::Interface(_)));
        let (rank, size, timeout) = (rank as c_int, size as c_int, milliseconds(timeout));
        let (name, mut group) = (name.as_ptr(), ptr::null_mut());
        // SAFETY: the store is live, and the name outlives the call.
        check(unsafe {
            gradkiln_group_open(store.0, rank, size, name, is_interface, timeout, &mut group)
        })?;
        Ok(Self(group))
    }

    /// Sums it in place.
    pub(super) fn all_reduce(&self, tensor: &Tensor) -> Result<()> {
        // SAFETY: the group and the tensor are live.
        check(unsafe { gradkiln_group_all_reduce(self.0, tensor.as_ptr()) })
    }

    /// From rank 0.
    pub(super) fn broadcast(&self, tensor: &Tensor) -> Result<()> {
        // SAFETY: the group and the tensor are live.
        check(unsafe { gradkiln_group_broadcast(self.0, tensor.as_ptr()) })
    }

    /// Fills a row of `all` from each rank.
    pub(super) fn all_gather(&self, own: &Tensor, all: &Tensor) -> Result<()> {
        // SAFETY: the group and the tensors are live.
        check(unsafe { gradkiln_group_all_gather(self.0, own.as_ptr(), all.as_ptr()) })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // SAFETY: it is not used again, as each reducer keeps its world alive.
        unsafe { gradkiln_group_close(self.0) };
    }
}
