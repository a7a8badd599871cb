//! A bare loop in burn that logs nothing. `../peers/job.py` says how it is driven.

mod network;

use std::error::Error;
use std::time::Instant;

use burn::nn::loss::CrossEntropyLossConfig;
use burn::optim::{AdamWConfig, GradientsParams};
use burn::prelude::*;
use network::Network;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(serde::Deserialize)]
struct Job {
    model: String,
    data: String,
    one_batch: String,
    weights: String,
    batch_size: usize,
    steps: usize,
    threads: usize,
}

struct Epoch {
    seconds: f64,
    last_loss: f64,
}

fn main() -> Result<()> {
    let job: Job = serde_json::from_str(&std::env::args().nth(1).ok_or("expected a job in JSON")?)?;
    // SAFETY: no other thread has started yet.
    unsafe { std::env::set_var("RAYON_NUM_THREADS", job.threads.to_string()) };
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for threshold in [libc::M_MMAP_THRESHOLD, libc::M_TRIM_THRESHOLD] {
        // SAFETY: `mallopt` ignores a value that it cannot use.
        unsafe { libc::mallopt(threshold, 1 << 30) };
    }

    for line in std::io::stdin().lines() {
        let answer: Vec<_> = match line?.split_once(' ') {
            Some(("losses", count)) => {
                let epochs = train(&job, &job.one_batch, 1, count.parse()?)?;
                epochs.iter().map(|epoch| epoch.last_loss).collect()
            }
            Some(("time", count)) => {
                let epochs = train(&job, &job.data, job.steps, count.parse()?)?;
                epochs.iter().map(|epoch| epoch.seconds).collect()
            }
            _ => return Err("expected `losses N` or `time N`".into()),
        };
        println!("{}", serde_json::to_string(&answer)?);
    }
    Ok(())
}

fn read_images(folder: &str, device: &Device) -> Result<(Tensor<4>, Tensor<1, Int>)> {
    let pixels = std::fs::read(format!("{folder}/train-images-idx3-ubyte"))?;
    let labels = std::fs::read(format!("{folder}/train-labels-idx1-ubyte"))?;
    let pixels = Vec::from_iter(pixels[16..].iter().map(|&pixel| f32::from(pixel) / 255.0));
    let labels = Vec::from_iter(labels[8..].iter().map(|&label| i32::from(label)));
    let images = TensorData::new(pixels, [labels.len(), 1, 28, 28]);
    Ok((Tensor::from_data(images, device), Tensor::from_data(&labels[..], device)))
}

fn train(job: &Job, folder: &str, steps: usize, epochs: usize) -> Result<Vec<Epoch>> {
    let device = Device::flex().autodiff();
    let (images, labels) = read_images(folder, &device)?;
    let mut network = Network::load(&job.model, &job.weights, &device)?;
    // PyTorch's defaults, which are not burn's.
    let mut optimizer = AdamWConfig::new().with_epsilon(1e-8).with_weight_decay(0.01).init();
    let cross_entropy = CrossEntropyLossConfig::new().init(&device);

    let mut order = Vec::from_iter(0..labels.dims()[0] as i32);
    let mut done = Vec::new();
    for _ in 0..epochs {
        let (start, mut last_loss) = (Instant::now(), f64::NAN);
        fastrand::shuffle(&mut order);
        for batch in order.chunks(job.batch_size).take(steps) {
            let batch = Tensor::<1, Int>::from_data(batch, &device);
            let logits = network.forward(images.clone().select(0, batch.clone()));
            let loss = cross_entropy.forward(logits, labels.clone().select(0, batch));
            let gradients = GradientsParams::from_grads(loss.backward(), &network);
            network = optimizer.step(1e-3, network, gradients);
            last_loss = loss.into_scalar();
        }
        done.push(Epoch { seconds: start.elapsed().as_secs_f64(), last_loss });
    }
    Ok(done)
}
