use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::{Shared, State};
use crate::error::{check_name, require};
use crate::pruners::{Median, Pruner};
use crate::samplers::{Sampler, Tpe};
use crate::storage::{Database, Held, Ledger, Patience, Wanted};
use crate::untried::Untried;
use crate::{Direction, Error, Event, Result, Storage, Study};

pub(crate) struct Settings {
    pub storage: Storage,
    pub name: String,
    pub seed: u64,
    pub heartbeat: Duration,
    pub grace: Duration,
    pub max_retries: usize,
    pub max_failures: usize,
    pub patience: Patience,
}

/// The settings of a [`Study`]. Only its name and direction are stored: the rest are this worker's.
#[must_use]
pub struct StudyBuilder {
    settings: Settings,
    direction: Option<Direction>,
    sampler: Box<dyn Sampler>,
    pruner: Box<dyn Pruner>,
    allow_repeats: bool,
}

impl fmt::Debug for StudyBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings { name, storage, .. } = &self.settings;
        f.debug_struct("StudyBuilder")
            .field("name", name)
            .field("storage", storage)
            .finish_non_exhaustive()
    }
}

impl StudyBuilder {
    pub(super) fn new(storage: Storage) -> Self {
        Self {
            settings: Settings {
                storage,
                name: "study".into(),
                seed: 0,
                heartbeat: Duration::from_secs(5),
                grace: Duration::from_secs(30),
                max_retries: 3,
                max_failures: 10,
                patience: Patience { limit: Duration::from_secs(600), ..Patience::default() },
            },
            direction: None,
            sampler: Box::new(Tpe::default()),
            pruner: Box::new(Median::default()),
            allow_repeats: false,
        }
    }

    /// Tells this study from others in the same storage. The default is `study`.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.settings.name = name.into();
        self
    }

    /// By default a new study minimises, and a stored one keeps its direction.
    pub fn direction(mut self, direction: Direction) -> Self {
        self.direction = Some(direction);
        self
    }

    /// What picks the parameters. The default is [`Tpe`].
    pub fn sampler(mut self, sampler: impl Into<Box<dyn Sampler>>) -> Self {
        self.sampler = sampler.into();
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

    /// How often this worker says that it is alive (5 s), and after how long a silence it takes
    /// another's trial for lost (30 s).
    pub fn heartbeat(mut self, interval: Duration, grace: Duration) -> Self {
        (self.settings.heartbeat, self.settings.grace) = (interval, grace);
        self
    }

    /// How often a lost trial is tried again (3). There is a limit, as it may be what kills its workers.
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
        self.settings.patience.limit = limit;
        self
    }

    /// Once `flag` is set, as by a signal handler, [`Study::optimize`] starts no trial and stops waiting.
    pub fn interrupt(mut self, flag: Arc<AtomicBool>) -> Self {
        self.settings.patience.interrupt = flag;
        self
    }

    /// Calls `listener` with progress and warnings. It must not call the study.
    pub fn on_event(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.settings.patience.listener = Some(Arc::new(listener));
        self
    }

    /// Opens the study, and first makes it if it does not exist.
    pub fn open(self) -> Result<Study> {
        self.build(true)
    }

    /// Opens a study that must exist.
    pub fn load(self) -> Result<Study> {
        self.build(false)
    }

    fn build(self, may_create: bool) -> Result<Study> {
        self.check()?;
        let Self { settings, direction, sampler, pruner, allow_repeats } = self;
        let (mut ledger, direction) = if settings.storage.is_shared() {
            let database =
                Database::new(settings.storage.clone(), settings.patience.clone(), may_create);
            Ledger::open(database, &Wanted { name: &settings.name, direction, may_create })?
        } else if may_create {
            (Ledger::in_memory(), direction.unwrap_or_default())
        } else {
            return Err(Error::Address("`:memory:` holds no study to load".into()));
        };

        let trials = ledger.read()?;
        let has_worked = trials.iter().any(|trial| trial.state.counts());
        let failures_from = if has_worked { 0 } else { trials.len() };
        let resolution = sampler.resolution();
        let untried = (resolution.is_some() || !allow_repeats)
            .then_some(Untried { resolution, failures_from });

        let state = Mutex::new(State { ledger, sampler, heartbeat: None });
        let held = Held::default();
        Ok(Study(Arc::new(Shared { settings, direction, pruner, untried, held, state })))
    }

    fn check(&self) -> Result<()> {
        let Settings { name, heartbeat, grace, max_failures, .. } = &self.settings;
        check_name("name", name)?;
        let timing = format!("{heartbeat:?} with a grace of {grace:?}");
        let is_timely = !heartbeat.is_zero() && heartbeat < grace;
        require(is_timely, "heartbeat", timing, "above 0 and shorter than its grace")?;
        require(*max_failures > 0, "max_failures", max_failures, "at least 1")?;
        let points = self.sampler.resolution().unwrap_or(2);
        require((2..=10_000).contains(&points), "points", points, "from 2 to 10000")?;
        self.sampler.check()?;
        self.pruner.check()
    }
}
