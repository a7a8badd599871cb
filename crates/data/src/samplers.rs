//! Which examples make up each batch, for [`Loader::with_sampler`](crate::Loader::with_sampler).

use std::collections::BTreeMap;

use gradkiln_inputs::ensure;

use crate::{Draw, Result};

/// Chooses the batches of an epoch. A closure with the arguments of `batches` is one.
pub trait Sampler: Send {
    /// The indices of each batch. They follow from `draw` alone, and each epoch has as many batches.
    fn batches(&self, draw: Draw) -> Vec<Vec<usize>>;

    /// Refuses a data set of so many `examples`, if it was made for another.
    fn check(&self, _examples: usize) -> Result<()> {
        Ok(())
    }
}

impl<F: Fn(Draw) -> Vec<Vec<usize>> + Send> Sampler for F {
    fn batches(&self, draw: Draw) -> Vec<Vec<usize>> {
        self(draw)
    }
}

impl Sampler for Box<dyn Sampler> {
    fn batches(&self, draw: Draw) -> Vec<Vec<usize>> {
        (**self).batches(draw)
    }

    fn check(&self, examples: usize) -> Result<()> {
        (**self).check(examples)
    }
}

/// Draws as many examples as there are, with replacement, each as often as its weight says.
#[derive(Clone, Debug)]
pub struct Weighted {
    running_sums: Vec<f64>,
    batch_size: usize,
}

impl Weighted {
    /// With a weight of at least 0 for each example.
    pub fn new(weights: &[f64], batch_size: usize) -> Result<Self> {
        ensure!(batch_size > 0, "the batch size must be at least 1");
        let running_sums = relative_weights(weights)?.into_iter().scan(0.0, |sum, weight| {
            *sum += weight;
            Some(*sum)
        });
        Ok(Self { running_sums: running_sums.collect(), batch_size })
    }

    /// Draws each class equally often.
    pub fn balanced<L: Ord>(labels: &[L], batch_size: usize) -> Result<Self> {
        let classes = by_class(labels);
        Self::new(
            &Vec::from_iter(labels.iter().map(|label| 1.0 / classes[label].len() as f64)),
            batch_size,
        )
    }
}

impl Sampler for Weighted {
    fn batches(&self, draw: Draw) -> Vec<Vec<usize>> {
        let (sums, mut random) = (&self.running_sums, draw.random("weighted", 0));
        let mut pick = |_| {
            let point = (1.0 - random.uniform()) * sums[sums.len() - 1];
            sums.partition_point(|&sum| sum < point)
        };
        Vec::from_iter(sums.iter().map(&mut pick)).chunks(self.batch_size).map(Vec::from).collect()
    }

    fn check(&self, examples: usize) -> Result<()> {
        check_count(self.running_sums.len(), examples)
    }
}

/// Batches of some classes with as many examples of each, class by class, for metric learning.
///
/// The classes are drawn evenly. An epoch has about as many examples as the data set.
#[derive(Clone, Debug)]
pub struct PerClass {
    members: Vec<Vec<usize>>,
    classes: usize,
    examples: usize,
}

impl PerClass {
    /// A batch has `classes` × `examples`. A class with fewer examples repeats some.
    pub fn new<L: Ord>(labels: &[L], classes: usize, examples: usize) -> Result<Self> {
        let members = Vec::from_iter(by_class(labels).into_values());
        ensure!(
            (1..=members.len()).contains(&classes),
            "a batch cannot have {classes} of the {} classes",
            members.len()
        );
        ensure!(
            (1..=labels.len()).contains(&examples),
            "a batch cannot have {examples} examples of a class"
        );
        Ok(Self { members, classes, examples })
    }

    fn total(&self) -> usize {
        self.members.iter().map(Vec::len).sum()
    }
}

