//! A recipe's data, ready for a fit.

use gradkiln_backend::{Device, Tensor};
use gradkiln_data::{DataKind, Loader, Mix, Mixed};
use gradkiln_models::networks;
use gradkiln_models::pretrained::Pretrained;

use super::{Examples, Inputs, Origin, Parts, Source, arrays, bytes, photos, small_images, table};
use crate::Result;
use crate::error::require;
use crate::model::{Card, Reads, Scaling, Signature, pretrained};
use crate::recipe::sections::Sections;
use crate::recipe::values::{BatchSize, Validation};

pub(crate) type Batches = Loader<(Tensor, Tensor)>;

pub(crate) struct Prepared {
    pub(crate) train: Batches,
    pub(crate) val: Option<Batches>,
    pub(crate) test: Option<Batches>,
    /// The origin of the test examples, or else of the validation examples.
    pub(crate) held_out: Option<Origin>,
    pub(crate) card: Card,
    /// Pretrained weights decide how photos are prepared, so they are found with the data.
    pub(crate) pretrained: Option<Pretrained>,
    /// What was found, and what was left out.
    pub(crate) notes: Vec<String>,
}

impl Prepared {
    pub(crate) fn load(recipe: &Sections, shows_progress: bool) -> Result<Self> {
        let source = Source::find(&recipe.data.source)?;
        let pretrained = pretrained::find(&recipe.model.name, shows_progress)?;
        let (model, mut options) = match &pretrained {
            Some(pretrained) => (pretrained.model().to_owned(), pretrained.options().clone()),
            None => (recipe.model.name.clone(), Default::default()),
        };
        options.extend(recipe.model.options.clone());
        let reads_bytes = networks::catalogue().build(&model, &options)?.reads_bytes();

        let kind = match source.kind(recipe.data.target.is_some())? {
            DataKind::Table if reads_bytes && recipe.data.target.is_none() => DataKind::Bytes,
            kind => kind,
        };
        check_fit(recipe, kind, reads_bytes)?;
        let (inputs, mut notes) =
            (inputs_of(recipe, &recipe.data.source, shows_progress), Vec::new());
        let mut parts = match kind {
            DataKind::Idx | DataKind::Cifar => small_images::read(&source, shows_progress)
                .and_then(|splits| small_images::parts((splits.train, splits.test), recipe))?,
            DataKind::Photos => photos::parts(&inputs, recipe, pretrained.as_ref(), &mut notes)?,
            DataKind::Table => table::parts(&inputs, recipe, &mut notes)?,
            DataKind::Npz => arrays::parts(&source.path(shows_progress)?, recipe)?,
            _ => bytes::parts(&source.path(shows_progress)?, recipe)?,
        };
        if let Some(pretrained) = &pretrained {
            parts.signature.scaling =
                Some(Scaling::of_pretrained(pretrained, parts.signature.input[0]));
        }
        notes.extend(idle_augmentation(recipe, &parts.train.origin));

        let Parts { mut train, mut val, test, signature } = parts;
        match &recipe.data.val {
            Some(Validation::Path(path)) => {
                val = Some(
                    inputs_of(recipe, path, shows_progress).read(&signature, true, &mut notes)?,
                )
            }
            Some(Validation::Test) => {
                require(test.is_some(), "the data has no test split to validate on")?;
                val = test.as_ref().and_then(|test| copy_of(&test.origin));
            }
            _ => {}
        }
        if recipe.augment.mixup > 0.0 || recipe.augment.cutmix > 0.0 {
            require(
                matches!(signature.reads, Reads::Images { .. }),
                "mixup and cutmix need labelled images",
            )?;
            let mix = Mix::default().mixup(recipe.augment.mixup).cutmix(recipe.augment.cutmix);
            train.dataset = Box::new(Mixed::new(train.dataset, signature.classes.len(), mix)?);
        }

        notes.insert(0, describe(&train, &val, &test, &signature));
        let batch_size = match recipe.train.batch_size {
            BatchSize::Examples(examples) => examples,
            BatchSize::Full => train.dataset.examples(),
        };
        let in_order = |examples: Option<Examples>| {
            examples
                .map(|examples| {
                    Ok::<_, crate::Error>((
                        Loader::new(examples.dataset, batch_size)?,
                        examples.origin,
                    ))
                })
                .transpose()
                .map(Option::unzip)
        };
        let ((val, val_origin), (test, test_origin)) = (in_order(val)?, in_order(test)?);
        let train = Loader::new(train.dataset, batch_size)?.shuffled(recipe.seed);
        Ok(Self {
            train,
            val,
            test,
            held_out: test_origin.or(val_origin),
            card: Card { model, options, signature },
            pretrained,
            notes,
        })
    }

