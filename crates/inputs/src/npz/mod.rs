//! NumPy's archives, as `numpy.savez(path, x=inputs, y=targets)` writes them.

mod archive;
mod channels;
mod header;
mod target;
mod values;

pub use archive::Archive;
pub use channels::ChannelAxis;
pub use header::{Header, Stored};
pub use target::{Problem, Target};
pub use values::ArrayReader;
