//! A small diffusion model, as a job of the whole command:
//! `cargo run --release -p gradkiln-cli --example diffusion -- train --job diffusion --data mnist --set weights.average=0.99`

use gradkiln::models::layers::{Conv2d, Conv2dOptions, ConvTranspose2d, GroupNorm, Linear};
use gradkiln::models::{self, losses::mse};
use gradkiln::{options, prelude::*, train::Stage};

options! {
    /// A U-Net for images whose sides 4 divides.
    struct Diffusion { width: i64 = 32, sampling_steps: i64 = 30, }
}

/// A convolution that is told the level of noise.
struct Block(Box<dyn Module>, GroupNorm, Linear);

impl Block {
    fn forward(&self, maps: &Tensor, level: &Tensor) -> Tensor {
        (self.0.forward(maps).apply(&self.1) + level.apply(&self.2).unsqueeze(2).unsqueeze(3))
            .silu()
    }
}

struct Denoiser {
    params: Params,
    blocks: Vec<Block>,
    head: Conv2d,
    shape: Vec<i64>,
    sampling_steps: i64,
}

impl Job for Diffusion {
    type Task = Denoiser;

    fn prepare(&self, setup: &mut Setup) -> JobResult<(Denoiser, Splits<Tensor>)> {
        let (data, mut params, w) = (setup.data()?, Params::new(setup.device()), self.width);
        let (colours, same) = (data.input_shape[0], Conv2dOptions::default().padding(1));
        let sizes = [
            (colours, w, 3),
            (w, 2 * w, 4),
            (2 * w, 2 * w, 4),
            (2 * w, 2 * w, 3),
            (2 * w, 2 * w, 3),
            (2 * w, 2 * w, 4),
            (2 * w, w, 4),
        ];
        let block = |(index, (inputs, outputs, size))| {
            let (mut scope, options) = (params.scope(index), same.clone().stride(size - 2));
            let convolution: Box<dyn Module> = match index {
                ..5 => Box::new(Conv2d::new(scope.scope("conv"), inputs, outputs, size, options)?),
                _ => Box::new(ConvTranspose2d::new(
                    scope.scope("conv"),
                    inputs,
                    outputs,
                    size,
                    options,
                )?),
            };
            Ok(Block(
                convolution,
                GroupNorm::new(scope.scope("norm"), 4, outputs)?,
                Linear::new(scope.scope("level"), 16, outputs)?,
            ))
        };
        let blocks = sizes.into_iter().enumerate().map(block).collect::<models::Result<_>>()?;
        let head = Conv2d::new(params.scope("head"), w, colours, 3, same)?;
        let task = Denoiser {
            params,
            blocks,
            head,
            shape: data.input_shape,
            sampling_steps: self.sampling_steps,
        };
        Ok((task, data.splits.map(|(images, _labels)| images * 2.0 - 1.0)))
    }
}

impl Denoiser {
    /// A noisy image is `cos(angle) × image + sin(angle) × noise`. This predicts its derivative by the angle.
    fn velocity(&self, noisy: &Tensor, angles: &Tensor) -> Tensor {
        let level =
            (angles.view([-1, 1]) * Tensor::arange(16, (Kind::Float, angles.device())) * 2.0_f64)
                .cos();
        let run = |index: usize, maps: &Tensor| self.blocks[index].forward(maps, &level);
        let fine = run(0, noisy);
        let middle = run(1, &fine);
        let coarse = run(2, &middle);
        let coarse = run(4, &run(3, &coarse)) + coarse;
        (run(6, &(run(5, &coarse) + middle)) + fine).apply(&self.head)
    }

    fn sample(&self, count: i64) -> Tensor {
        let options = (Kind::Float, self.params.device());
        let turn = std::f64::consts::FRAC_PI_2 / self.sampling_steps as f64;
        (1..=self.sampling_steps).rev().fold(
            Tensor::randn([&[count], &self.shape[..]].concat(), options),
            |noisy, step| {
                let velocity =
                    self.velocity(&noisy, &Tensor::full(count, step as f64 * turn, options));
                noisy * turn.cos() - velocity * turn.sin()
            },
        )
    }
}

impl Task for Denoiser {
    type Batch = Tensor;

    fn params(&self) -> &Params {
        &self.params
    }

    fn step(&mut self, images: &Tensor, _: &mut Context) -> TaskResult<Tensor> {
        let angles = Tensor::rand([images.size()[0], 1, 1, 1], (Kind::Float, images.device()))
            * std::f64::consts::FRAC_PI_2;
        let (noise, cos, sin) = (images.randn_like(), angles.cos(), angles.sin());
        Ok(mse(
            &self.velocity(&(images * &cos + &noise * &sin), &angles),
            &(noise * cos - images * sin),
        ))
    }

    /// A validation has the averaged weights.
    fn epoch_end(&mut self, cx: &mut Context) -> TaskResult<()> {
        if cx.stage() == Stage::Val {
            cx.log_image("samples", &(self.sample(36) / 2.0 + 0.5))?;
        }
        Ok(())
    }
}

fn main() -> std::process::ExitCode {
    gradkiln_cli::main_with(Registry::builtin().job::<Diffusion>("diffusion"))
}
