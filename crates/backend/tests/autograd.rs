//! Derivatives, functions of one's own, hooks and checkpoints, against arithmetic and plain autograd.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gradkiln_backend::autograd::{Function, Pass, checkpoint, gradient, gradients, on_gradient};
use gradkiln_backend::internal::catch_panic;
use gradkiln_backend::kernels::{self, Activation, BatchNormTensors};
use gradkiln_backend::{Autocast, Device, GradMode, Kind, Precision, Result, Tensor, tch};

const FLOAT: (Kind, Device) = (Kind::Float, Device::Cpu);

fn variable(values: &[f64]) -> Tensor {
    Tensor::from_slice(values).set_requires_grad(true)
}

fn numbers(tensor: &Tensor) -> Vec<f64> {
    tensor.try_into().unwrap()
}

fn seeded() -> MutexGuard<'static, ()> {
    static GENERATOR: Mutex<()> = Mutex::new(());
    GENERATOR.lock().unwrap_or_else(PoisonError::into_inner)
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T, impl std::fmt::Display>, part: &str) {
    let message = outcome.err().expect("it succeeded").to_string();
    assert!(message.contains(part), "{message}");
}

#[test]
fn derivatives_of_any_order_end_in_zeros() -> Result<()> {
    let (x, unused) = (variable(&[1.0, 3.0]), variable(&[5.0]));
    let mut derivative = &x * &x;
    for expected in [[2.0, 6.0], [2.0, 2.0], [0.0, 0.0], [0.0, 0.0]] {
        let mut found = gradients(&derivative, &[&unused, &x])?;
        derivative = found.remove(1);
        assert_eq!((numbers(&derivative), numbers(&found[0])), (expected.into(), vec![0.0]));
    }
    assert!(!x.grad().defined());
    assert_fails(gradient(&x, &x.detach()), "set_requires_grad");
    let _no_grad = GradMode::set(false);
    assert_fails(gradient(&x.square(), &x), "GradMode");
    Ok(())
}

/// `a × exp(b)`, whose backward pass reads an input and the output.
struct Growth;

impl Function<2> for Growth {
    fn forward(&mut self, [a, b]: [&Tensor; 2]) -> Tensor {
        a * b.exp()
    }

    fn backward(&self, pass: &Pass<2>) -> [Option<Tensor>; 2] {
        [
            pass.needs_grad(0).then(|| pass.grad() * pass.input(1).exp()),
            Some(pass.grad() * pass.output()),
        ]
    }
}

struct Reverse(fn(&Tensor) -> Tensor);

impl Function<1> for Reverse {
    fn forward(&mut self, [x]: [&Tensor; 1]) -> Tensor {
        x.shallow_clone()
    }

    fn backward(&self, pass: &Pass<1>) -> [Option<Tensor>; 1] {
        [Some(self.0(pass.grad()))]
    }
}

#[test]
fn a_function_has_first_and_second_derivatives() -> Result<()> {
    let (a, b) = (variable(&[3.0]), variable(&[0.0]));
    let first = gradients(&Growth.apply([&a, &b]), &[&a, &b])?;
    let second = gradients(&first[1], &[&a, &b])?;
    assert_eq!(Vec::from_iter(first.iter().chain(&second).flat_map(numbers)), [1.0, 3.0, 1.0, 3.0]);

    (Reverse(|grad| -grad).apply([&a]) * 2.0_f64 + &a).backward();
    assert_eq!(numbers(&a.grad()), [-1.0]);
    assert!(!Growth.apply([&a.detach(), &b.detach()]).requires_grad());
    Ok(())
}

#[test]
fn a_faulty_function_is_an_error() {
    let (a, mut b) = (variable(&[3.0]), variable(&[0.0]) * 1.0_f64);
    assert_fails(Reverse(|_| panic!("no way back")).apply([&a]).f_backward(), "no way back");
    assert_fails(Reverse(|_| Tensor::new().f_abs().unwrap()).apply([&a]).f_backward(), "ndefined");
    assert_fails(
        Reverse(|grad| grad.repeat([3])).apply([&variable(&[1.0, 2.0])]).sum(None).f_backward(),
        "invalid gradient",
    );
    let output = Growth.apply([&a, &b]);
    b += 1.0;
    assert_fails(output.f_backward(), "inplace");
}

