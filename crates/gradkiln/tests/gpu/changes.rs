//! A task that changes while its steps are replayed ends as it does with eager steps.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use gradkiln::backend::test_support::{on_gpu, on_host, take_replays};
use gradkiln::backend::{GradMode, Random};
use gradkiln::optim::rules::Sgd;
use gradkiln::prelude::*;

use crate::{Classifier, Fitted, Pair, Recorder, distance, flat, loader, lock_generator, trainer};

type Change = fn(&mut Weighted);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Hook {
    EpochStart,
    EpochEnd,
    Validation,
    EveryStep,
    OneLateStep,
    FitTask,
}

const HOOKS: [Hook; 6] = [
    Hook::EpochStart,
    Hook::EpochEnd,
    Hook::Validation,
    Hook::EveryStep,
    Hook::OneLateStep,
    Hook::FitTask,
];

/// Its loss is multiplied by a number of each kind.
struct Weighted {
    inner: Classifier,
    number: f64,
    on_host: Tensor,
    on_device: Tensor,
    retired: Vec<Tensor>,
    change: (Hook, Change),
}

impl Weighted {
    fn reach(&mut self, hook: Hook) {
        if hook == self.change.0 {
            (self.change.1)(self);
        }
    }
}

impl Task for Weighted {
    type Batch = Pair;

    fn params(&self) -> &Params {
        self.inner.params()
    }

    fn is_replayable(&self) -> bool {
        true
    }

    fn step(&mut self, batch: &Pair, cx: &mut Context) -> TaskResult<Tensor> {
        let loss = self.inner.step(batch, cx)?;
        self.reach(if cx.is_training() { Hook::EveryStep } else { Hook::Validation });
        if cx.is_training() && self.inner.calls == 17 {
            self.reach(Hook::OneLateStep);
        }
        Ok(loss * self.number * &self.on_host * self.on_device.mean(None))
    }

    fn epoch_start(&mut self, _: &mut Context) -> TaskResult<()> {
        self.reach(Hook::EpochStart);
        Ok(())
    }

    fn epoch_end(&mut self, _: &mut Context) -> TaskResult<()> {
        self.reach(Hook::EpochEnd);
        Ok(())
    }
}

fn fit(device: Device, change: (Hook, Change), replay: bool) -> Fitted {
    let mut task = Weighted {
        inner: Classifier { dropout: 0.3, ..Classifier::new(device) },
        number: 1.0,
        on_host: on_host(Tensor::from(1.0_f32)).unwrap(),
        on_device: Tensor::ones([2], (Kind::Float, device)),
        retired: Vec::new(),
        change,
    };
    let (recorder, data, mut optimizer) =
        (Recorder::default(), loader(device), task.inner.optimizer());
    let mut trainer = trainer().replay(replay).sink(recorder.clone());
    let mut fit = trainer.fit(&mut task, &mut optimizer, &data, &data).unwrap();
    while let Some(values) = fit.next_step().unwrap() {
        if values.step == 17 {
            fit.task().reach(Hook::FitTask);
        }
    }
    let summary = fit.finish().unwrap();
    Fitted::new(&recorder, task.params(), summary)
}

/// Returns the replays of the fit that has the change in every step.
fn assert_takes_effect(change: Change) -> usize {
    let _lock = lock_generator();
    on_gpu(|device| {
        let mut with_constant_change = 0;
        for hook in HOOKS {
            let expected = fit(device, (hook, change), false);
            take_replays();
            let (found, replays) = (fit(device, (hook, change), true), take_replays());
            println!("{hook:?}: {replays} replays, {:?}", found.warnings);
            found.assert_like(&expected, 1e-6);
            if hook == Hook::EveryStep {
                assert_eq!(found.warnings.len(), usize::from(replays == 0));
                with_constant_change = replays;
            } else {
                // Of 30 whole batches, 3 come before the first capture, and each change costs 4.
                assert!(found.warnings.is_empty() && replays >= 30 - 3 - 2 * 4);
            }
        }
        with_constant_change
    })
}

#[test]
fn a_plain_number() {
    assert_takes_effect(|task| task.number *= 0.97);
}

#[test]
fn a_number_in_a_cpu_tensor() {
    assert_eq!(assert_takes_effect(|task| task.on_host *= 0.97), 0);
}

#[test]
fn a_tensor_that_is_changed_in_place() {
    assert_eq!(assert_takes_effect(|task| task.on_device *= 0.97), 27);
}

#[test]
fn a_tensor_that_is_replaced_and_dropped() {
    assert_takes_effect(|task| task.on_device = &task.on_device * 0.97);
}

#[test]
fn a_tensor_that_is_replaced_and_still_held() {
    assert_takes_effect(|task| {
        task.retired.push(task.on_device.shallow_clone());
        task.on_device = &task.on_device * 0.97;
    });
}

#[test]
fn a_tensor_that_gets_other_memory() {
    assert_takes_effect(|task| {
        let data = &task.on_device * 0.97;
        task.on_device.set_data(&data);
    });
}

#[test]
fn a_tensor_that_is_resized() {
    assert_takes_effect(|task| {
        let length = task.on_device.size()[0];
        drop(task.on_device.resize_([length + 64]).narrow(0, length, 64).fill_(0.9));
    });
}

#[test]
fn a_tensor_that_moves_and_keeps_its_shape() {
    assert_takes_effect(|task| {
        drop(task.on_device.resize_([1 << 16]));
        drop(task.on_device.resize_([2]).g_mul_scalar_(0.97));
    });
}

