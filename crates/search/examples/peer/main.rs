//! Our side of the comparisons with Optuna in `benches/search`. Each command prints JSON.
//!
//! ```text
//! peer quality FUNCTION SAMPLER TRIALS SEEDS    the best trial of each seed
//! peer time FUNCTION STORAGE TRIALS             the seconds that a new study takes
//! peer extend FUNCTION STORAGE STUDY TRIALS     every trial, once the study has that many
//! ```

mod functions;

use std::error::Error;
use std::time::Instant;

use gradkiln_search::{Json, Storage, Study, TrialRecord, samplers};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let output = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["quality", function, sampler, trials, seeds] => {
            let (objective, trials) = (functions::by_name(function)?, trials.parse::<usize>()?);
            let best_of = |seed| {
                let builder =
                    Study::builder(Storage::memory()).sampler(samplers::by_name(sampler)?);
                let summary = builder.seed(seed).open()?.optimize(trials, objective)?;
                Ok(summary.best.as_ref().map(to_json))
            };
            json!((0..seeds.parse()?).map(best_of).collect::<gradkiln_search::Result<Vec<_>>>()?)
        }
        ["time", function, storage, trials] => {
            let (objective, trials) = (functions::by_name(function)?, trials.parse::<usize>()?);
            let start = Instant::now();
            Study::builder(storage.parse()?).open()?.optimize(trials, objective)?;
            json!(start.elapsed().as_secs_f64())
        }
        ["extend", function, storage, name, trials] => {
            let objective = functions::by_name(function)?;
            let study = Study::builder(storage.parse()?).name(name).open()?;
            study.optimize(trials.parse::<usize>()?, |trial| {
                let value = objective(trial)?;
                trial.set_attr("by", "gradkiln")?;
                for (step, report) in (1..).zip([value + 1.0, f64::NAN, f64::INFINITY, value]) {
                    trial.report(step, report)?;
                }
                Ok(value)
            })?;
            study.trials()?.iter().map(to_json).collect()
        }
        _ => return Err("expected `quality`, `time` or `extend`, with its arguments".into()),
    };
    println!("{output}");
    Ok(())
}

fn to_json(trial: &TrialRecord) -> Json {
    let params = trial.params.iter().map(|param| (param.name(), json!(param.value())));
    json!({
        "state": format!("{:?}", trial.state),
        "value": trial.value,
        "params": params.collect::<Json>(),
        // As text, since JSON has no NaN.
        "reports": trial.reports.iter().map(|(step, value)| (step.to_string(), value.to_string())).collect::<Json>(),
        "attrs": trial.attrs,
    })
}
