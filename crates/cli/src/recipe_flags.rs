//! The flags that set a recipe's keys.

use std::sync::Arc;

use clap::Args;
use gradkiln::{Recipe, RecipeBuilder, Registry};

/// Declares each flag with its recipe key. `text` is taken as it is, and `value` as TOML if it can be.
macro_rules! recipe_flags {
    ($( $heading:literal { $( $(#[$attribute:meta])* $flag:ident $value_name:literal => $form:ident $key:literal, )* } )*) => {
        #[derive(Args)]
        struct KeyFlags {$($(
            $(#[$attribute])*
            #[arg(long, value_name = $value_name, help_heading = $heading, allow_negative_numbers = true)]
            $flag: Option<String>,
        )*)*}

        impl KeyFlags {
            fn apply(&self, mut recipe: RecipeBuilder) -> RecipeBuilder {
                $($( if let Some(given) = &self.$flag {
                    recipe = $form(recipe, $key, given);
                } )*)*
                recipe
            }
        }
    };
}

fn text(recipe: RecipeBuilder, key: &str, given: &str) -> RecipeBuilder {
    recipe.set(key, given)
}

fn value(recipe: RecipeBuilder, key: &str, given: &str) -> RecipeBuilder {
    recipe.set_text(key, given)
}

recipe_flags! {
    "Data" {
        /// sample (embedded), mnist, fashion-mnist, cifar10, cifar100, tiny-shakespeare, enwik8; or a folder of
        /// class folders, IDX or CIFAR files, a table, an NPZ file, or any other file as bytes
        data "NAME|PATH" => text "data.source",
        /// A fraction of the training data (0.1), a path, test, or none
        val "VAL" => value "data.val",
        /// Data that is scored once, at the end
        test "PATH" => text "data.test",
        /// Cross-validate a table: the model is the mean of N networks, each trained without one fold
        folds "N" => value "data.folds",
        /// No value of this column lies on both sides of a split
        split_by "COLUMN" => text "data.split_by",
        /// Validate on the latest rows by this column
        order_by "COLUMN" => text "data.order_by",
        /// The column with each row's weight in the loss
        weight "COLUMN" => text "data.weight",
        /// The task, when the guess is wrong
        task "classify|regress" => text "data.task",
        /// How a table writes its numbers, for when that is ambiguous
        decimal_mark "point|comma" => text "data.decimal_mark",
        /// The most tokens of an example, for a pretrained text model
        max_length "N" => value "data.max_length",
        /// The side that photos are resized to
        image_size "N" => value "data.image_size",
    }
    "Model" {
        /// One of the jobs below (supervised)
        job "NAME" => text "job.name",
        /// One of the networks below; or pretrained weights, as hf:OWNER/NAME[@REVISION] or a folder
        model "NAME" => text "model.name",
        /// Train only adapters of this rank, in a pretrained text model
        lora "RANK" => value "lora.rank",
        /// Start from these safetensors weights
        load "FILE" => text "weights.load",
    }
    "Optimizer" {
        /// One of the optimizers below
        optim "NAME" => text "optim.name",
        /// The learning rate, or a schedule's peak
        #[arg(visible_alias = "lr")]
        learning_rate "RATE" => value "optim.lr",
        /// Weight decay, for all but biases and norm scales
        weight_decay "DECAY" => value "optim.weight_decay",
        /// Each layer's learning rate over the next one's
        layer_decay "FACTOR" => value "groups.layer_decay",
        /// constant, cosine, linear, step, one-cycle, plateau, …
        schedule "NAME" => text "schedule.name",
    }
    "How much to train" {
        /// The number of passes over the data
        epochs "N|auto" => value "train.epochs",
        /// The number of optimizer steps; without --epochs it replaces the recipe's length
        max_steps "N" => value "train.max_steps",
        /// A limit on this launch, or on each trial of a search, such as 90s or 2h
        max_time "TIME" => value "train.max_time",
        /// The examples in a batch
        batch_size "N|full|auto" => value "train.batch_size",
        /// The batches in an optimizer step
        accumulate "N" => value "train.accumulate",
        /// Early stopping: none, patience or plateau
        stop "RULE" => text "stop.name",
        /// The value that stopping and best checkpoints watch (val/loss)
        watch "NAME" => text "train.watch",
        /// End each epoch after N batches
        limit_train_batches "N" => value "train.limit_train_batches",
        /// End each validation after N batches
        limit_val_batches "N" => value "train.limit_val_batches",
        /// Log every N steps (50)
        log_every "N" => value "train.log_every",
        /// Validate every N steps instead of every epoch
        val_every "N" => value "train.val_every",
        /// Save a checkpoint every N steps instead of every epoch
        checkpoint_every "N" => value "checkpoint.every",
    }
    "Where and how" {
        /// The seed of the initial weights, the split, the order and dropout (0)
        seed "N" => value "seed",
        /// auto, cpu, cuda or cuda:N
        device "DEVICE" => text "device",
        /// fp32, tf32, bf16 or fp16
        precision "TYPE" => text "precision",
        /// The threads of one operation
        threads "N" => value "threads",
    }
}

#[derive(Args)]
pub(crate) struct RecipeFlags {
    /// A TOML file or a built-in name; by default `plain` with --model, else the one for the data
    recipe: Option<String>,

    /// Any recipe key, such as model.hidden_dim=256 or optim.momentum=0.9
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,

    /// The column of a table to predict; repeat the flag for several
    #[arg(long, value_name = "COLUMN", help_heading = "Data")]
    target: Vec<String>,

    /// The column that a pretrained encoder reads; give it twice for pairs
    #[arg(long, value_name = "COLUMN", help_heading = "Data")]
    text: Vec<String>,

    #[command(flatten)]
    keys: KeyFlags,

    /// What a column holds, when the guess is wrong: number, category, date or text
    #[arg(long = "as", value_name = "COLUMN=KIND", help_heading = "Data")]
    column_types: Vec<String>,

    /// Also predict these quantiles of a number, such as 0.1,0.9
    #[arg(long, value_name = "LEVELS", value_delimiter = ',', help_heading = "Data")]
    quantiles: Vec<f64>,

    /// Give each class the same weight in the loss
    #[arg(long, help_heading = "Data")]
    balance: bool,

    /// Leave out these columns of a table; repeat the flag, or separate them by commas
    #[arg(long, value_name = "COLUMN", value_delimiter = ',', help_heading = "Data")]
    ignore: Vec<String>,

    /// The names of the columns of a table without a header, separated by commas
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Data")]
    columns: Vec<String>,

    /// Leave out broken images, and list them
    #[arg(long, help_heading = "Data")]
    skip_broken: bool,

    /// Skip the weights that do not fit, and list them
    #[arg(long, help_heading = "Model")]
    load_partial: bool,

    /// Do not train the parameters that match this shell pattern
    #[arg(long, value_name = "PATTERN", help_heading = "Model")]
    freeze: Vec<String>,
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(key, value)| (key.into(), value.into()))
        .ok_or("expected KEY=VALUE, such as optim.momentum=0.9")
}

impl RecipeFlags {
    pub(crate) fn builder(&self, registry: &Arc<Registry>) -> RecipeBuilder {
        let mut recipe = self.keys.apply(Recipe::builder().registry(registry.clone()));
        if let Some(base) = &self.recipe {
            recipe = recipe.base(base);
        }
        for (key, is_set) in [
            ("weights.load_partial", self.load_partial),
            ("data.skip_broken", self.skip_broken),
            ("data.balance", self.balance),
        ] {
            if is_set {
                recipe = recipe.set(key, true);
            }
        }
        for (key, list) in [
            ("weights.freeze", &self.freeze),
            ("data.ignore", &self.ignore),
            ("data.columns", &self.columns),
            ("data.as", &self.column_types),
            ("data.text", &self.text),
        ] {
            if !list.is_empty() {
                recipe = recipe.set(key, list.clone());
            }
        }
        recipe = match &self.target[..] {
            [] => recipe,
            [only] => recipe.set("data.target", only.as_str()),
            several => recipe.set("data.target", several.to_vec()),
        };
        if !self.quantiles.is_empty() {
            recipe = recipe.set("data.quantiles", self.quantiles.clone());
        }
        for (key, given) in &self.set {
            recipe = recipe.set_text(key, given);
        }
        recipe
    }
}
