//! Samplers, collation and weights.

use std::collections::BTreeSet;

use gradkiln_backend::Tensor;
use gradkiln_data::samplers::{ByLength, PerClass, Weighted};
use gradkiln_data::{
    Batch, Collated, Dataset, Draw, ExampleWeights, Loader, Padded, Result, Sampler, Zipped,
};

fn numbers(count: i64) -> impl Dataset<Batch = Tensor> {
    Collated::new(Vec::from_iter(0..count), |rows: &[&i64], _| {
        Ok(Tensor::from_slice(&Vec::from_iter(rows.iter().map(|it| **it))))
    })
}

#[track_caller]
pub(crate) fn assert_fails<T>(outcome: Result<T>, part: &str) {
    let message = outcome.err().expect("it succeeded").to_string();
    assert!(message.contains(part), "{message}");
}

#[test]
fn examples_are_drawn_by_their_weights() -> Result<()> {
    let share = |sampler: Weighted, is_counted: fn(usize) -> bool| {
        let drawn = sampler.batches(Draw::new(1, 1)).concat();
        assert_eq!(drawn.len(), 10_000);
        drawn.into_iter().filter(|&index| is_counted(index)).count() as f64 / 10_000.0
    };
    let weights = [0.0, 1.0, 3.0, 0.0].repeat(2500);
    assert_eq!(share(Weighted::new(&weights, 64)?, |index| matches!(index % 4, 0 | 3)), 0.0);
    assert!((share(Weighted::new(&weights, 64)?, |index| index % 4 == 2) - 0.75).abs() < 0.02);
    let labels = Vec::from_iter((0..10_000).map(|index| index < 100));
    assert!((share(Weighted::balanced(&labels, 64)?, |index| index < 100) - 0.5).abs() < 0.02);

    assert_fails(Weighted::new(&[1.0, f64::NAN], 1), "example 1 has the weight NaN");
    assert_fails(Weighted::new(&[0.0], 1), "no example has a weight");
    assert_fails(
        Loader::with_sampler(numbers(3), Weighted::new(&[1.0], 1)?),
        "for 1 examples, and the data set has 3",
    );
    Ok(())
}

#[test]
fn each_batch_has_its_classes_and_their_examples() -> Result<()> {
    let labels = Vec::from_iter((0..101).map(|index| if index == 100 { 5 } else { index % 5 }));
    let batches = PerClass::new(&labels, 3, 4)?.batches(Draw::default());
    assert_eq!(batches.len(), 9);
    for batch in &batches {
        let class_of = |group: &[usize]| {
            let (class, members) = (labels[group[0]], BTreeSet::from_iter(group).len());
            assert!(
                group.iter().all(|&index| labels[index] == class)
                    && members == if class == 5 { 1 } else { 4 }
            );
            class
        };
        assert_eq!(
            (batch.len(), BTreeSet::from_iter(batch.chunks(4).map(class_of)).len()),
            (12, 3)
        );
    }
    assert_fails(PerClass::new(&labels, 7, 2), "7 of the 6 classes");
    Ok(())
}

#[test]
fn batches_by_length_hold_each_example_once_and_little_padding() -> Result<()> {
    let lengths = Vec::from_iter((0..1003).map(|index| 1 + index * 37 % 100));
    let padded =
        |batch: &Vec<usize>| batch.len() * batch.iter().map(|&index| lengths[index]).max().unwrap();
    for (sampler, most) in [
        (ByLength::new(lengths.clone(), 8)?, 800),
        (ByLength::with_budget(lengths.clone(), 300)?, 300),
    ] {
        let [first, second] = [1, 2].map(|epoch| sampler.batches(Draw::new(0, epoch)));
        assert!(first.len() == second.len() && first != second);
        let mut all = first.concat();
        all.sort_unstable();
        assert!(all.into_iter().eq(0..1003) && first.iter().all(|batch| padded(batch) <= most));
        assert!(
            first.iter().map(padded).sum::<usize>() * 100 < lengths.iter().sum::<usize>() * 105
        );
    }
    assert_fails(ByLength::with_budget([3, 9], 8), "example 1 has 9 positions");
    Ok(())
}

#[test]
fn a_closure_is_a_sampler_and_its_faults_are_errors() -> Result<()> {
    let loader = |batches: fn(Draw) -> Vec<Vec<usize>>| Loader::with_sampler(numbers(3), batches);
    let first = |loader: Loader<Tensor>| loader.epoch(1).next().unwrap();
    assert_eq!(Vec::<i64>::try_from(first(loader(|_| vec![vec![2, 2, 0]])?)?)?, [2, 2, 0]);
    assert_ne!(loader(|_| vec![vec![1]])?.identity(), loader(|_| vec![vec![2]])?.identity());
    assert_fails(loader(|_| Vec::new()), "no batch");
    assert_fails(first(loader(|_| vec![vec![3]])?), "no example 3");
    assert_fails(first(loader(|_| vec![vec![], vec![0]])?), "empty batch");
    assert_fails(
        first(loader(|draw| vec![vec![0]; 1 + usize::from(draw == Draw::default())])?),
        "gave 2 and 1",
    );

    let noise = Collated::new(vec![()], |_: &[&()], draw: Draw| {
        Ok(Tensor::from(draw.random("noise", 0).uniform()))
    });
    let twice =
        Loader::with_sampler(noise, |_| vec![vec![0]; 2])?.epoch(1).collect::<Result<Vec<_>>>()?;
    assert_ne!(twice[0], twice[1], "an example that comes again is augmented anew");
    Ok(())
}

#[test]
fn sequences_are_padded_and_weights_have_a_mean_of_one() -> Result<()> {
    let padded =
        Padded::new([Tensor::from_slice(&[7_i64]), Tensor::from_slice(&[1_i64, 2])], -100)?;
    assert_eq!(Vec::<Vec<i64>>::try_from(&padded.values)?, [[7, -100], [1, 2]]);
    assert_eq!(Vec::<Vec<bool>>::try_from(padded.mask())?, [[true, false], [true, true]]);
    assert_eq!((padded.weight(), padded.per_position().weight()), (2, 3));

    let (_, weights) = Zipped::new(numbers(2), ExampleWeights::new(&[30.0, 10.0])?)?
        .batch(&[1, 0], Draw::default())?;
    assert_eq!(Vec::<f32>::try_from(weights)?, [0.5, 1.5]);
    assert_fails(Zipped::new(numbers(2), numbers(3)), "2 examples cannot be paired with 3");
    Ok(())
}
