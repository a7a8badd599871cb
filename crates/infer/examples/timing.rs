//! Our side of `cargo xtask bench infer`: the median seconds of one call, on one thread.
//!
//! `timing NAME.onnx PICTURE`, or `timing NAME.onnx ROWS.json` for a list of rows.

use std::time::{Duration, Instant};

use gradkiln_infer::Predictor;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, model, path] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: timing NAME.onnx FILE".into());
    };
    let (predictor, file) = (Predictor::open(model)?, std::fs::read(path)?);
    let rows = serde_json::from_slice::<Vec<serde_json::Value>>(&file);
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.len() < 10 || start.elapsed() < Duration::from_secs(2) {
        let call = Instant::now();
        match &rows {
            Ok(rows) => drop(predictor.predict_rows(rows)?),
            Err(_) => drop(predictor.predict_picture(&file)?),
        }
        times.push(call.elapsed());
    }
    times.sort_unstable();
    println!("{}", times[times.len() / 2].as_secs_f64());
    Ok(())
}
