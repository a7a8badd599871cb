//! Training in several processes, on libtorch's c10d: Gloo on CPUs, and NCCL on GPUs.
//!
//! A [`Cluster`] starts the processes, or joins those that `torchrun` has started. Each gets a
//! [`World`], which it gives to its trainer.
//!
//! ```no_run
//! use gradkiln_backend::collectives::Cluster;
//!
//! // The first process runs this program twice more, waits for both, and gets `None`.
//! let Some(world) = Cluster::new().processes(2).start()? else { return Ok(()) };
//! assert_eq!(world.sum([world.rank() as f64 + 1.0])?, [3.0]);
//! # Ok::<(), gradkiln_backend::Error>(())
//! ```
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

mod c10d;
mod cluster;
#[cfg(target_os = "linux")]
mod generation;
#[cfg(target_os = "linux")]
mod launcher;
mod monitor;
mod reducer;
#[cfg(target_os = "linux")]
mod rendezvous;
mod scheduling;
mod world;

pub use cluster::Cluster;
#[doc(hidden)]
pub use reducer::Reducer;
pub use world::World;