impl Sampler for PerClass {
    fn batches(&self, draw: Draw) -> Vec<Vec<usize>> {
        let mut random = draw.random("per class", 0);
        // Deals from a shuffled deck, so that all get their turn before any comes again.
        let mut deal = |deck: &mut Vec<usize>, all: &[usize], count: usize| {
            if deck.len() < count {
                *deck = all.into();
                random.shuffle(deck);
                *deck = deck.iter().copied().cycle().take(count.max(all.len())).collect();
            }
            deck.split_off(deck.len() - count)
        };
        let (all, mut class_deck) = (Vec::from_iter(0..self.members.len()), Vec::new());
        let mut decks = vec![Vec::new(); all.len()];
        let batch = |_| {
            let classes = deal(&mut class_deck, &all, self.classes).into_iter();
            classes
                .flat_map(|class| deal(&mut decks[class], &self.members[class], self.examples))
                .collect()
        };
        (0..self.total().div_ceil(self.classes * self.examples)).map(batch).collect()
    }

    fn check(&self, examples: usize) -> Result<()> {
        check_count(self.total(), examples)
    }
}

/// Each example once, in batches of similar lengths and in a random order, so that little is padded.
#[derive(Clone, Debug)]
pub struct ByLength {
    lengths: Vec<usize>,
    max_examples: usize,
    max_positions: usize,
}

impl ByLength {
    /// Sorting all examples would make the same batches in each epoch.
    const POOLED_BATCHES: usize = 50;

    /// Batches of `batch_size` examples, of which one may be short.
    pub fn new(lengths: impl IntoIterator<Item = usize>, batch_size: usize) -> Result<Self> {
        ensure!(batch_size > 0, "the batch size must be at least 1");
        Ok(Self {
            lengths: lengths.into_iter().collect(),
            max_examples: batch_size,
            max_positions: usize::MAX,
        })
    }

    /// Batches of as many examples as fit in so many `positions`, padding included.
    pub fn with_budget(lengths: impl IntoIterator<Item = usize>, positions: usize) -> Result<Self> {
        let lengths = Vec::from_iter(lengths);
        for (index, &length) in lengths.iter().enumerate() {
            ensure!(
                length <= positions,
                "example {index} has {length} positions, and a batch at most {positions}"
            );
        }
        Ok(Self { lengths, max_examples: usize::MAX, max_positions: positions })
    }
}

impl Sampler for ByLength {
    fn batches(&self, draw: Draw) -> Vec<Vec<usize>> {
        let (mut random, mut order) =
            (draw.random("by length", 0), Vec::from_iter(0..self.lengths.len()));
        random.shuffle(&mut order);
        // Under a budget there is one pool, which keeps the number of batches the same.
        for pool in order.chunks_mut(self.max_examples.saturating_mul(Self::POOLED_BATCHES)) {
            pool.sort_by_key(|&index| self.lengths[index]);
        }
        let mut batches = Vec::<Vec<usize>>::new();
        for index in order {
            let fits = |count: usize| {
                count <= self.max_examples
                    && count.saturating_mul(self.lengths[index]) <= self.max_positions
            };
            match batches.last_mut().filter(|batch| fits(batch.len() + 1)) {
                Some(batch) => batch.push(index),
                None => batches.push(vec![index]),
            }
        }
        random.shuffle(&mut batches);
        batches
    }

    fn check(&self, examples: usize) -> Result<()> {
        check_count(self.lengths.len(), examples)
    }
}

fn by_class<L: Ord>(labels: &[L]) -> BTreeMap<&L, Vec<usize>> {
    let mut classes = BTreeMap::<_, Vec<_>>::new();
    labels
        .iter()
        .enumerate()
        .for_each(|(index, label)| classes.entry(label).or_default().push(index));
    classes
}

fn check_count(known: usize, examples: usize) -> Result<()> {
    ensure!(
        known == examples,
        "the sampler is for {known} examples, and the data set has {examples}"
    );
    Ok(())
}

/// The same proportions, with a mean of 1.
pub(crate) fn relative_weights(weights: &[f64]) -> Result<Vec<f64>> {
    for (index, weight) in weights.iter().enumerate() {
        ensure!(
            weight.is_finite() && *weight >= 0.0,
            "example {index} has the weight {weight}, which must be finite and at least 0"
        );
    }
    let mean: f64 = weights.iter().map(|weight| weight / weights.len() as f64).sum();
    ensure!(mean > 0.0, "no example has a weight above 0");
    Ok(weights.iter().map(|weight| weight / mean).collect())
}
