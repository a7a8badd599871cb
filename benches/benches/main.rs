//! The update kernel, the training step and metrics. Run them with `cargo xtask bench [FILTER]`.

use std::time::Duration;

use criterion::{Criterion, Throughput};
use gradkiln::metrics::{Accuracy, Running};
use gradkiln_benches::{Training, five_metrics, ready_optimizer, scored_batch};

fn updates(criterion: &mut Criterion) {
    let shapes = [vec![1024, 1024], vec![1024]];
    let mut group = criterion.benchmark_group("update");
    group.throughput(Throughput::Elements(1025 * 1024));
    let rules = gradkiln::optim::rules::catalogue().names();
    for rule in rules.into_iter().filter(|rule| *rule != "lbfgs").chain(["yogi"]) {
        group.bench_function(rule, |bencher| {
            let mut optimizer = ready_optimizer(rule, &Default::default(), &shapes).unwrap();
            bencher.iter(|| optimizer.step().unwrap());
        });
    }
}

fn steps(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("step");
    for (model, batch_size, steps) in [("mlp", 64, 50), ("cnn", 128, 2), ("convnet", 64, 2)] {
        let mut training = Training::new(model, batch_size, steps).unwrap();
        group.throughput(Throughput::Elements((batch_size * steps) as u64));
        group.bench_function(format!("{model}/bare"), |bencher| {
            bencher.iter(|| training.bare_epoch().unwrap())
        });
        group.bench_function(format!("{model}/trainer"), |bencher| {
            bencher.iter(|| training.trainer_epoch().unwrap())
        });
    }
}

fn metrics(criterion: &mut Criterion) {
    let (logits, labels) = scored_batch(64);
    let (mut accuracy, mut five) =
        (Running::new(Accuracy::default()), Running::new(five_metrics().unwrap()));
    let mut group = criterion.benchmark_group("metrics");
    group.throughput(Throughput::Elements(64));
    group.bench_function("accuracy", |bencher| {
        bencher.iter(|| accuracy.add((&logits, &labels)).unwrap())
    });
    group.bench_function("five", |bencher| bencher.iter(|| five.add((&logits, &labels)).unwrap()));
}

fn main() {
    gradkiln::backend::tune_allocator();
    let quick = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2));
    let mut criterion = quick.configure_from_args();
    [updates, steps, metrics].iter().for_each(|group| group(&mut criterion));
    criterion.final_summary();
}