#[test]
fn hooks_see_and_change_gradients_until_they_are_removed() -> Result<()> {
    let (x, seen) = (variable(&[2.0]), Arc::new(Mutex::new(Vec::new())));
    let doubling = on_gradient(&x, |grad| Some(grad * 2.0))?;
    let (square, log) = (x.square(), seen.clone());
    on_gradient(&square, move |grad| {
        log.lock().unwrap().extend(numbers(grad));
        None
    })?;
    (square * 3.0_f64).backward();
    assert_eq!((numbers(&x.grad()), seen.lock().unwrap().clone()), (vec![24.0], vec![3.0]));
    assert_eq!(Arc::strong_count(&seen), 1, "the graph is gone, and its hook with it");

    doubling.remove();
    assert_eq!(numbers(&gradient(&x.square(), &x)?), [4.0]);
    on_gradient(&x, |grad| Some(grad.repeat([2])))?;
    assert_fails(x.square().f_backward(), "from [1] to [2]");
    assert_fails(on_gradient(&x.detach(), |_| None), "require gradient");
    Ok(())
}

/// The loss, the gradients of a gradient penalty too, the running mean, and the next random number.
fn block_results(checkpoints: bool, precision: Precision) -> Result<Vec<Tensor>> {
    tch::manual_seed(0);
    let [x, weight, scale] = [&[6, 8][..], &[8, 8], &[8]]
        .map(|shape| Tensor::randn(shape, FLOAT).set_requires_grad(true));
    let (mean, variance) = (Tensor::zeros(8, FLOAT), Tensor::ones(8, FLOAT));
    let block = || {
        let [weight, scale, mean, variance] =
            [&weight, &scale, &mean, &variance].map(Tensor::shallow_clone);
        move |[x]: [&Tensor; 1]| {
            let hidden =
                kernels::linear_activation(x, &weight, None, Activation::Gelu).dropout(0.5, true);
            let tensors = BatchNormTensors::new(&scale, &scale, &mean, &variance);
            kernels::batch_norm(&hidden, tensors, true).tanh()
        }
    };
    let autocast = Autocast::enter(Device::Cpu, precision)?;
    let output = match checkpoints {
        true => checkpoint([&checkpoint([&x], block())], block()),
        false => block()([&block()([&x])]),
    };
    drop(autocast);
    let loss = output.square().sum(Kind::Float);
    (gradient(&loss, &x)?.square().sum(None) + &loss).f_backward()?;
    Ok(vec![loss, x.grad(), weight.grad(), scale.grad(), mean, Tensor::rand(1, FLOAT)])
}

#[test]
fn a_checkpoint_changes_no_result() -> Result<()> {
    let _generator = seeded();
    for precision in [Precision::Fp32, Precision::Bf16] {
        for (index, (found, expected)) in
            block_results(true, precision)?.iter().zip(block_results(false, precision)?).enumerate()
        {
            assert!(
                found.equal(&expected),
                "{precision:?}, result {index}: {found} is not {expected}"
            );
        }
    }
    Ok(())
}

#[test]
fn a_checkpoint_runs_twice_may_nest_and_refuses_what_has_changed() -> Result<()> {
    let (_generator, x, calls) = (seeded(), variable(&[0.0]), Arc::new(AtomicUsize::new(0)));
    let counter = calls.clone();
    let output = checkpoint([&x], move |[x]| {
        counter.fetch_add(1, Relaxed);
        checkpoint([&x.exp()], |[x]| x.square()) * gradient(&x.sin(), x).unwrap()
    });
    output.f_backward()?;
    assert_eq!((numbers(&x.grad()), calls.load(Relaxed)), (vec![2.0], 2));
    drop(output);
    assert_eq!(Arc::strong_count(&calls), 1);

    let mut input = &x * 1.0_f64;
    let output = checkpoint([&input], |[x]| x.exp());
    input += 1.0;
    assert_fails(output.f_backward(), "changed in place");
    assert_fails(checkpoint([&x], |[x]| x.exp().relu_().sin_()).f_backward(), "changed in place");
    let fickle = move |[x]: [&Tensor; 1]| {
        if calls.fetch_add(1, Relaxed) == 2 { x.exp() } else { x.exp().exp() }
    };
    assert_fails(checkpoint([&x], fickle).f_backward(), "other work");
    assert_fails(catch_panic(|| checkpoint([&x], |[x]| x.view([7]))), "shape");
    x.exp().f_backward()?;
    Ok(())
}
