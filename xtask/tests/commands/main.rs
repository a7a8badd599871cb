//! The xtask as a program, in small checkouts made for each test.

#![cfg(target_os = "linux")]

mod archives;
mod checkout;
mod forwarding;
mod guard;
