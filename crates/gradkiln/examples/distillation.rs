//! A small network learns from a frozen teacher, and from no label:
//! `cargo run --release --example distillation TEACHER_RUN [NAME_OR_FOLDER]`.

use gradkiln::data::Augment;
use gradkiln::metrics::Accuracy;
use gradkiln::models::losses::distillation;
use gradkiln::models::networks::{Architecture, Mlp};
use gradkiln::optim::{rules::AdamW, schedules::Cosine};
use gradkiln::prelude::*;
use gradkiln::train::Every;

/// The teacher is in no `Params` of the task, so it is neither trained nor saved.
struct Student {
    params: Params,
    network: Box<dyn ModuleT>,
    teacher: gradkiln::Model,
}

impl Task for Student {
    type Batch = (Tensor, Tensor);

    fn params(&self) -> &Params {
        &self.params
    }

    fn step(&mut self, (images, labels): &Self::Batch, cx: &mut Context) -> TaskResult<Tensor> {
        let logits = self.network.forward_t(images, cx.is_training());
        cx.log("accuracy", &Accuracy::default(), (&logits, labels))?;
        Ok(distillation(&logits, &self.teacher.forward(images)?.to_device(logits.device()), 3.0))
    }
}

fn main() -> TaskResult<()> {
    let mut arguments = std::env::args().skip(1);
    let teacher = gradkiln::Model::open(arguments.next().ok_or("give the teacher's run folder")?)?;
    let images = gradkiln::image_data_set(&arguments.next().unwrap_or("sample".into()))?;
    let unseen = images.test.ok_or("the data has no test split")?;

    gradkiln::tch::manual_seed(0);
    let mut params = Params::new(DeviceChoice::Auto.resolve()?);
    let network =
        Mlp::default().build(&mut params, &unseen.shape(), teacher.classes().len() as i64)?;

    let train = Loader::new(images.train, 64)?.shuffled(0);
    let shifted = Loader::new(unseen.clone().augmented(Augment::default().shift(2))?, 500)?;
    let centred = Loader::new(unseen, 500)?;
    let mut trainer =
        Trainer::new().max_steps(400).validate_every(Every::Steps(100)).sink(Terminal::new());
    let optimizer = Optimizer::builder(AdamW::default()).lr(3e-3).schedule(Cosine::new(400));
    let mut optimizer = optimizer.build(&params)?;

    let (mut task, sets) =
        (Student { params, network, teacher }, [("centred", &centred), ("shifted", &shifted)]);
    let summary = trainer.fit(&mut task, &mut optimizer, &train, sets)?.finish()?;
    for name in ["val/centred/accuracy", "val/shifted/accuracy"] {
        println!("{name} {:.3}", summary.value(name)?);
    }
    Ok(())
}
