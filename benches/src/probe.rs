//! Our side of `peers/compare.py`: times one workload, and prints JSON.
//!
//! `update RULE OPTIONS SHAPES` (the last two in JSON), `trainer`, or `metrics EXAMPLES`.

use std::time::Instant;

use gradkiln::metrics::Running;
use gradkiln::prelude::*;
use gradkiln_benches::{Training, five_metrics, ready_optimizer, scored_batch};
use serde_json::{Value, from_str, json};

fn main() -> TaskResult<()> {
    gradkiln::backend::tune_allocator();
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let result = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["update", rule, options, shapes] => {
            update(ready_optimizer(rule, &from_str(options)?, &from_str::<Vec<_>>(shapes)?)?)?
        }
        ["trainer"] => trainer()?,
        ["metrics", examples] => metrics(examples.parse()?)?,
        _ => return Err("usage: update RULE OPTIONS SHAPES | trainer | metrics EXAMPLES".into()),
    };
    println!("{result}");
    Ok(())
}

fn seconds(work: impl FnOnce() -> TaskResult<()>) -> TaskResult<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}

/// A figure of `/proc/self/status` in bytes, on systems that have it.
fn memory(field: &str) -> Option<i64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(field))?;
    Some(line.trim_matches(|c: char| !c.is_ascii_digit()).parse::<i64>().ok()? * 1024)
}

fn update(mut optimizer: Optimizer) -> TaskResult<Value> {
    let before = memory("VmRSS");
    let times =
        (0..20).map(|_| seconds(|| Ok(optimizer.step()?))).collect::<TaskResult<Vec<_>>>()?;
    let growth = memory("VmHWM").zip(before).map(|(peak, before)| peak - before);
    let state: usize = optimizer.state()?.tensors().values().map(|tensor| tensor.numel() * 4).sum();
    // The first steps make the state, and some rules start with a cheaper formula.
    Ok(json!({ "seconds": times[7..], "peak_growth": growth, "state_bytes": state }))
}

fn trainer() -> TaskResult<Value> {
    const STEPS: usize = 156;
    let mut training = Training::new("mlp", 64, STEPS)?;
    let (mut bare, mut trainer) = (Vec::new(), Vec::new());
    for _ in 0..41 {
        bare.push(seconds(|| training.bare_epoch())? / STEPS as f64);
        trainer.push(seconds(|| training.trainer_epoch())? / STEPS as f64);
    }
    Ok(json!({ "bare": bare[1..], "trainer": trainer[1..] }))
}

fn metrics(examples: i64) -> TaskResult<Value> {
    const UPDATES: usize = 200;
    let ((logits, labels), mut running) = (scored_batch(examples), Running::new(five_metrics()?));
    let mut round =
        || seconds(|| Ok((0..UPDATES).try_for_each(|_| running.update((&logits, &labels)))?));
    let times = (0..6).map(|_| Ok(round()? / UPDATES as f64)).collect::<TaskResult<Vec<_>>>()?;
    Ok(json!({ "seconds": times[1..] }))
}
