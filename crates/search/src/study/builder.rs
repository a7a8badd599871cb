use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::{Sampling, Shared, State, Study};
use crate::duplicates::DuplicateFilter;
use crate::error::{check_name, require};
use crate::pruners::{Median, Pruner};
use crate::samplers::{self, Sampler};
use crate::storage::{ActiveTrials, Database, Definition, RetryPolicy, TrialCache};
use crate::{Direction, Error, Event, Result, Storage};

type Listener = Arc<dyn Fn(&Event) + Send + Sync>;

#[derive(derive_more::Debug)]
#[debug("{{ name: {name:?}, storage: {storage:?}, .. }}")]
pub(super) struct Settings {
    pub storage: Storage,
    pub name: String,
    pub seed: u64,
    pub heartbeat: Duration,
    pub grace: Duration,
    pub max_retries: usize,
    pub max_failures: usize,
    pub retry: RetryPolicy,
    pub listener: Option<Listener>,
}

/// The settings of a [`Study`]. Its name, its objectives and the name of its first sampler are stored: the rest are this worker's.
#[derive(derive_more::Debug)]
#[debug("StudyBuilder {settings:?}")]
#[must_use]
pub struct StudyBuilder {
    settings: Settings,
    directions: Option<Vec<Direction>>,
    objective_names: Vec<String>,
    sampler: Option<Box<dyn Sampler>>,
    pruner: Box<dyn Pruner>,
    allow_repeats: bool,
}

impl Study {
    /// A builder for a study that is stored in `storage`.
    pub fn builder(storage: Storage) -> StudyBuilder {
        StudyBuilder {
            settings: Settings {
                storage,
                name: "study".into(),
                seed: 0,
                heartbeat: Duration::from_secs(5),
                grace: Duration::from_secs(30),
                max_retries: 3,
                max_failures: 10,
                retry: RetryPolicy { limit: Duration::from_secs(600), ..RetryPolicy::default() },
                listener: None,
            },
            directions: None,
            objective_names: Vec::new(),
            sampler: None,
            pruner: Box::new(Median::default()),
            allow_repeats: false,
        }
    }
}

