//! The `gradkiln-setup` program, as separate processes on a machine made for each test.
//!
//! The tests name the files of x86-64 Linux, and stand shell scripts in for Python and cargo.

#![cfg(all(feature = "setup", target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]

mod init;
#[path = "../fixtures/layout.rs"]
mod layout;
mod machine;
mod official_zip;
mod search_order;
#[path = "../fixtures/server.rs"]
mod server;
#[path = "../fixtures/zip_file.rs"]
mod zip_file;
