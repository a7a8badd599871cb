//! What a point adds to the hypervolume of a front, for certain or in expectation.

/// With many objectives the boxes multiply, so only the largest are kept.
const MAX_BOXES: usize = 600;

/// What no point of a front dominates, up to a reference point, as boxes that do not overlap.
pub(crate) struct Undominated {
    /// For each objective: minus infinity, each point's loss, and the reference.
    levels: Vec<Vec<f64>>,
    /// For each objective, the indices of a box's lower and upper level.
    boxes: Vec<Vec<[usize; 2]>>,
}

impl Undominated {
    /// `points` are losses, of which the dominated ones change nothing.
    pub(crate) fn new(mut points: Vec<Vec<f64>>, reference: &[f64]) -> Self {
        points.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
        let levels = Vec::from_iter(reference.iter().map(|&it| vec![f64::NEG_INFINITY, it]));
        let mut region = Self { levels, boxes: vec![vec![[0, 1]; reference.len()]] };
        points.iter().for_each(|point| region.add(point));
        region
    }

    /// Takes away what `point` dominates.
    pub(crate) fn add(&mut self, point: &[f64]) {
        let Self { levels, boxes } = self;
        let is_cut = |sides: &mut Vec<[usize; 2]>| volume(levels, sides, point) > 0.0;
        let cut = Vec::from_iter(boxes.extract_if(.., is_cut));
        if cut.is_empty() {
            return;
        }
        let new = levels[0].len();
        levels.iter_mut().zip(point).for_each(|(levels, &at)| levels.push(at));
        for mut rest in cut {
            for (objective, &at) in point.iter().enumerate() {
                if levels[objective][rest[objective][0]] < at {
                    let mut below = rest.clone();
                    (below[objective][1], rest[objective][0]) = (new, new);
                    boxes.push(below);
                }
            }
        }
        if boxes.len() > MAX_BOXES {
            // The losses are standardised, so few lie below this.
            let least = vec![-3.0; point.len()];
            boxes.sort_by(|a, b| volume(levels, b, &least).total_cmp(&volume(levels, a, &least)));
            boxes.truncate(MAX_BOXES);
        }
    }

    /// The volume that `point` would take away.
    pub(crate) fn dominated_by(&self, point: &[f64]) -> f64 {
        self.boxes.iter().map(|sides| volume(&self.levels, sides, point)).sum()
    }

    /// For normal losses with these means and deviations: the improvement, and its derivatives by each.
    pub(crate) fn improvement(&self, beliefs: &[[f64; 2]]) -> (f64, Vec<[f64; 2]>) {
        let gains = Vec::from_iter(self.levels.iter().zip(beliefs).map(|(levels, &belief)| {
            Vec::from_iter(levels.iter().map(|&level| gain(level, belief)))
        }));
        let (mut total, mut slopes) = (0.0, vec![[0.0; 2]; beliefs.len()]);
        for sides in &self.boxes {
            let along = |objective: usize, part: usize| {
                let [low, high] = sides[objective].map(|level| gains[objective][level][part]);
                high - low
            };
            let volume =
                (0..sides.len()).map(|objective| along(objective, 0).max(0.0)).product::<f64>();
            total += volume;
            for (objective, slopes) in slopes.iter_mut().enumerate().filter(|_| volume > 0.0) {
                let others = volume / along(objective, 0);
                *slopes = [0, 1].map(|part| slopes[part] + others * along(objective, part + 1));
            }
        }
        (total, slopes)
    }
}

/// That of the part of a box which `point` dominates.
fn volume(levels: &[Vec<f64>], sides: &[[usize; 2]], point: &[f64]) -> f64 {
    let lengths = sides.iter().zip(levels).zip(point);
    lengths
        .map(|((&[low, high], levels), &at)| (levels[high] - levels[low].max(at)).max(0.0))
        .product()
}

/// How far a loss is expected to lie below `level`, and that gain's derivatives by the mean and the deviation.
fn gain(level: f64, [mean, deviation]: [f64; 2]) -> [f64; 3] {
    let lead = (level - mean) / deviation;
    if lead < -30.0 {
        return [0.0; 3];
    }
    let density = (-lead * lead / 2.0).exp() / std::f64::consts::TAU.sqrt();
    let chance = libm::erfc(-lead / std::f64::consts::SQRT_2) / 2.0;
    [deviation * (density + lead * chance), -chance, density]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn region() -> Undominated {
        let points = [[1.0, 2.0, 3.0], [3.0, 3.0, 3.0], [2.0, 1.0, 2.0]];
        Undominated::new(points.map(Vec::from).into(), &[4.0; 3])
    }

    #[test]
    fn a_certain_point_adds_the_volume_that_only_it_dominates() {
        // Of the 27 from (1, 1, 1) on, the front has 6 and 12, with 4 in common.
        for (point, expected) in [([1.0; 3], 13.0), ([3.0, 3.0, 1.0], 1.0), ([2.5; 3], 0.0)] {
            let (found, _) = region().improvement(&point.map(|mean| [mean, 1e-9]));
            assert!((found - expected).abs() < 1e-6, "{found} is not {expected}");
            assert_eq!(region().dominated_by(&point), expected);
        }
    }

    #[test]
    fn its_derivatives_are_those_of_small_differences() {
        let beliefs = [[1.5, 0.7], [2.0, 0.3], [2.5, 1.0]];
        let (value, slopes) = region().improvement(&beliefs);
        for (index, slope) in slopes.as_flattened().iter().enumerate() {
            let mut moved = beliefs;
            moved[index / 2][index % 2] += 1e-7;
            assert!(((region().improvement(&moved).0 - value) / 1e-7 - slope).abs() < 1e-5);
        }
    }
}
