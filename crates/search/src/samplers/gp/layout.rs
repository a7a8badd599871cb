//! The space as the trials have shown it: an axis for each name, and a tree of which comes after which.
//!
//! A point has a position on every axis, or NaN where its branch lacks that parameter.

use crate::samplers::{Proposal, Request};
use crate::scale::Scale;
use crate::{Distribution, TrialRecord, TrialState};

pub(super) struct Layout<'a> {
    axes: Vec<(&'a str, &'a Distribution)>,
    pub scales: Vec<Scale>,
    pub is_choice: Vec<bool>,
    /// What the trial has so far.
    given: Vec<f64>,
    asked: usize,
    /// What follows the parameter that is asked for.
    rest: Tree,
}

enum Tree {
    End,
    Next(usize, Box<Tree>),
    /// The axis that decides, the subtree for each position that was seen on it, and those subtrees.
    Fork(usize, Vec<(f64, usize)>, Vec<Tree>),
}

/// A trial's point, the axes that it has yet to take, and whether it went on to its end.
type Path = (Vec<f64>, Vec<usize>, bool);

impl<'a> Layout<'a> {
    /// `None` if no trial has the requested parameter.
    pub(super) fn new(request: &Request<'a>, observed: &[&'a TrialRecord]) -> Option<Self> {
        let mut axes = Vec::<(&str, &Distribution)>::new();
        let params = observed.iter().flat_map(|trial| &trial.params);
        for param in params {
            match axes.iter_mut().find(|axis| axis.0 == param.name) {
                Some(axis) => axis.1 = &param.distribution,
                None => axes.push((&param.name, &param.distribution)),
            }
        }
        let asked = axes.iter().position(|axis| axis.0 == request.name)?;
        axes[asked].1 = request.distribution;
        let scales = axes.iter().map(|axis| axis.1.scale()).collect();
        let is_choice = axes.iter().map(|axis| matches!(axis.1, Distribution::Choice(_))).collect();
        let mut layout =
            Self { axes, scales, is_choice, given: Vec::new(), asked, rest: Tree::End };
        layout.given = layout.point_of(request.trial);

        let path = |trial: &&TrialRecord| {
            let order = trial
                .params
                .iter()
                .filter_map(|param| layout.axes.iter().position(|axis| axis.0 == param.name));
            let open = order.rev().filter(|&axis| axis != asked && layout.given[axis].is_nan());
            (layout.point_of(trial), open.collect(), trial.state == TrialState::Complete)
        };
        let paths =
            observed.iter().filter(|trial| trial.find(request.name).is_some()).map(path).collect();
        let mut known = Vec::from_iter(
            (0..layout.len()).filter(|&axis| axis == asked || !layout.given[axis].is_nan()),
        );
        layout.rest = Tree::grow(paths, &mut known);
        Some(layout)
    }

    pub(super) fn len(&self) -> usize {
        self.axes.len()
    }

    pub(super) fn point_of(&self, trial: &TrialRecord) -> Vec<f64> {
        let position = |(axis, scale): (&(&str, _), &Scale)| {
            trial.find(axis.0).map_or(f64::NAN, |param| scale.position_of(param.raw))
        };
        self.axes.iter().zip(&self.scales).map(position).collect()
    }

    /// The axes of `point` that are still to be picked.
    pub(super) fn free_axes(&self, point: &[f64]) -> Vec<usize> {
        (0..self.len()).filter(|&axis| self.given[axis].is_nan() && !point[axis].is_nan()).collect()
    }

    /// The point that the trial would reach with the `wanted` position on each axis that it comes to.
    pub(super) fn follow(&self, mut wanted: impl FnMut(usize) -> f64) -> Vec<f64> {
        let mut snapped = |axis: usize| match (self.scales[axis], wanted(axis).clamp(0.0, 1.0)) {
            (scale, position) if scale.count().is_some() => {
                scale.position_of(scale.raw_at(position))
            }
            (_, position) => position,
        };
        let (mut point, mut tree) = (self.given.clone(), &self.rest);
        point[self.asked] = snapped(self.asked);
        loop {
            tree = match tree {
                Tree::End => return point,
                Tree::Next(axis, rest) => {
                    point[*axis] = snapped(*axis);
                    rest
                }
                Tree::Fork(axis, seen, subtrees) => {
                    &subtrees[nearest(seen.iter(), point[*axis]).unwrap_or(0)]
                }
            };
        }
    }

    /// Plans the rest of `point`, and returns the position that was asked for.
    pub(super) fn propose(&self, point: &[f64], plan: &mut Vec<Proposal>) -> f64 {
        plan.clear();
        plan.extend(
            self.free_axes(point)
                .into_iter()
                .map(|axis| Proposal::new(self.axes[axis].0, self.axes[axis].1, point[axis])),
        );
        point[self.asked]
    }
}

fn nearest<'a>(seen: impl Iterator<Item = &'a (f64, usize)>, position: f64) -> Option<usize> {
    seen.min_by(|a, b| (a.0 - position).abs().total_cmp(&(b.0 - position).abs())).map(|it| it.1)
}

impl Tree {
    fn grow(paths: Vec<Path>, known: &mut Vec<usize>) -> Self {
        let mut groups = Vec::<(Option<usize>, Vec<Path>)>::new();
        for mut path in
            paths.into_iter().filter(|(_, open, is_whole)| *is_whole || !open.is_empty())
        {
            let next = path.1.pop();
            match groups.iter_mut().find(|group| group.0 == next) {
                Some(group) => group.1.push(path),
                None => groups.push((next, vec![path])),
            }
        }
        let seen_on = |axis: usize| {
            let all = groups
                .iter()
                .enumerate()
                .flat_map(|(index, group)| group.1.iter().map(move |path| (path.0[axis], index)));
            let mut seen = Vec::from_iter(all.filter(|it| !it.0.is_nan()));
            seen.sort_by(|a, b| a.0.total_cmp(&b.0));
            (axis, seen)
        };
        // The axis that decides sorts the trials into their groups, and no position is in two.
        let disorder = |(_, seen): &(usize, Vec<(f64, usize)>)| {
            let changes = seen.windows(2).filter(|pair| pair[0].1 != pair[1].1);
            let missing = groups.iter().map(|group| group.1.len()).sum::<usize>() - seen.len();
            changes.map(|pair| if pair[0].0 == pair[1].0 { 1000 } else { 1 }).sum::<usize>()
                + missing
        };
        let fork = known
            .iter()
            .rev()
            .filter(|_| groups.len() > 1)
            .copied()
            .map(seen_on)
            .min_by_key(disorder);
        let subtree = |(next, paths): (Option<usize>, Vec<Path>)| {
            let Some(axis) = next else { return Self::End };
            known.push(axis);
            let rest = Self::grow(paths, known);
            known.pop();
            Self::Next(axis, Box::new(rest))
        };
        let mut subtrees = Vec::from_iter(groups.into_iter().map(subtree));
        match fork {
            Some((axis, seen)) => Self::Fork(axis, seen, subtrees),
            None => subtrees.pop().unwrap_or(Self::End),
        }
    }
}
