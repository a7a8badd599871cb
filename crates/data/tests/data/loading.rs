use std::collections::BTreeSet;
use std::sync::mpsc;

use gradkiln_backend::Tensor;
use gradkiln_data::ndarray::{Array1, array};
use gradkiln_data::{Arrays, Augment, Dataset, Draw, Images, Loader, Result, split_by_class};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::bytes_of;

pub(crate) fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Default::default()
    }
}

fn counting(examples: i64, batch_size: usize) -> Loader<(Tensor, Tensor)> {
    let numbers = Array1::from_iter(0..examples);
    Loader::new(Arrays::from_ndarray(&numbers, &numbers).unwrap(), batch_size).unwrap()
}

fn targets(pass: impl Iterator<Item = Result<(Tensor, Tensor)>>) -> Vec<Vec<i64>> {
    pass.map(|batch| Vec::try_from(batch.unwrap().1).unwrap()).collect()
}

#[test]
fn an_epoch_has_each_example_once_in_an_order_that_its_seed_and_number_fix() {
    let loader = counting(10, 4).shuffled(5);
    let first = targets(loader.epoch(1));
    assert_eq!(first.iter().map(Vec::len).collect::<Vec<_>>(), [4, 4, 2]);
    assert_eq!(BTreeSet::from_iter(first.concat()), (0..10).collect());

    assert_eq!(targets(loader.epoch(1).within(1..9)), first[1..]);
    assert_eq!(targets(counting(10, 4).shuffled(5).drop_last().epoch(1)), first[..2]);
    assert_ne!(targets(loader.epoch(2)), first);
    assert_ne!(targets(counting(10, 4).shuffled(6).epoch(1)), first);
    assert_eq!(targets(counting(3, 2).epoch(1)), [vec![0, 1], vec![2]]);
}

#[test]
fn an_array_in_column_order_keeps_its_rows() -> Result<()> {
    let inputs = array![[1.0_f32, 3.0, 5.0], [2.0, 4.0, 6.0]].reversed_axes();
    let arrays = Arrays::from_ndarray(&inputs, &array![0_i64, 1, 2])?;
    assert_eq!(
        Vec::<Vec<f32>>::try_from(arrays.batch(&[2, 0], Draw::default())?.0)?,
        [[5.0, 6.0], [1.0, 2.0]]
    );

    let error = Arrays::from_ndarray(&inputs, &array![0_i64, 1]).unwrap_err();
    assert!(error.to_string().contains("same number of rows"), "{error}");
    Ok(())
}

#[test]
fn augmentation_gives_exactly_the_padded_crops_and_their_mirrors() -> Result<()> {
    let image = Images::new((1..=24).collect(), [3, 4, 2], vec![0], vec!["only".into()])?;
    let padded = (image.batch(&[0], Draw::default())?.0 * 255.0).round().constant_pad_nd([1; 4]);
    let crops = (0..9).map(|at| padded.narrow(2, at / 3, 3).narrow(3, at % 3, 4));
    let views = crops.flat_map(|crop| [crop.flip(3), crop]);
    let expected: BTreeSet<Vec<u8>> =
        views.map(|view| Vec::try_from(view.reshape(-1)).unwrap()).collect();

    let augmented = image.augmented(Augment::default().shift(1).flip(true))?;
    assert_eq!(
        (0..300).map(|epoch| bytes_of(&augmented, Draw::new(0, epoch))).collect::<BTreeSet<_>>(),
        expected
    );
    Ok(())
}

#[test]
fn an_epoch_too_long_to_list_is_still_a_shuffled_permutation() {
    let examples = (1 << 20) + 3;
    let loader = counting(examples, 1 << 16).shuffled(0);
    let mut order = targets(loader.epoch(1)).concat();
    assert_ne!(targets(loader.epoch(2).within(0..1))[0], order[..1 << 16]);

    // Half of the neighbours rise in a uniform permutation, with a deviation of √(n/12) = 296.
    let rises = order.array_windows().filter(|[a, b]| a < b).count() as i64;
    assert!((rises - examples / 2).abs() < 1500, "{rises}");
    order.sort_unstable();
    assert!(order.into_iter().eq(0..examples));
}

#[test]
fn a_pass_announces_each_batch_but_its_first_and_none_past_its_end() {
    struct Spy(mpsc::Sender<Vec<usize>>);

    impl Dataset for Spy {
        type Batch = Tensor;

        fn examples(&self) -> usize {
            9
        }

        fn batch(&self, indices: &[usize], _: Draw) -> Result<Tensor> {
            Ok(Tensor::from_slice(&vec![0; indices.len()]))
        }

        fn prefetch(&self, indices: &[usize], _: Draw) {
            self.0.send(indices.to_vec()).unwrap();
        }
    }

    let (sender, hints) = mpsc::channel();
    assert_eq!(Loader::new(Box::new(Spy(sender)), 2).unwrap().epoch(1).within(1..4).count(), 3);
    assert_eq!(Vec::from_iter(hints), [[4, 5], [6, 7]]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_split_is_a_seeded_partition_that_keeps_each_classs_share(
        labels in prop::collection::vec(0..6_i64, 40..200),
        fraction in 0.05..0.5,
        seed in any::<u64>(),
    ) {
        let split = split_by_class(&labels, fraction, seed).unwrap();
        let mut all = [&split.train[..], &split.val].concat();
        all.sort_unstable();
        prop_assert_eq!(all, Vec::from_iter(0..labels.len()));
        prop_assert_eq!(&split, &split_by_class(&labels, fraction, seed).unwrap());

        for class in BTreeSet::from_iter(&labels) {
            let count = |part: &[usize]| part.iter().filter(|&&index| labels[index] == *class).count() as f64;
            let (train, val) = (count(&split.train), count(&split.val));
            prop_assert!(train >= 1.0 && (val - (train + val) * fraction).abs() <= 1.0);
        }
    }
}
