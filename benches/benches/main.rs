//! Criterion's benchmarks, a file for each group. Run them with `cargo xtask bench [FILTER]`.
//!
//! `--against` starts this program once for each benchmark and turn, so all set-up goes through
//! [`lazy::bench`], an iteration takes at most about 0.1 s, and no group sets its own durations.

mod kernels;
mod lazy;
mod loaders;
mod metrics;
mod samplers;
mod steps;
mod updates;

use std::time::Duration;

use criterion::Criterion;

const GROUPS: [fn(&mut Criterion); 6] = [
    kernels::kernels,
    updates::updates,
    metrics::metrics,
    loaders::loaders,
    samplers::samplers,
    steps::steps,
];

fn main() {
    gradkiln::backend::tune_allocator();
    let short = Criterion::default()
        .sample_size(10)
        .nresamples(10_000)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(800));
    let mut criterion = short.configure_from_args();
    GROUPS.iter().for_each(|group| group(&mut criterion));
    criterion.final_summary();
}
