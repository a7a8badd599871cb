//! Streams of shards.

use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use gradkiln_backend::Tensor;
use gradkiln_data::{Loader, Pass, Result, Stream};
use proptest::prelude::*;

use crate::sampling::assert_fails;

/// Example `i` of shard `s` is `1000 s + i`.
fn stream(lengths: Vec<i64>) -> Stream<Tensor> {
    let count = lengths.len();
    let read = move |shard: usize| {
        Ok((0..lengths[shard]).map(move |index| Ok(1000 * shard as i64 + index)))
    };
    Stream::new(count, read, |examples, _| Ok(Tensor::from_slice(&examples)))
}

fn batches(pass: Pass<Tensor>) -> Vec<Vec<i64>> {
    pass.map(|batch| batch.unwrap().try_into().unwrap()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_epoch_has_each_example_once_and_resumes_anywhere(
        lengths in prop::collection::vec(0..20_i64, 0..7), size in 1..6_usize, buffer in 1..30_usize, open in 1..4_usize,
    ) {
        let plain = Loader::streamed(stream(lengths.clone()), size).unwrap();
        let in_order = batches(plain.epoch(1)).concat();
        prop_assert!(in_order.is_sorted() && in_order.len() as i64 == lengths.iter().sum::<i64>());
        prop_assert_eq!(plain.drop_last().epoch(1).count(), in_order.len() / size);

        let loader = Loader::streamed(stream(lengths).shuffle_buffer(buffer).open_shards(open), size).unwrap().shuffled(3);
        let (whole, mut pass) = (batches(loader.epoch(1)), loader.epoch(1));
        let mut all = whole.concat();
        all.sort_unstable();
        prop_assert_eq!(all, in_order);
        for done in 0..=whole.len() {
            prop_assert_eq!(pass.has_next().unwrap(), done < whole.len());
            prop_assert_eq!(&batches(loader.epoch_from(1, pass.position()).within(done..usize::MAX)), &whole[done..]);
            drop(pass.next());
        }
    }
}

#[test]
fn shards_are_mixed_anew_in_each_epoch() -> Result<()> {
    let loader = Loader::streamed(stream(vec![100; 4]).shuffle_buffer(40), 20)?.shuffled(0);
    let [first, second] = [1, 2].map(|epoch| batches(loader.epoch(epoch)).remove(0));
    assert!(
        first != second && (0..4).all(|shard| first.iter().any(|example| example / 1000 == shard))
    );
    Ok(())
}

#[test]
fn an_endless_stream_reads_one_buffer_and_resuming_opens_no_finished_shard() -> Result<()> {
    let read = Arc::new(AtomicUsize::new(0));
    let counter = read.clone();
    let shard = move |_| {
        let counter = counter.clone();
        Ok((0..10_i64).map(Ok).inspect(move |_| _ = counter.fetch_add(1, Relaxed)))
    };
    let endless = Stream::new(1 << 40, shard, |examples, _| Ok(Tensor::from_slice(&examples)));
    let loader = Loader::streamed(endless.shuffle_buffer(20).open_shards(2), 5)?.shuffled(0);
    let mut pass = loader.epoch(1);
    assert_eq!((pass.by_ref().take(401).count(), read.swap(0, Relaxed)), (401, 2020));
    assert_eq!(loader.epoch_from(1, pass.position()).within(401..402).count(), 1);
    assert!(read.load(Relaxed) <= 40);
    Ok(())
}

#[test]
fn a_fault_names_its_file_and_a_changed_file_is_noticed() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("shard.txt");
    let loader = || {
        let lines = |path: &std::path::Path| {
            Ok(BufReader::new(std::fs::File::open(path)?).lines().map(|line| Ok(line?)))
        };
        Loader::streamed(
            Stream::of_files([&path], lines, |lines, _| Ok(Tensor::from(lines.len() as i64)))?,
            1,
        )
    };
    assert_fails(loader(), "shard.txt");
    std::fs::write(&path, b"one\n")?;
    let before = loader()?.identity();
    std::fs::write(&path, b"one\n\xff\nthree\n")?;
    assert_ne!(loader()?.identity(), before);
    let mut found = Vec::from_iter(loader()?.epoch(1));
    assert_eq!(found.len(), 2);
    assert_fails(found.remove(1), "shard.txt: example 2: ");
    Ok(())
}
