use std::sync::{Arc, LazyLock};

use gradkiln_backend::{Catalogue, Options};
use gradkiln_models::networks::{self, Architecture};
use gradkiln_optim::{AnyRule, TensorRule, rules};
use gradkiln_train::{GrowingPatience, NoImprovement, Stop};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::job::{AnyJob, Job, Networks};
use crate::jobs::Supervised;
use crate::recipe::settings::SUPERVISED;

/// The jobs, networks and optimizers that a recipe can name.
///
/// Each is a struct of options with defaults, and its fields become keys of its section. A name that
/// is taken is replaced. `gradkiln_cli::main_with` runs the whole command on a registry, and
/// [`RecipeBuilder::registry`](crate::RecipeBuilder::registry) a run or a search.
#[derive(Debug)]
#[must_use]
pub struct Registry {
    pub(crate) jobs: Catalogue<Box<dyn AnyJob>>,
    pub(crate) networks: Networks,
    pub(crate) optimizers: Catalogue<AnyRule>,
}

impl Registry {
    /// All that gradkiln comes with.
    pub fn builtin() -> Self {
        let (networks, optimizers) = (networks::catalogue(), rules::catalogue());
        Self { jobs: Catalogue::new("job"), networks, optimizers }.job::<Supervised>(SUPERVISED)
    }

    pub(crate) fn shared_builtin() -> Arc<Self> {
        static BUILTIN: LazyLock<Arc<Registry>> = LazyLock::new(|| Registry::builtin().into());
        BUILTIN.clone()
    }

    /// Adds a job, for `--job NAME`.
    pub fn job<J: Job>(self, name: &'static str) -> Self {
        Self { jobs: self.jobs.with(name, J::default(), |job| Box::new(job)), ..self }
    }

    /// Adds a network, for `--model NAME`.
    pub fn network<N>(self, name: &'static str) -> Self
    where
        N: Architecture + Default + Serialize + DeserializeOwned + 'static,
    {
        Self { networks: self.networks.with(name, N::default(), |it| Box::new(it)), ..self }
    }

    /// Adds an element-wise optimizer, for `--optim NAME`.
    pub fn rule<R>(self, name: &'static str) -> Self
    where
        R: Into<AnyRule> + Default + Serialize + DeserializeOwned + 'static,
    {
        Self { optimizers: self.optimizers.with(name, R::default(), R::into), ..self }
    }

    /// Adds an optimizer that updates whole tensors, for `--optim NAME`.
    pub fn tensor_rule<R>(self, name: &'static str) -> Self
    where
        R: TensorRule + Default + Serialize + DeserializeOwned,
    {
        let optimizers = self.optimizers.with(name, R::default(), AnyRule::from_tensor_rule);
        Self { optimizers, ..self }
    }

    /// For `--help`: the sections `job`, `model` and `optim`, with each name's default options.
    #[doc(hidden)]
    pub fn members(&self) -> [(&'static str, Vec<(&'static str, Options)>); 3] {
        fn of<T: 'static>(catalogue: &Catalogue<T>) -> Vec<(&'static str, Options)> {
            let options = |name| catalogue.options(name, &Options::new()).unwrap_or_default();
            catalogue.names().into_iter().map(|name| (name, options(name))).collect()
        }
        [("job", of(&self.jobs)), ("model", of(&self.networks)), ("optim", of(&self.optimizers))]
    }
}

#[derive(Serialize, serde::Deserialize)]
struct NoOptions {}

pub(crate) fn stop_rules() -> Catalogue<Stop> {
    Catalogue::new("stopping rule")
        .with("none", NoOptions {}, |_| Stop::Never)
        .with("patience", GrowingPatience::default(), Stop::Patience)
        .with("plateau", NoImprovement::default(), Stop::Plateau)
}
