use std::ffi::CStr;

use tch::Reduction;

use super::autograd::{Inputs, Node, Operation, apply};
use super::memory::{Layout, empty, read, read_indices};
use super::simd::Vector;
use super::softmax::{largest, weights};
use super::threads::{for_each, task_rows};
use crate::{Kind, Tensor};

/// The mean cross-entropy of logits `[.., C]` against labels `[..]`, or probabilities `[.., C]`.
///
/// The fraction `smoothing` of each target is spread over all classes. As in PyTorch, an example
/// with the label −100 does not count.
pub fn cross_entropy(logits: &Tensor, targets: &Tensor, smoothing: f64) -> Tensor {
    apply(CrossEntropy { smoothing }, [logits, targets].map(Some))
}

const LOGITS: usize = 0;
const TARGETS: usize = 1;
const IGNORED: i64 = -100;

struct CrossEntropy {
    smoothing: f64,
}

fn counted(labels: &[i64]) -> usize {
    labels.iter().filter(|&&label| label != IGNORED).count()
}

impl Operation<2> for CrossEntropy {
    const NAME: &CStr = c"FusedCrossEntropyBackward";
    const INDICES: Option<usize> = Some(TARGETS);

    fn reference(&self, inputs: Inputs<2>) -> Tensor {
        let loss = |logits: &Tensor, targets: &Tensor| {
            let mean = Reduction::Mean;
            logits.cross_entropy_loss::<Tensor>(targets, None, mean, IGNORED, self.smoothing)
        };
        let (logits, targets) = (&inputs[LOGITS], &inputs[TARGETS]);
        if logits.dim() <= 2 {
            return loss(logits, targets);
        }
        // libtorch would take the second dimension for the classes.
        let last_example_axis = if targets.kind() == Kind::Int64 { -1 } else { -2 };
        loss(&logits.flatten(0, -2), &targets.flatten(0, last_example_axis))
    }

    fn forward<V: Vector>(&self, inputs: Inputs<2>) -> Option<(Tensor, Vec<Tensor>)> {
        let shape = inputs[LOGITS].size();
        let (&classes, examples) = shape.split_last()?;
        let labels = read_indices(&inputs[TARGETS]);
        let fits = inputs[TARGETS].size() == examples
            && (0.0..=1.0).contains(&self.smoothing)
            && labels.iter().all(|label| (0..classes).contains(label) || *label == IGNORED);
        if !fits {
            return None;
        }

        let (logits, classes) = (read(&inputs[LOGITS]), classes as usize);
        let (rows, smoothing) = (task_rows(classes), self.smoothing as f32);
        // Each row's largest logit, and its sum of exponentials relative to that.
        let mut scales = empty([labels.len(), 2]);
        let mut losses = vec![0.0_f64; labels.len().div_ceil(rows)];
        let tasks = logits.chunks(rows * classes).zip(labels.chunks(rows));
        for_each::<V, _>(
            tasks.zip(scales.as_chunks_mut::<2>().0.chunks_mut(rows).zip(&mut losses)),
            #[inline(always)]
            |((logits, labels), (scales, loss))| {
                for ((row, &label), scales) in logits.chunks_exact(classes).zip(labels).zip(scales)
                {
                    let top = largest::<V>(row);
                    let (mut sum, mut gaps) = (V::zero(), V::zero());
                    for at in V::steps(classes) {
                        sum = sum + weights::<V>(row, at, top, 1.0);
                        gaps = gaps + (V::splat(top) - V::load_or(row, at, top));
                    }
                    *scales = [top, sum.sum()];
                    if label != IGNORED {
                        let mut gap = top - row[label as usize];
                        // Without smoothing, a class may be ruled out by a logit of minus infinity.
                        if smoothing > 0.0 {
                            gap = (1.0 - smoothing) * gap + smoothing * gaps.sum() / classes as f32;
                        }
                        *loss += f64::from(gap + scales[1].ln());
                    }
                }
            },
        );
        let mut mean = empty([]);
        mean[0] = (losses.iter().sum::<f64>() / counted(&labels) as f64) as f32;
        Some((mean.into_tensor(), vec![scales.into_tensor()]))
    }

    fn backward<V: Vector>(&self, node: &Node<2>, grad: &Tensor) -> [Option<Tensor>; 2] {
        let (logits, labels) = (node.input(LOGITS), read_indices(&node.input(TARGETS)));
        let mut out = Layout::RowMajor.empty(&logits.size());
        let (logits, scales) = (read(&logits), read(&node.saved(0)));
        let classes = logits.len() / labels.len();
        let (rows, smoothing) = (task_rows(classes), self.smoothing as f32);
        let factor = read(grad)[0] / counted(&labels) as f32;

        let tasks = logits.chunks(rows * classes).zip(out.chunks_mut(rows * classes));
        for_each::<V, _>(
            tasks.zip(labels.chunks(rows).zip(scales.as_chunks::<2>().0.chunks(rows))),
            #[inline(always)]
            |((logits, out), (labels, scales))| {
                let spread = V::splat(-factor * smoothing / classes as f32);
                let rows = logits.chunks_exact(classes).zip(out.chunks_exact_mut(classes));
                for ((row, out), (&label, &[top, sum])) in rows.zip(labels.iter().zip(scales)) {
                    if label == IGNORED {
                        out.fill(0.0);
                        continue;
                    }
                    for at in V::steps(classes) {
                        weights::<V>(row, at, top, 1.0)
                            .scale_add(factor / sum, spread)
                            .store(out, at);
                    }
                    out[label as usize] -= factor * (1.0 - smoothing);
                }
            },
        );
        [Some(out.into_tensor()), None]
    }
}
