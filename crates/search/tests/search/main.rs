//! The crate's tests, in one binary.

#[macro_use]
mod storages;

mod addresses;
#[cfg(all(unix, feature = "postgres"))]
mod cluster;
mod databases;
mod format_1;
mod importances;
mod kills;
mod objectives;
mod optuna;
mod ownership;
mod pruners;
mod samplers;
mod spaces;
mod studies;
#[cfg(all(unix, feature = "postgres"))]
mod tls;
mod workers;
