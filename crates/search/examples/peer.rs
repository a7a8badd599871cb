//! Our side of the comparisons in `benches/search`. Each command prints JSON.
//!
//! ```text
//! peer serve STORAGE STUDY SAMPLER SEED OBJECTIVES TRIALS   asks its caller to be the objective, a line at a time
//! peer time SAMPLER STORAGE TRIALS                          the seconds at which each trial of a new study ends
//! peer work STORAGE TRIALS                                  one of a crowd of workers
//! ```

use std::error::Error;
use std::time::{Duration, Instant};

use gradkiln_search::{
    Direction, Distribution, Json, ObjectiveResult, Study, Trial, TrialRecord, float, int, samplers,
};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let output = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["serve", storage, name, sampler, seed, objectives, trials] => {
            let builder =
                Study::builder(storage.parse()?).name(name).sampler(samplers::by_name(sampler)?);
            let study = builder
                .seed(seed.parse()?)
                .directions(vec![Direction::Minimize; objectives.parse()?])
                .open()?;
            study.optimize_multi(trials.parse::<usize>()?, remote)?;
            let front = Json::from_iter(study.best_trials()?.iter().map(|trial| trial.number));
            json!({ "trials": Json::from_iter(study.trials()?.iter().map(to_json)), "front": front })
        }
        ["time", sampler, storage, trials] => {
            let (start, mut ends) = (Instant::now(), Vec::new());
            let study =
                Study::builder(storage.parse()?).sampler(samplers::by_name(sampler)?).open()?;
            study.optimize(trials.parse::<usize>()?, |trial| {
                sphere(trial).inspect(|_| ends.push(start.elapsed().as_secs_f64()))
            })?;
            json!(ends)
        }
        ["work", storage, trials] => {
            let builder = Study::builder(storage.parse()?)
                .heartbeat(Duration::from_secs(2), Duration::from_secs(15));
            let summary =
                builder.max_retries(100).open()?.optimize(trials.parse::<usize>()?, |trial| {
                    let value = sphere(trial)?;
                    std::thread::sleep(Duration::from_secs(2));
                    Ok(value)
                })?;
            json!(summary.complete)
        }
        _ => return Err("expected `serve`, `time` or `work`, with its arguments".into()),
    };
    println!("{output}");
    Ok(())
}

fn sphere(trial: &mut Trial) -> ObjectiveResult {
    (0..8).map(|axis| Ok(trial.suggest(&format!("x{axis}"), float(-3.0..=7.0))?.powi(2))).sum()
}

#[derive(serde::Deserialize)]
#[serde(rename_all = "snake_case")]
enum Call {
    Float(String, f64, f64, Option<f64>, bool),
    Int(String, i64, i64, bool),
    Choice(String, Vec<gradkiln_search::Value>),
    Attr(String, Json),
    Constraint(String, f64),
    /// The value is text, since JSON has no NaN.
    Report(u64, String),
    Values(Vec<f64>),
}

/// Prints `null` to begin a trial, and then answers each call. After `"pruned"` the trial is over.
fn remote(trial: &mut Trial) -> ObjectiveResult<Vec<f64>> {
    println!("null");
    for line in std::io::stdin().lines() {
        let answer = match serde_json::from_str(&line?)? {
            Call::Float(name, low, high, step, log) => {
                let mut range = float(low..=high);
                (range.step, range.log) = (step, log);
                json!(trial.suggest(&name, range)?)
            }
            Call::Int(name, low, high, log) => json!(
                trial.suggest(&name, if log { int(low..=high).log() } else { int(low..=high) })?
            ),
            Call::Choice(name, options) => {
                json!(trial.suggest(&name, &Distribution::Choice(options))?)
            }
            Call::Attr(key, value) => json!(trial.set_attr(&key, value)?),
            Call::Constraint(name, excess) => json!(trial.set_constraint(&name, excess)?),
            Call::Report(step, value) => {
                json!(trial.report(step, value.parse()?).inspect_err(|_| println!("\"pruned\""))?)
            }
            Call::Values(values) => return Ok(values),
        };
        println!("{answer}");
    }
    Err(trial.give_back().into())
}

fn to_json(trial: &TrialRecord) -> Json {
    let params = trial.params.iter().map(|param| (param.name(), json!(param.value())));
    json!({
        "state": format!("{:?}", trial.state),
        "values": trial.values,
        "params": params.collect::<Json>(),
        "reports": trial.reports.iter().map(|(step, value)| (step.to_string(), value.to_string())).collect::<Json>(),
        "constraints": trial.constraints().into_iter().collect::<Json>(),
        "attrs": trial.attrs,
    })
}