#[test]
fn state_outside_the_task_that_matters_only_late() {
    let _lock = lock_generator();
    let fit = |device, replay, accumulate| {
        let calls = Rc::new(Cell::new(0));
        let counted = calls.clone();
        let mut task = Classifier::new(device).with(move |loss, _| {
            counted.set(counted.get() + 1);
            Ok(match counted.get() {
                8 => &loss / loss.f_double_value(&[])?,
                13 => loss * Tensor::from(0.5),
                18 => &loss + loss.square().detach(),
                19.. => &loss + loss.square(),
                _ => loss,
            })
        });
        let fitted = task.fit(trainer().replay(replay).accumulate(accumulate)).unwrap();
        assert_eq!((calls.get(), &fitted.warnings[..]), (33, &[][..]));
        fitted
    };
    on_gpu(|device| {
        // With two batches a step, the change can come after the first one's backward pass.
        for accumulate in [1, 2] {
            fit(device, true, accumulate).assert_like(&fit(device, false, accumulate), 1e-6);
        }
    });
}

#[test]
fn tensors_that_a_step_keeps_hold_their_values() {
    let _lock = lock_generator();
    let kept = |device, replay, from: usize| {
        let (kept, mut calls) = (Rc::new(RefCell::new(Vec::new())), 0);
        let list = kept.clone();
        let mut task = Classifier::new(device).with(move |loss, _| {
            let square = loss.square();
            calls += 1;
            if calls >= from {
                list.borrow_mut().push(square.shallow_clone());
            }
            Ok(square.sqrt())
        });
        drop(task.fit(trainer().replay(replay)).unwrap());
        Tensor::stack(&kept.take(), 0)
    };
    on_gpu(|device| {
        for from in [1, 8, 30] {
            let (found, expected) = (kept(device, true, from), kept(device, false, from));
            assert_eq!(found.size(), expected.size());
            assert!(found.allclose(&expected, 0.0, 1e-6, false), "{found}\n{expected}");
        }
    });
}

#[test]
fn a_step_that_seeds_the_random_numbers_draws_the_eager_ones() {
    let _lock = lock_generator();
    let fit = |device, replay, draws_again: bool| {
        let mut calls = 0;
        let task = Classifier { dropout: 0.3, ..Classifier::new(device) };
        let mut task = task.with(move |loss, _| {
            calls += 1;
            if calls > 6 {
                Random::new(calls, "test", 0, 0).seed_libtorch();
            }
            Ok(if draws_again { &loss * loss.rand_like() } else { loss })
        });
        task.fit(trainer().replay(replay)).unwrap()
    };
    on_gpu(|device| {
        for draws_again in [false, true] {
            fit(device, true, draws_again).assert_like(&fit(device, false, draws_again), 1e-6);
        }
    });
}

#[test]
fn a_step_that_stops_a_gradient_gets_none() {
    let _lock = lock_generator();
    // The operations stay the same, and only autograd's graph differs.
    let fit = |device, replay| {
        let mut calls = 0;
        let mut task = Classifier::new(device).with(move |loss, _| {
            calls += 1;
            let square = {
                let _mode = GradMode::set(calls < 8);
                loss.square()
            };
            Ok(loss + square)
        });
        task.fit(trainer().replay(replay)).unwrap()
    };
    on_gpu(|device| fit(device, true).assert_like(&fit(device, false), 1e-6));
}

#[test]
fn an_optimizer_inside_a_step_sees_real_gradients() {
    let _lock = lock_generator();
    let fit = |device, replay| {
        let mut params = Params::new(device);
        let level = params.root().parameter("level", &Tensor::from(0.0_f32)).unwrap();
        let mut optimizer = Optimizer::builder(Sgd::default()).lr(0.1).build(&params).unwrap();
        let mut task = Classifier::new(device).with(move |loss, _| {
            optimizer.backward_step(&(&level - loss.detach()).square())?;
            Ok(loss * level.detach())
        });
        task.fit(trainer().replay(replay)).unwrap()
    };
    on_gpu(|device| fit(device, true).assert_like(&fit(device, false), 1e-6));
}

#[test]
fn a_step_that_fails_has_done_its_work_so_far() {
    let _lock = lock_generator();
    let weights = |device, replay| {
        let mut calls = 0;
        let mut task = Classifier::new(device).with(move |loss, _| {
            calls += 1;
            Ok(if calls == 7 { loss.view([2]) } else { loss })
        });
        let error = task.fit(trainer().replay(replay)).err().unwrap().to_string();
        assert!(error.contains("after 6 steps") && error.contains("shape"), "{error}");
        flat(&task.params)
    };
    on_gpu(|device| assert!(distance(&weights(device, true), &weights(device, false)) <= 1e-6));
}

#[test]
fn a_value_that_a_step_asks_for_late_covers_the_whole_epoch() {
    let _lock = lock_generator();
    let fit = |device, replay| {
        let mut calls = 0;
        let mut task = Classifier::new(device).with(move |loss, cx| {
            calls += 1;
            Ok(if calls == 8 {
                loss * cx.value("train/loss")? * cx.value("train/spearman")?
            } else {
                loss
            })
        });
        task.fit(trainer().replay(replay)).unwrap()
    };
    on_gpu(|device| fit(device, true).assert_like(&fit(device, false), 1e-6));
}
