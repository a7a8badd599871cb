//! Which trials are better, with constraints and with any number of objectives.

use std::cmp::Ordering;

use crate::hypervolume::Undominated;
use crate::{Direction, TrialRecord, TrialState};

type Point = (Vec<f64>, usize);

/// The feasible complete trial with the best first value. Later values, and then the number, break ties.
pub(crate) fn best<'a>(
    trials: &'a [TrialRecord],
    directions: &[Direction],
) -> Option<&'a TrialRecord> {
    points(trials, directions).min_by(by_losses).map(|(_, number)| &trials[number])
}

/// The numbers of the feasible complete trials that no other beats in one objective without losing in another.
pub(crate) fn pareto_front(trials: &[TrialRecord], directions: &[Direction]) -> Vec<usize> {
    take_front(&mut sorted_points(trials, directions))
        .into_iter()
        .map(|(_, number)| number)
        .collect()
}

/// The numbers of the best `count` trials, best first: the complete ones, those that were pruned latest,
/// and those that break their constraints least.
///
/// With several objectives the fronts come in turn, and within each those that add most to the hypervolume.
pub(crate) fn leaders(
    trials: &[TrialRecord],
    directions: &[Direction],
    count: usize,
) -> Vec<usize> {
    ranked(trials, directions, count, by_hypervolume)
}

/// As [`leaders`], with the loneliest trials of each front first, as in NSGA-II.
pub(crate) fn survivors(
    trials: &[TrialRecord],
    directions: &[Direction],
    count: usize,
) -> Vec<usize> {
    ranked(trials, directions, count, by_crowding)
}

fn ranked(
    trials: &[TrialRecord],
    directions: &[Direction],
    count: usize,
    choose: fn(Vec<Point>, usize) -> Vec<usize>,
) -> Vec<usize> {
    let mut leaders = Vec::new();
    if directions.len() > 1 {
        let mut rest = sorted_points(trials, directions);
        while leaders.len() < count && !rest.is_empty() {
            leaders.extend(choose(take_front(&mut rest), count - leaders.len()));
        }
    }
    // Few trials beat the worst of the best so far, so this is one pass.
    let (mut others, wanted) = (Vec::<((i64, f64), usize)>::new(), count - leaders.len());
    for trial in trials.iter().take_while(|_| wanted > 0) {
        let Some(key) = sort_key(trial, directions) else { continue };
        let is_ahead = |(other, _): &(_, usize)| *other <= key;
        if others.len() < wanted || !others.last().is_some_and(is_ahead) {
            others.insert(others.partition_point(is_ahead), (key, trial.number));
            others.truncate(wanted);
        }
    }
    leaders.into_iter().chain(others.into_iter().map(|(_, number)| number)).collect()
}

/// How a trial ended, and then its loss. Lower is better.
fn sort_key(trial: &TrialRecord, directions: &[Direction]) -> Option<(i64, f64)> {
    let violation =
        (trial.state.counts() || trial.state == TrialState::Rejected).then(|| trial.violation())?;
    match (trial.state, trial.reports.last_key_value(), directions) {
        _ if violation > 0.0 => Some((2, violation)),
        (TrialState::Complete, _, &[direction]) => Some((i64::MIN, trial.loss(direction)?)),
        (TrialState::Complete, ..) => None,
        (_, Some((&step, &value)), _) => Some((-step.cast_signed(), directions[0].loss(value))),
        _ => Some((1, 0.0)),
    }
}

fn points(trials: &[TrialRecord], directions: &[Direction]) -> impl Iterator<Item = Point> {
    trials
        .iter()
        .filter(|trial| trial.is_feasible())
        .filter_map(|trial| Some((trial.losses(directions)?, trial.number)))
}

fn by_losses(a: &Point, b: &Point) -> Ordering {
    a.partial_cmp(b).unwrap_or(Ordering::Equal)
}

fn sorted_points(trials: &[TrialRecord], directions: &[Direction]) -> Vec<Point> {
    let mut points = Vec::from_iter(points(trials, directions));
    points.sort_by(by_losses);
    points
}

/// In `sorted` order, only an earlier point can dominate a later one.
fn take_front(sorted: &mut Vec<Point>) -> Vec<Point> {
    let mut front = Vec::<Point>::new();
    for point in std::mem::take(sorted) {
        let dominates = |(other, _): &Point| {
            other.iter().zip(&point.0).all(|(a, b)| a <= b) && *other != point.0
        };
        if front.iter().rev().any(dominates) { sorted.push(point) } else { front.push(point) }
    }
    front
}

/// The `count` points whose neighbours on the front are farthest apart.
fn by_crowding(front: Vec<Point>, count: usize) -> Vec<usize> {
    let mut room = Vec::from_iter(front.into_iter().map(|point| (0.0, point)));
    for objective in 0..room[0].1.0.len() {
        room.sort_by(|a, b| a.1.0[objective].total_cmp(&b.1.0[objective]));
        let values = Vec::from_iter(room.iter().map(|it| it.1.0[objective].clamp(-1e300, 1e300)));
        let (last, span) = (values.len() - 1, values[values.len() - 1] - values[0]);
        for (at, (gap, _)) in room.iter_mut().enumerate().filter(|_| span > 0.0) {
            *gap += if at == 0 || at == last {
                f64::INFINITY
            } else {
                (values[at + 1] - values[at - 1]) / span
            };
        }
    }
    room.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.1.cmp(&b.1.1)));
    room.into_iter().take(count).map(|(_, (_, number))| number).collect()
}

/// Up to `count` points, each of which adds most to the hypervolume of those before it.
fn by_hypervolume(mut front: Vec<Point>, count: usize) -> Vec<usize> {
    let objectives = front[0].0.len();
    for objective in 0..objectives {
        let of = |point: &Point| point.0[objective].clamp(-1e300, 1e300);
        let least = front.iter().map(of).fold(f64::INFINITY, f64::min);
        let span = front.iter().map(of).fold(least, f64::max) - least;
        front.iter_mut().for_each(|point| {
            point.0[objective] = (of(point) - least) / span.max(f64::MIN_POSITIVE)
        });
    }
    let mut region = Undominated::new(Vec::new(), &vec![1.1; objectives]);
    // What a point adds only ever shrinks, so most need no second look.
    let mut rest =
        Vec::from_iter(front.into_iter().rev().map(|point| (region.dominated_by(&point.0), point)));
    rest.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut chosen = Vec::new();
    while chosen.len() < count
        && let Some((_, point)) = rest.pop()
    {
        let added = region.dominated_by(&point.0);
        match rest.partition_point(|other| other.0 <= added) {
            place if place < rest.len() => rest.insert(place, (added, point)),
            _ => {
                region.add(&point.0);
                chosen.push(point.1);
            }
        }
    }
    chosen
}
