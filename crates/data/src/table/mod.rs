//! Delimited files as spreadsheets save them, and their encoding as tensors.
//!
//! Read a [`Table`], find its [`Target`], split it, and fit an [`Encoding`] on the training rows.
//!
//! ```
//! use gradkiln_data::table::{Encoding, Table, Target};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("fruit.csv");
//! # std::fs::write(&path, "mass;fruit\n0,2;fig\n0,3;fig\n1,5;melon\n1,8;melon\n").unwrap();
//! let table = Table::read(&path, &["fruit"])?;
//! let target = Target::find(&table, "fruit", None)?;
//! let split = target.split(0.5, 0)?;
//! let encoding = Encoding::fit(&table, &target, &split.train, &[])?;
//!
//! assert_eq!(encoding.classes(), ["fig", "melon"]);
//! assert_eq!(encoding.inputs(&table, &split.val)?.size(), [2, 1]);
//! # Ok::<(), gradkiln_data::Error>(())
//! ```

mod cells;
mod charset;
mod dates;
mod encoding;
mod feature;
mod header;
mod kind;
mod layout;
mod notation;
mod numbers;
mod read;
mod records;
mod spelling;
mod target;
mod totals;
mod unfit;
mod vocabulary;

pub use cells::Table;
pub use encoding::Encoding;
pub use notation::DecimalMark;
pub use target::Target;

#[doc(inline)]
pub use crate::numeric::{Compression, Scale};
