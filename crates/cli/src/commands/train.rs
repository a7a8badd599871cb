use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use gradkiln::train::StopReason;
use gradkiln::{Mlflow, Recipe, Registry, Run, World};

use crate::output::{Failure, Result, print};
use crate::process_flags::ProcessFlags;
use crate::recipe_flags::RecipeFlags;
use crate::signals::Signals;

#[derive(Args)]
#[command(after_help = "Examples:
  gradkiln train
  gradkiln train --data mnist --model cnn --epochs 3
  gradkiln train fashion-mnist --out runs/long --resume
  gradkiln train cifar10 --nproc 4")]
pub(crate) struct Train {
    /// The run folder; by default a new one in runs/
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Resume the run in the folder, or start it if there is none; settings that are not given
    /// are the stored ones
    #[arg(long, requires = "out")]
    resume: bool,

    /// Write the final weights here too
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,

    /// Show where the time of a step goes, at the end
    #[arg(long)]
    profile: bool,

    /// Also send the values to the MLflow server at this address
    #[arg(long, value_name = "URL")]
    mlflow: Option<String>,

    /// The experiment on that server (gradkiln)
    #[arg(long, value_name = "NAME", requires = "mlflow")]
    mlflow_experiment: Option<String>,

    /// Print the summary on standard output
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    recipe: RecipeFlags,

    #[command(flatten)]
    processes: ProcessFlags,
}

impl Train {
    pub(super) fn run(self, registry: &Arc<Registry>) -> Result {
        let recipe = match self.out.as_ref().filter(|_| self.resume) {
            Some(folder) => self.recipe.builder(registry).resuming(folder).build()?,
            None => self.recipe.builder(registry).build()?,
        };
        self.processes.run_in_each(|world| self.train(recipe, world))
    }

    fn train(self, recipe: Recipe, world: &World) -> Result {
        let signals = Signals::default();
        let listener = signals.clone();
        let run =
            Run::new(recipe).resume(self.resume).verbose(true).interrupt(signals.interrupt.clone());
        let mut run = run.profile(self.profile).world(world).when_ready(move || listener.listen());
        if let Some(folder) = self.out {
            run = run.folder(folder);
        }
        if let Some(path) = self.save {
            run = run.save(path);
        }
        if let Some(url) = &self.mlflow {
            run = run.mlflow(
                self.mlflow_experiment
                    .iter()
                    .fold(Mlflow::new(url)?, |sink, name| sink.experiment(name)),
            );
        }
        let outcome = run.train()?;

        // A launcher would take any other status for a failure, and end rank 0 before it has written.
        if !world.is_main() {
            return Ok(());
        }
        if self.json {
            print(&outcome.summary_json())?;
        }
        match outcome.summary.stop_reason {
            StopReason::NonFinite => Err(Failure::new(
                1,
                "training diverged: try a lower --learning-rate, or --set optim.max_grad_norm=1",
            )),
            StopReason::Interrupted => Err(signals.failure(format!(
                "to resume, repeat the command with --out {} --resume",
                outcome.folder.display()
            ))),
            _ => Ok(()),
        }
    }
}
