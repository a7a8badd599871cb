use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use gradkiln::train::LrRange;
use gradkiln::{Registry, Run, write_lr_plot};
use serde_json::json;

use crate::output::{Failure, Result, note, print};
use crate::recipe_flags::RecipeFlags;

#[derive(Args)]
#[command(after_help = "Example:\n  gradkiln find-lr --model cnn --optim lion --plot lr.html")]
pub(crate) struct FindLr {
    /// Write the plot to this HTML file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,

    /// The first learning rate
    #[arg(long, value_name = "RATE", default_value = "1e-7")]
    from: f64,

    /// The last learning rate
    #[arg(long, value_name = "RATE", default_value = "10")]
    to: f64,

    /// The steps from the first to the last
    #[arg(long, value_name = "N", default_value = "100")]
    steps: u64,

    /// Print the whole curve as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    recipe: RecipeFlags,
}

impl FindLr {
    pub(super) fn run(self, registry: &Arc<Registry>) -> Result {
        let is_page =
            |path: &PathBuf| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("html"));
        if !self.plot.as_ref().is_none_or(is_page) {
            return Err(Failure::new(2, "the plot is a web page: end its name in `.html`"));
        }
        let range = LrRange::default().start(self.from).end(self.to).steps(self.steps);
        let curve =
            Run::new(self.recipe.builder(registry).build()?).verbose(true).find_lr(range)?;
        if let Some(path) = &self.plot {
            write_lr_plot(&curve, path)?;
            note(&format!("plot: {}", path.display()));
        }
        match curve.suggestion {
            _ if self.json => print(&format!("{:#}", json!(curve))),
            Some(lr) => print(&format!("{lr:.1e}")),
            None => Err(Failure::new(
                1,
                "the loss never fell: try other `--from` and `--to`, or larger batches",
            )),
        }
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  gradkiln find-batch-size --data flowers --model resnet50")]
pub(crate) struct FindBatchSize {
    /// On a CPU, the gigabytes that the process may take; by default 80% of the machine's
    #[arg(long, value_name = "GB")]
    memory: Option<f64>,

    #[command(flatten)]
    recipe: RecipeFlags,
}

impl FindBatchSize {
    pub(super) fn run(self, registry: &Arc<Registry>) -> Result {
        let run = Run::new(self.recipe.builder(registry).build()?).verbose(true);
        print(
            &run.largest_batch_size(self.memory.map(|gigabytes| (gigabytes * 1e9) as u64))?
                .to_string(),
        )
    }
}
