use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use clap::Args;
use gradkiln::Registry;

use crate::output::{Failure, Result, print};
use crate::process_flags::OneProcess;
use crate::recipe_flags::RecipeFlags;
use crate::signals::Signals;

#[derive(Args)]
#[command(after_help = "Examples:
  gradkiln search --model mlp --epochs 5
  gradkiln search --data fruit.csv --target fruit --minutes 10 --also min:parameters
  gradkiln search mine.toml --trials 100 --workers 4 --out runs/wide")]
pub(crate) struct Search {
    /// The study's total of complete and pruned trials; the same command finishes an interrupted search (20)
    #[arg(long, value_name = "N")]
    trials: Option<usize>,

    /// The time of this launch; without --trials it is the only limit
    #[arg(long, value_name = "N", value_parser = minutes)]
    minutes: Option<Duration>,

    /// A further objective: min: or max: before parameters, seconds or a val/… value
    #[arg(long, value_name = "OBJECTIVE")]
    also: Vec<String>,

    /// A constraint on one of those, such as 'parameters<=50000'
    #[arg(long, value_name = "CONSTRAINT")]
    require: Vec<String>,

    /// A SQLite file or a postgresql:// address; by default study.db in the folder
    #[arg(long, value_name = "PATH|URL")]
    storage: Option<String>,

    /// The study's name in the storage
    #[arg(long, value_name = "NAME", default_value = "study")]
    study: String,

    /// auto, gp, tpe, nsga2, random, grid, quasi-random or cma-es; by default the study's own, or auto
    #[arg(long, value_name = "NAME")]
    sampler: Option<String>,

    /// median, percentile[:N], patient[:N], threshold:LOW..HIGH, successive-halving, hyperband or none
    #[arg(long, value_name = "NAME", default_value = "median")]
    pruner: String,

    /// The processes that run trials at once, and share the cores and the GPUs
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=256))]
    workers: u16,

    /// The search's folder; by default one in runs/ that its settings name
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Write the winner's weights here too
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,

    /// Print the summary on standard output
    #[arg(long)]
    json: bool,

    /// A search always resumes. This is accepted so that `train`'s flags carry over
    #[arg(long, hide = true)]
    resume: bool,

    /// Numbers the processes that `--workers` starts, from 1
    #[arg(long, hide = true)]
    started_worker: Option<usize>,

    #[command(flatten)]
    recipe: RecipeFlags,

    #[command(flatten)]
    one_process: OneProcess,
}

impl Search {
    pub(super) fn run(self, registry: &Arc<Registry>) -> Result {
        self.one_process
            .check("a trial trains in one process: `--workers N` runs N trials at once")?;
        let signals = Signals::default();
        let mut search = gradkiln::Search::new(self.recipe.builder(registry))
            .study(&self.study)
            .pruner(&self.pruner)
            .interrupt(signals.interrupt.clone())
            .worker(self.started_worker.unwrap_or(0))
            .verbose(true);
        search = self.trials.into_iter().fold(search, gradkiln::Search::trials);
        search = self.minutes.into_iter().fold(search, gradkiln::Search::time);
        search = self.sampler.iter().fold(search, gradkiln::Search::sampler);
        search = self.also.iter().fold(search, gradkiln::Search::also);
        search = self.require.iter().fold(search, gradkiln::Search::require);
        // Not parsed by clap, whose message would repeat a password.
        if let Some(address) = &self.storage {
            search = search.storage(address.parse().map_err(gradkiln::Error::Search)?);
        }
        if let Some(folder) = self.out {
            search = search.folder(folder);
        }
        if let Some(path) = self.save {
            search = search.save(path);
        }
        let worker = search.join(self.workers.into())?;
        signals.listen();

        if self.started_worker.is_some() {
            stop_with_parent(&signals);
            return Ok(worker.work()?);
        }
        worker.describe();
        let others = (1..self.workers).map(start_worker).collect::<Result<Vec<_>>>()?;
        let worked = worker.work();
        for mut other in others {
            // Waiting closes its input, which stops it if it is still at work.
            let _ = other.wait();
        }
        worked?;

        let outcome = worker.finish()?;
        if self.json {
            print(&outcome.summary_json())?;
        }
        if outcome.interrupted {
            Err(signals.failure("to resume, repeat the command".into()))
        } else if outcome.best_trial.is_none() && outcome.trials.complete > 0 {
            Err(Failure::new(
                1,
                "no trial meets the constraints: give it more trials, or start a search with others",
            ))
        } else {
            Ok(())
        }
    }
}

fn minutes(text: &str) -> std::result::Result<Duration, &'static str> {
    let time = text
        .parse::<f64>()
        .ok()
        .and_then(|minutes| Duration::try_from_secs_f64(minutes * 60.0).ok());
    time.filter(|time| !time.is_zero()).ok_or("expected a number above 0")
}

fn start_worker(number: u16) -> Result<Child> {
    let start = || {
        Command::new(std::env::current_exe()?)
            .args(std::env::args_os().skip(1))
            .arg(format!("--started-worker={number}"))
            .stdin(Stdio::piped())
            .spawn()
    };
    start().map_err(|error| Failure::new(1, format!("cannot start a worker: {error}")))
}

/// The parent holds the other end of standard input, so it closes however the parent ends.
fn stop_with_parent(signals: &Signals) {
    let interrupt = signals.interrupt.clone();
    std::thread::spawn(move || {
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        interrupt.store(true, Ordering::Relaxed);
    });
}
