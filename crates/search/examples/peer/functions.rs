//! The benchmark's objectives. `benches/search/functions.py` holds the same ones in Python.

use std::f64::consts::{E, PI, TAU};
use std::ops::RangeInclusive;

use gradkiln_search::{ObjectiveResult, Result, Trial, choice, float, int};

type Objective = fn(&mut Trial) -> ObjectiveResult;

pub(crate) fn by_name(name: &str) -> Result<Objective, String> {
    Ok(match name {
        "sphere-8" => sphere,
        "branin-2" => branin,
        "hartmann-6" => hartmann,
        "rosenbrock-4" => rosenbrock,
        "rastrigin-5" => rastrigin,
        "ackley-10" => ackley,
        "styblinski-tang-5" => styblinski_tang,
        "log-scaled" => log_scaled,
        "integers" => integers,
        "mixed" => mixed,
        "conditional" => conditional,
        _ => return Err(format!("there is no function named `{name}`")),
    })
}

fn point(trial: &mut Trial, dimensions: usize, range: RangeInclusive<f64>) -> Result<Vec<f64>> {
    (0..dimensions).map(|i| trial.suggest(&format!("x{i}"), float(range.clone()))).collect()
}

fn sphere(trial: &mut Trial) -> ObjectiveResult {
    Ok(point(trial, 8, -3.0..=7.0)?.iter().map(|x| x * x).sum())
}

fn branin(trial: &mut Trial) -> ObjectiveResult {
    let x = trial.suggest("x", float(-5.0..=10.0))?;
    let y = trial.suggest("y", float(0.0..=15.0))?;
    let valley = y - 5.1 / (4.0 * PI * PI) * x * x + 5.0 / PI * x - 6.0;
    Ok(valley.powi(2) + 10.0 * (1.0 - 1.0 / (8.0 * PI)) * x.cos() + 10.0)
}

fn hartmann(trial: &mut Trial) -> ObjectiveResult {
    const DEPTHS: [f64; 4] = [1.0, 1.2, 3.0, 3.2];
    const WIDTHS: [[f64; 6]; 4] = [
        [10.0, 3.0, 17.0, 3.5, 1.7, 8.0],
        [0.05, 10.0, 17.0, 0.1, 8.0, 14.0],
        [3.0, 3.5, 1.7, 10.0, 17.0, 8.0],
        [17.0, 8.0, 0.05, 10.0, 0.1, 14.0],
    ];
    const CENTRES: [[f64; 6]; 4] = [
        [0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886],
        [0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991],
        [0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650],
        [0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381],
    ];
    let xs = point(trial, 6, 0.0..=1.0)?;
    let distance =
        |i: usize| (0..6).map(|j| WIDTHS[i][j] * (xs[j] - CENTRES[i][j]).powi(2)).sum::<f64>();
    Ok((0..4).map(|i| -DEPTHS[i] * (-distance(i)).exp()).sum())
}

fn rosenbrock(trial: &mut Trial) -> ObjectiveResult {
    let term = |x: &[f64]| 100.0 * (x[1] - x[0] * x[0]).powi(2) + (1.0 - x[0]).powi(2);
    Ok(point(trial, 4, -2.0..=2.0)?.windows(2).map(term).sum())
}

fn rastrigin(trial: &mut Trial) -> ObjectiveResult {
    Ok(point(trial, 5, -4.0..=6.0)?.iter().map(|x| 10.0 + x * x - 10.0 * (TAU * x).cos()).sum())
}

fn ackley(trial: &mut Trial) -> ObjectiveResult {
    let xs = point(trial, 10, -15.0..=30.0)?;
    let spread = (xs.iter().map(|x| x * x).sum::<f64>() / 10.0).sqrt();
    let ripple = xs.iter().map(|x| (TAU * x).cos()).sum::<f64>() / 10.0;
    Ok(20.0 + E - 20.0 * (-0.2 * spread).exp() - ripple.exp())
}

fn styblinski_tang(trial: &mut Trial) -> ObjectiveResult {
    Ok(point(trial, 5, -5.0..=5.0)?
        .iter()
        .map(|x| (x.powi(4) - 16.0 * x * x + 5.0 * x) / 2.0)
        .sum())
}

fn log_scaled(trial: &mut Trial) -> ObjectiveResult {
    let rate = trial.suggest("rate", float(1e-6..=1.0).log())?.log10();
    let decay = trial.suggest("decay", float(1e-8..=0.1).log())?.log10();
    let width = (trial.suggest("width", int(8..=1024).log())? as f64).log2();
    Ok((rate + 2.5).powi(2) + 0.3 * (rate + decay + 7.0).powi(2) + 0.2 * (width - 8.0).powi(2))
}

fn integers(trial: &mut Trial) -> ObjectiveResult {
    let mut total = 0;
    for i in 0..5 {
        total += (i + 1) * (trial.suggest(&format!("n{i}"), int(0..=15))? - 3 * i - 1).abs();
    }
    Ok(total as f64)
}

fn mixed(trial: &mut Trial) -> ObjectiveResult {
    let (penalty, offset) =
        match trial.suggest("activation", choice(["relu", "gelu", "tanh", "silu"]))? {
            "relu" => (0.3, 0.0),
            "gelu" => (0.0, 0.3),
            "tanh" => (1.0, 0.6),
            _ => (0.1, 0.9),
        };
    let penalty = penalty + if trial.suggest("norm", choice([false, true]))? { 0.0 } else { 0.4 };
    let depth = trial.suggest("depth", int(1..=8))? as f64;
    let dropout = trial.suggest("dropout", float(0.0..=0.5).step(0.05))?;
    let rate = trial.suggest("rate", float(1e-5..=1.0).log())?.log10();
    let shape = 0.1 * (depth - 5.0).powi(2) + 8.0 * (dropout - 0.15).powi(2);
    Ok(penalty + shape + (rate + 3.0 - offset).powi(2))
}

fn conditional(trial: &mut Trial) -> ObjectiveResult {
    Ok(match trial.suggest("model", choice(["linear", "forest", "network"]))? {
        "linear" => {
            let penalty = trial.suggest("penalty", float(1e-4..=100.0).log())?;
            0.6 + 0.1 * (penalty.log10() + 1.0).powi(2)
        }
        "forest" => {
            let depth = trial.suggest("depth", int(2..=32))? as f64;
            let share = trial.suggest("share", float(0.1..=1.0))?;
            0.3 + 0.005 * (depth - 12.0).powi(2) + (share - 0.6).powi(2)
        }
        _ => {
            let rate = trial.suggest("rate", float(1e-5..=1.0).log())?.log10();
            let layers = trial.suggest("layers", int(1..=3))?;
            let mut loss = 0.15 * (rate + 3.0).powi(2) + 0.1 * (layers - 2).abs() as f64;
            for layer in 0..layers {
                let width = trial.suggest(&format!("width{layer}"), int(16..=512).log())?;
                loss += 0.03 * ((width as f64).log2() - 7.0).powi(2);
            }
            loss
        }
    })
}