impl StudyBuilder {
    /// Its name in the storage, which can hold several studies. The default is `study`.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.settings.name = name.into();
        self
    }

    /// By default a new study minimizes, and a stored one keeps its direction.
    pub fn direction(self, direction: Direction) -> Self {
        self.directions([direction])
    }

    /// One for each of several objectives, for [`Study::optimize_multi`]. No such trial is pruned by its reports.
    pub fn directions(mut self, directions: impl Into<Vec<Direction>>) -> Self {
        self.directions = Some(directions.into());
        self
    }

    /// What a new study calls its objectives, as Optuna's dashboard shows them.
    pub fn objective_names(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.objective_names = names.into_iter().map(Into::into).collect();
        self
    }

    /// What picks the parameters. By default a new study has [`Auto`](samplers::Auto), and a stored one the
    /// sampler that it began with, with default settings.
    pub fn sampler(mut self, sampler: impl Into<Box<dyn Sampler>>) -> Self {
        self.sampler = Some(sampler.into());
        self
    }

    /// What ends unpromising trials. The default is [`Median`].
    pub fn pruner(mut self, pruner: impl Into<Box<dyn Pruner>>) -> Self {
        self.pruner = pruner.into();
        self
    }

    /// The default is 0. Workers should share it: each trial has random numbers of its own.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// Lets a point be tried more than once, as suits a noisy objective. A grid never does.
    pub fn allow_repeats(mut self, allow: bool) -> Self {
        self.allow_repeats = allow;
        self
    }

    /// The interval of this worker's heartbeats (5 s), and the grace period after which it marks
    /// another's trial without one as lost (30 s).
    pub fn heartbeat(mut self, interval: Duration, grace: Duration) -> Self {
        (self.settings.heartbeat, self.settings.grace) = (interval, grace);
        self
    }

    /// How often a lost trial is retried (3). There is a limit, as it may be what kills its workers.
    pub fn max_retries(mut self, retries: usize) -> Self {
        self.settings.max_retries = retries;
        self
    }

    /// How many failures in a row end [`Study::optimize`] with an error (10). Once any trial is
    /// complete or pruned, it takes ten times as many.
    pub fn max_failures(mut self, failures: usize) -> Self {
        self.settings.max_failures = failures;
        self
    }

    /// How long a busy or restarting database is waited for (10 minutes).
    pub fn storage_timeout(mut self, limit: Duration) -> Self {
        self.settings.retry.limit = limit;
        self
    }

    /// Once `flag` is set, as by a signal handler, [`Study::optimize`] starts no trial and stops waiting.
    pub fn interrupt(mut self, flag: Arc<AtomicBool>) -> Self {
        self.settings.retry.interrupt = flag;
        self
    }

    /// Calls `listener` with progress and warnings. It must not call the study.
    pub fn on_event(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        let listener = self.settings.listener.insert(Arc::new(listener)).clone();
        self.settings.retry.on_wait = Some(Arc::new(move |storage, reason| {
            listener(&Event::WaitingForStorage { storage, reason });
        }));
        self
    }

    /// Opens the study, and creates it if it does not exist.
    pub fn open(self) -> Result<Study> {
        self.build(true)
    }

    /// Opens a study that must exist.
    pub fn load(self) -> Result<Study> {
        self.build(false)
    }

    fn build(self, may_create: bool) -> Result<Study> {
        self.check()?;
        let Self { settings, directions, objective_names, sampler, pruner, allow_repeats } = self;
        let new = Definition {
            directions: directions.clone().unwrap_or(vec![Direction::default()]),
            objective_names,
            sampler: sampler
                .as_ref()
                .map_or(Some(samplers::NAMES[0]), |sampler| sampler.name())
                .map(String::from),
        };
        let (mut cache, definition) = if settings.storage.is_shared() {
            let database =
                Database::new(settings.storage.clone(), settings.retry.clone(), may_create);
            TrialCache::open(database, &settings.name, &new)?
        } else if may_create {
            (TrialCache::default(), new)
        } else {
            return Err(Error::Address("`:memory:` holds no study to load".into()));
        };
        if let Some(wanted) = directions.filter(|wanted| *wanted != definition.directions) {
            let verbs = |all: &[Direction], end: &str| {
                Vec::from_iter(all.iter().map(|it| format!("{it:?}{end}").to_lowercase()))
                    .join(" and ")
            };
            let reason = format!(
                "{}, and cannot be opened to {}",
                verbs(&definition.directions, "s"),
                verbs(&wanted, "")
            );
            return Err(Error::Study {
                name: settings.name,
                storage: settings.storage.to_string(),
                reason,
            });
        }
        // A study that names none is Optuna's or an early one of ours, whose default was TPE.
        let sampler = sampler.map_or_else(
            || samplers::by_name(definition.sampler.as_deref().unwrap_or("tpe")),
            Ok,
        )?;

        let trials = cache.sync()?;
        let any_succeeded = trials.iter().any(|trial| trial.state.counts());
        let failures_from = if any_succeeded { 0 } else { trials.len() };
        let resolution = sampler.resolution();
        let duplicates = (resolution.is_some() || !allow_repeats)
            .then_some(DuplicateFilter { resolution, failures_from });

        let state = Mutex::new(State { cache, heartbeat: None });
        let sampling = Mutex::new(Sampling { sampler, trials: Vec::new(), unfinished: Vec::new() });
        let active = ActiveTrials::default();
        Ok(Study(Arc::new(Shared {
            settings,
            definition,
            pruner,
            duplicates,
            active,
            state,
            sampling,
        })))
    }

    fn check(&self) -> Result<()> {
        let Settings { name, heartbeat, grace, max_failures, .. } = &self.settings;
        check_name("name", name)?;
        let timing = format!("{heartbeat:?} with a grace of {grace:?}");
        let is_valid = !heartbeat.is_zero() && heartbeat < grace;
        require(is_valid, "heartbeat", timing, "above 0 and shorter than its grace")?;
        require(*max_failures > 0, "max_failures", max_failures, "at least 1")?;
        let (objectives, names) =
            (self.directions.as_ref().map_or(1, Vec::len), self.objective_names.len());
        require(objectives > 0, "directions", "none", "at least one")?;
        require(
            names == 0 || names == objectives,
            "objective_names",
            names,
            &format!("as many as the {objectives} directions"),
        )?;
        let points = self.sampler.as_ref().and_then(|sampler| sampler.resolution()).unwrap_or(2);
        require((2..=10_000).contains(&points), "points", points, "from 2 to 10000")?;
        self.sampler.iter().try_for_each(|sampler| sampler.check())?;
        self.pruner.check()
    }
}
