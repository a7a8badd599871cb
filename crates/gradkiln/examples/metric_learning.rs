//! An embedding in which the images of a class lie close together:
//! `cargo run --release --example metric_learning [NAME_OR_FOLDER]`.

use gradkiln::data::samplers::PerClass;
use gradkiln::metrics::RecallAtK;
use gradkiln::models::losses::batch_hard_triplet;
use gradkiln::models::networks::{Architecture, Cnn};
use gradkiln::optim::rules::AdamW;
use gradkiln::prelude::*;
use gradkiln::train::{NoImprovement, Stop, Watch};

struct Embed {
    params: Params,
    network: Box<dyn ModuleT>,
}

impl Task for Embed {
    type Batch = (Tensor, Tensor);

    fn params(&self) -> &Params {
        &self.params
    }

    fn step(&mut self, (images, labels): &Self::Batch, cx: &mut Context) -> TaskResult<Tensor> {
        let points = self.network.forward_t(images, cx.is_training());
        if !cx.is_training() {
            // Each example's neighbours are sought in the whole pass, not in its batch.
            cx.log("recall@1", &RecallAtK::new(1), (&points, labels))?;
        }
        Ok(batch_hard_triplet(&points, labels, 0.2))
    }
}

fn main() -> TaskResult<()> {
    let images = gradkiln::image_data_set(&std::env::args().nth(1).unwrap_or("sample".into()))?;
    let (train, val) = images.train.split(0.2, 0)?;

    gradkiln::tch::manual_seed(0);
    let mut params = Params::new(DeviceChoice::Auto.resolve()?);
    let network = Cnn::default().channels([16, 32]).build(&mut params, &train.shape(), 32)?;
    let mut optimizer = Optimizer::new(AdamW::default(), &params)?;

    let eight_classes_of_four = PerClass::new(train.labels(), 8, 4)?;
    let (train, val) = (Loader::with_sampler(train, eight_classes_of_four)?, Loader::new(val, 64)?);
    let mut trainer = Trainer::new()
        .max_epochs(6)
        .watch(Watch::max("val/recall@1"))
        .stop(Stop::Plateau(NoImprovement::default()))
        .sink(Terminal::new());
    let mut task = Embed { params, network };
    let before = trainer.evaluate(&mut task, &val)?["eval/recall@1"];
    let summary = trainer.fit(&mut task, &mut optimizer, &train, &val)?.finish()?;
    println!("recall@1 went from {before:.3} to {:.3}", summary.value("val/recall@1")?);
    Ok(())
}
