//! Any job behind one type, so that a run is written once. No batch is boxed for it.

use std::path::Path;
use std::rc::Rc;

use gradkiln_backend::Params;
use gradkiln_backend::internal::catch_panic;
use gradkiln_data::{Loader, LoaderIdentity};
use gradkiln_optim::Optimizer;
use gradkiln_train::{LrCurve, LrRange, Summary, Task, Trainer, Validation as Sets, Values};

use super::setup::Setup;
use super::splits::Splits;
use super::{BatchOf, Job, Review};
use crate::error::require;
use crate::recipe::values::{BatchSize, Validation};
use crate::{Error, Result};

/// A [`Job`] of any type.
pub(crate) trait AnyJob {
    fn base_recipe(&self, source: &str, has_target: bool) -> Result<&'static str>;
    fn prepare(&self, setup: &mut Setup) -> Result<Box<dyn Prepared>>;
}

/// A job's task with its loaders.
pub(crate) trait Prepared {
    fn params(&self) -> &Params;
    fn has_validation(&self) -> bool;
    fn total_steps(&self, trainer: &Trainer) -> u64;

    /// The epochs that suit the data.
    fn auto_epochs(&self) -> u64;

    /// Those of the training and the validation data.
    fn identities(&self) -> (LoaderIdentity, Option<LoaderIdentity>);

    /// Starts or resumes a fit, and takes no step yet.
    fn start<'a>(
        &'a mut self,
        trainer: &'a mut Trainer,
        optimizer: &'a mut Optimizer,
    ) -> Result<StartedFit<'a>>;

    fn find_lr(
        &mut self,
        trainer: &Trainer,
        optimizer: Optimizer,
        range: LrRange,
    ) -> Result<LrCurve>;

    fn largest_batch_size(
        &mut self,
        trainer: &Trainer,
        optimizer: Optimizer,
        max_bytes: Option<u64>,
    ) -> Result<usize>;

    /// On the test data, or else the validation data.
    fn review(&self) -> Result<Review>;

    fn write_files(&self, folder: &Path) -> Result<()>;
}

/// Trains to the end, or to a validation for which its argument returns false.
pub(crate) type StartedFit<'a> =
    Box<dyn FnOnce(&mut dyn FnMut(&Values) -> bool) -> Result<Summary> + 'a>;

struct TaskAndLoaders<J: Job> {
    task: J::Task,
    train: Loader<BatchOf<J>>,
    /// With `--val test` both are one loader.
    val: Option<Rc<Loader<BatchOf<J>>>>,
    test: Option<Rc<Loader<BatchOf<J>>>>,
    named_val: Vec<(String, Loader<BatchOf<J>>)>,
    auto_epochs: u64,
}

impl<J: Job> AnyJob for J {
    fn base_recipe(&self, source: &str, has_target: bool) -> Result<&'static str> {
        <J as Job>::base_recipe(source, has_target)
    }

    fn prepare(&self, setup: &mut Setup) -> Result<Box<dyn Prepared>> {
        let (settings, device) = (setup.settings, setup.device());
        let outcome = catch_panic(|| Job::prepare(self, setup))?;
        let (task, Splits { train, val, test, named_val, sampler }) =
            outcome.map_err(|cause| Error::of_job(&settings.job.name, cause))?;

        let budget = setup.budget()?;
        let batch_size = match settings.train.batch_size {
            BatchSize::Full => train.examples(),
            size => size.or(budget.batch_size),
        };
        let load = |dataset| Loader::new(dataset, batch_size)?.to_device(device);
        let train = match sampler {
            Some(make) => Loader::with_sampler(train, make(batch_size)?)?.to_device(device)?,
            None => load(train)?,
        };
        let train = train.shuffled(settings.seed);
        let named_val = named_val.into_iter().map(|(name, set)| Ok((name, load(set)?)));
        let named_val = named_val.collect::<Result<Vec<_>>>()?;
        let mut val = val.map(load).transpose()?.map(Rc::new);
        let test = test.map(load).transpose()?.map(Rc::new);
        if settings.data.val == Some(Validation::Test) {
            require(test.is_some(), "the data has no test split to validate on")?;
            setup.used_keys.push("data.val");
            val = test.clone();
        }

        require(
            val.is_some() || named_val.is_empty(),
            "the job has further validation sets, so it needs a first one",
        )?;

        let mut note = format!("data: {} training", train.examples());
        for (split, loader) in [("validation", &val), ("test", &test)] {
            if let Some(loader) = loader {
                note += &format!(", {} {split}", loader.examples());
            }
        }
        note += " examples";
        if let Some(description) = &setup.data_description {
            note += &format!("; {description}");
        }
        setup.notes.insert(0, note);
        Ok(Box::new(TaskAndLoaders::<J> {
            task,
            train,
            val,
            test,
            named_val,
            auto_epochs: budget.epochs,
        }))
    }
}

impl<J: Job> Prepared for TaskAndLoaders<J> {
    fn params(&self) -> &Params {
        self.task.params()
    }

    fn has_validation(&self) -> bool {
        self.val.is_some()
    }

    fn total_steps(&self, trainer: &Trainer) -> u64 {
        trainer.total_steps(&self.train)
    }

    fn auto_epochs(&self) -> u64 {
        self.auto_epochs
    }

    fn identities(&self) -> (LoaderIdentity, Option<LoaderIdentity>) {
        (self.train.identity(), self.val.as_deref().map(Loader::identity))
    }

    fn start<'a>(
        &'a mut self,
        trainer: &'a mut Trainer,
        optimizer: &'a mut Optimizer,
    ) -> Result<StartedFit<'a>> {
        let named = self.named_val.iter().map(|(name, set)| (&**name, set));
        let sets = Sets::from_iter(self.val.iter().map(|set| ("", &**set)).chain(named));
        let mut fit = trainer.fit(&mut self.task, optimizer, &self.train, sets)?;
        let test = self.test.as_deref();
        Ok(Box::new(move |keep_going| {
            while let Some(values) = fit.next_validation()? {
                if !keep_going(&values) {
                    fit.stop();
                }
            }
            Ok(match test {
                Some(test) => fit.finish_with_test(test)?,
                None => fit.finish()?,
            })
        }))
    }

    fn find_lr(
        &mut self,
        trainer: &Trainer,
        optimizer: Optimizer,
        range: LrRange,
    ) -> Result<LrCurve> {
        Ok(trainer.find_lr(&mut self.task, optimizer, &self.train, range)?)
    }

    fn largest_batch_size(
        &mut self,
        trainer: &Trainer,
        optimizer: Optimizer,
        max_bytes: Option<u64>,
    ) -> Result<usize> {
        Ok(trainer.largest_batch_size(&mut self.task, optimizer, &mut self.train, max_bytes)?)
    }

    fn review(&self) -> Result<Review> {
        match (&self.test, &self.val) {
            (Some(test), _) => J::review(&self.task, test, "test"),
            (None, Some(val)) => J::review(&self.task, val, "validation"),
            (None, None) => Ok(Review::default()),
        }
    }

    fn write_files(&self, folder: &Path) -> Result<()> {
        self.val.as_ref().map_or(Ok(()), |val| J::write_files(&self.task, val, folder))
    }
}