    /// Moves each part to a GPU that has room for it.
    pub(crate) fn moved_to(self, device: Device) -> Result<Self> {
        let moved = |batches: Batches| batches.to_device(device);
        let train = moved(self.train)?;
        let (val, test) = (self.val.map(moved).transpose()?, self.test.map(moved).transpose()?);
        Ok(Self { train, val, test, ..self })
    }
}

fn inputs_of(recipe: &Sections, source: &str, shows_progress: bool) -> Inputs {
    Inputs {
        source: source.into(),
        decimal_mark: recipe.data.decimal_mark,
        skips_broken: recipe.data.skip_broken,
        shows_progress,
    }
}

/// Only images come with a test split.
fn copy_of(origin: &Origin) -> Option<Examples> {
    match origin {
        Origin::Images(images) => Some(small_images::examples(images.clone())),
        Origin::Photos(all) => Some(photos::examples(all.clone())),
        _ => None,
    }
}

fn check_fit(
    Sections { data, model, .. }: &Sections,
    kind: DataKind,
    reads_bytes: bool,
) -> Result<()> {
    use DataKind::{Bytes, Npz, Photos, Table};
    let (source, name) = (&data.source, &model.name);
    let advice =
        "give `--target` if it is a table, or choose `byte-gpt`, `byte-cnn` or `byte-transformer`";
    require(
        reads_bytes || kind != Bytes,
        format!("{source} is read as bytes, which `{name}` cannot predict: {advice}"),
    )?;
    require(
        !reads_bytes || kind == Bytes,
        format!("`{name}` predicts the next byte of a file, and {source} is another kind of data"),
    )?;
    for (key, is_set, kinds, which) in [
        ("target", data.target.is_some(), &[Table][..], "tables"),
        ("ignore", !data.ignore.is_empty(), &[Table], "tables"),
        ("decimal_mark", data.decimal_mark.is_some(), &[Table], "tables"),
        ("task", data.task.is_some(), &[Table, Npz], "tables and NPZ files"),
        ("image_size", data.image_size.is_some(), &[Photos], "folders of photos"),
        ("skip_broken", data.skip_broken, &[Photos], "folders of photos"),
        ("workers", data.workers.is_some(), &[Photos], "folders of photos"),
        ("context", data.context.is_some(), &[Bytes], "byte files"),
    ] {
        require(
            !is_set || kinds.contains(&kind),
            format!("`data.{key}` is for {which}, and would do nothing with {source}"),
        )?;
    }
    Ok(())
}

/// A warning, not an error, since a base recipe may have been meant for other images.
fn idle_augmentation(
    Sections { augment, .. }: &Sections,
    origin: &Origin,
) -> impl Iterator<Item = String> {
    let (is_small, is_photo) =
        (matches!(origin, Origin::Images(_)), matches!(origin, Origin::Photos(_)));
    let keys = [
        ("shift", augment.shift > 0 && !is_small),
        ("flip", augment.flip && !is_small && !is_photo),
        ("crop_scale", augment.crop_scale.is_some() && !is_photo),
    ];
    keys.into_iter()
        .filter(|key| key.1)
        .map(|(key, _)| format!("warning: `augment.{key}` does nothing with this kind of data"))
}

fn describe(
    train: &Examples,
    val: &Option<Examples>,
    test: &Option<Examples>,
    signature: &Signature,
) -> String {
    let stages = [("training", Some(train)), ("validation", val.as_ref()), ("test", test.as_ref())];
    let sizes: Vec<_> = stages
        .iter()
        .filter_map(|(stage, examples)| {
            Some(format!("{} {stage}", (*examples)?.dataset.examples()))
        })
        .collect();
    format!("data: {} examples; {signature}", sizes.join(", "))
}
