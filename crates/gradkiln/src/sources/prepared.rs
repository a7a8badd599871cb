//! A recipe's data, ready for a fit.

use gradkiln_backend::{Device, Tensor};
use gradkiln_data::{DataKind, Loader, Mix, Mixed};
use gradkiln_models::networks;
use gradkiln_models::pretrained::Pretrained;

use super::{
    Examples, Fitted, Inputs, Origin, Parts, Source, arrays, bytes, photos, small_images, table,
};
use crate::error::require;
use crate::model::{Card, Reads, Scaling, Signature, pretrained};
use crate::recipe::sections::Sections;
use crate::recipe::values::{BatchSize, Validation};
use crate::{Recipe, Result};

pub(crate) type Batches = Loader<(Tensor, Tensor)>;

pub(crate) struct Prepared {
    pub(crate) train: Batches,
    pub(crate) val: Option<Batches>,
    pub(crate) test: Option<Batches>,
    /// The origin of the test examples, or else of the validation examples.
    pub(crate) held_out: Option<Origin>,
    pub(crate) card: Card,
    /// What was found, and what was left out.
    pub(crate) notes: Vec<String>,
}

impl Prepared {
    /// With the card of an `earlier` launch or of the search, it guesses and fits nothing.
    pub(crate) fn load(
        whole: &Recipe,
        earlier: Option<&Card>,
        shows_progress: bool,
    ) -> Result<Self> {
        let recipe = &whole.sections;
        let source = Source::find(&recipe.data.source)?;
        let found = match earlier {
            Some(_) => None,
            None => pretrained::find(
                &recipe.model.name,
                recipe.model.commit.as_deref(),
                shows_progress,
            )?,
        };
        let (pretrained, commit) =
            found.map_or((None, None), |(found, commit)| (Some(found), commit));
        let (model, mut options) = match (&pretrained, earlier) {
            (Some(pretrained), _) => (pretrained.model().to_owned(), pretrained.options().clone()),
            (_, Some(card)) if pretrained::is_pretrained(&recipe.model.name) => {
                (card.model.clone(), card.options.clone())
            }
            _ => (recipe.model.name.clone(), Default::default()),
        };
        options.extend(recipe.model.options.clone());
        let options = networks::catalogue().options(&model, &options)?;
        let reads_bytes = networks::catalogue().build(&model, &options)?.reads_bytes();

        let kind = match source.kind(recipe.data.target.is_some())? {
            DataKind::Table if reads_bytes && recipe.data.target.is_none() => DataKind::Bytes,
            kind => kind,
        };
        check_fit(recipe, kind, reads_bytes)?;
        let inputs = Inputs::of(recipe).verbose(shows_progress);
        let fitted = earlier.map(|card| Fitted {
            signature: card.signature.clone(),
            training: card.training.clone().unwrap_or_default(),
        });
        let Parts { mut train, mut val, test, fitted: Fitted { mut signature, mut training } } =
            read(&source, kind, &inputs, recipe, pretrained.as_ref(), fitted)?;
        if let Some(pretrained) = &pretrained {
            signature.scaling = Some(Scaling::of_pretrained(pretrained, signature.input[0]));
        }
        if earlier.is_none() {
            training.recipe.clone_from(&whole.builtin_base);
        }
        let checksum = train.dataset.fingerprint();
        require(
            training.checksum.is_none() || training.checksum == checksum,
            format!(
                "the training data has changed: {} has other contents than when the run began",
                inputs.source
            ),
        )?;
        training.checksum = checksum;
        let mut notes = training.notes.clone();
        notes.extend(idle_augmentation(recipe, &train.origin));

        match &recipe.data.val {
            Some(Validation::Path(path)) => {
                val = Some(
                    Inputs { source: path.clone(), ..inputs }.read(&signature, true, &mut notes)?,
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
            card: Card {
                model,
                options,
                commit: commit.or_else(|| earlier?.commit.clone()),
                signature,
                training: Some(training),
            },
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

fn read(
    source: &Source,
    kind: DataKind,
    inputs: &Inputs,
    recipe: &Sections,
    pretrained: Option<&Pretrained>,
    earlier: Option<Fitted>,
) -> Result<Parts> {
    match kind {
        DataKind::Idx | DataKind::Cifar => {
            let splits = small_images::read(source, inputs.shows_progress)?;
            small_images::parts((splits.train, splits.test), recipe, earlier)
        }
        DataKind::Photos => photos::parts(inputs, recipe, pretrained, earlier),
        DataKind::Table => table::parts(inputs, recipe, earlier),
        DataKind::Npz => arrays::parts(&source.path(inputs.shows_progress)?, recipe, earlier),
        _ => bytes::parts(&source.path(inputs.shows_progress)?, recipe, earlier),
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
        ("columns", !data.columns.is_empty(), &[Table], "tables"),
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
