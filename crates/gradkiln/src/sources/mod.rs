//! From a recipe's `data.source` to loaders, with one file for each kind of data.

mod small_images;

use std::path::{Path, PathBuf};

use gradkiln_backend::{Tensor, suggest};
use gradkiln_data::{Dataset, Loader};
use gradkiln_fetch::{DataSet, Fetcher};

pub use small_images::image_data_set;

use crate::model::Signature;
use crate::recipe::sections::Sections;
use crate::recipe::values::BatchSize;
use crate::{Error, Result};

/// The share of the training data that validates, unless the recipe or the data says otherwise.
const DEFAULT_VAL_FRACTION: f64 = 0.1;

pub(crate) type Batches = Loader<(Tensor, Tensor)>;

/// Where data comes from.
pub(crate) enum Source {
    Sample,
    Named(DataSet),
    Path(PathBuf),
}

/// A recipe's data, ready for a fit.
pub(crate) struct Prepared {
    pub(crate) train: Batches,
    pub(crate) val: Option<Batches>,
    pub(crate) test: Option<Batches>,
    pub(crate) signature: Signature,
    /// What was found, and what was left out.
    pub(crate) notes: Vec<String>,
}

impl Source {
    pub(crate) fn is_name(text: &str) -> bool {
        text == "sample" || DataSet::from_name(text).is_some()
    }

    /// A name wins over a folder of that name, which `./NAME` reaches.
    pub(crate) fn find(text: &str) -> Result<Self> {
        let path = Path::new(text);
        match DataSet::from_name(text) {
            Some(data_set) => Ok(Self::Named(data_set)),
            None if text == "sample" => Ok(Self::Sample),
            None if path.exists() => Ok(Self::Path(path.to_owned())),
            None => {
                let names = std::iter::once("sample")
                    .chain(DataSet::ALL.iter().map(|data_set| data_set.name()));
                let advice =
                    suggest(&path.file_name().unwrap_or_default().to_string_lossy(), names);
                Err(Error::bad_file(
                    path,
                    format!(
                        "there is no such file or folder, and no data set of that name; {advice}"
                    ),
                ))
            }
        }
    }

    /// The built-in recipe for this kind of data.
    pub(crate) fn tuned_recipe(&self) -> &'static str {
        match self {
            Self::Sample => "sample",
            Self::Named(DataSet::FashionMnist) => "fashion-mnist",
            Self::Named(DataSet::Cifar10 | DataSet::Cifar100) => "cifar10",
            _ => "mnist",
        }
    }

    pub(crate) fn prepare(&self, recipe: &Sections, shows_progress: bool) -> Result<Prepared> {
        small_images::prepare(self, recipe, shows_progress)
    }
}

fn download(data_set: DataSet, shows_progress: bool) -> Result<PathBuf> {
    Ok(Fetcher::from_env()?.show_progress(shows_progress).data_set(data_set)?)
}

impl Prepared {
    fn new<D: Dataset<Batch = (Tensor, Tensor)> + 'static>(
        recipe: &Sections,
        train: D,
        [val, test]: [Option<D>; 2],
        signature: Signature,
    ) -> Result<Self> {
        let batch_size = match recipe.train.batch_size {
            BatchSize::Examples(examples) => examples,
            BatchSize::Full => train.examples(),
        };
        let in_order = |data: Option<D>| data.map(|data| Loader::new(data, batch_size)).transpose();
        let (val, test) = (in_order(val)?, in_order(test)?);
        let train = Loader::new(train, batch_size)?.shuffled(recipe.seed);

        let sizes =
            [("training", Some(&train)), ("validation", val.as_ref()), ("test", test.as_ref())];
        let sizes: Vec<_> = sizes
            .iter()
            .filter_map(|(stage, data)| Some(format!("{} {stage}", (*data)?.examples())))
            .collect();
        let notes = vec![format!("data: {} examples; {signature}", sizes.join(", "))];
        Ok(Self { train, val, test, signature, notes })
    }
}
