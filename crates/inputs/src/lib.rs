//! Files as plain arrays, without libtorch: a [`table`], [`text`], an [`npz`] archive, the small [`images`]
//! of MNIST and CIFAR, or folders of [`photos`].
//!
//! What is fitted on training data can be serialised, and later encodes new examples the same way.
//!
//! ```
//! use gradkiln_inputs::ndarray::array;
//! use gradkiln_inputs::table::{Encoding, Table, Target};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("fruit.csv");
//! std::fs::write(&path, "mass;fruit\n0,5;fig\n1,5;melon\n")?;
//! let table = Table::read(&path, &["fruit"])?;
//! let target = Target::find(&table, "fruit", None)?;
//! let encoding = Encoding::fit(&table, &target, target.rows(), &[])?;
//!
//! assert_eq!(encoding.classes(), ["fig", "melon"]);
//! assert_eq!(encoding.inputs(&table, &[0, 1])?, array![[-1.0], [1.0]]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[doc(hidden)]
pub mod card;
pub mod images;
pub mod npz;
pub mod numeric;
pub mod photos;
pub mod table;
pub mod text;

mod analysis;
mod error;
mod kind;
mod limits;
mod messages;
mod natural_order;
mod task;

pub use analysis::LabelledRows;
pub use error::{Error, Result, check_indices};
pub use kind::DataKind;
pub use task::TaskKind;
pub use {image, ndarray};
