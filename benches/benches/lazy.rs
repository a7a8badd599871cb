//! Benchmarks that cost nothing when a filter leaves them out.

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Throughput};
use gradkiln::prelude::TaskResult;

pub(crate) type Group<'a> = BenchmarkGroup<'a, WallTime>;

/// Times the closure that `set_up` returns, one call of which handles `elements`.
///
/// `set_up` runs once, with libtorch seeded, and only if the benchmark is chosen.
pub(crate) fn bench<Work, Output>(
    group: &mut Group,
    name: &str,
    elements: usize,
    set_up: impl Fn() -> TaskResult<Work>,
) where
    Work: FnMut() -> TaskResult<Output>,
{
    let mut work = None;
    group.throughput(Throughput::Elements(elements as u64));
    group.bench_function(name, |bencher| {
        let work = work.get_or_insert_with(|| {
            gradkiln::tch::manual_seed(0);
            set_up().unwrap_or_else(|error| panic!("cannot set up `{name}`: {error}"))
        });
        bencher.iter(|| work().unwrap_or_else(|error| panic!("`{name}` failed: {error}")));
    });
}
