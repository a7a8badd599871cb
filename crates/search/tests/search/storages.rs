//! Runs one test against every storage.

use std::sync::{Arc, Mutex};

use gradkiln_search::{Storage, Study, StudyBuilder, TrialState};
use tempfile::TempDir;

/// Makes a module of each function, with a test for each of the storages.
macro_rules! on_storages {
    ($storages:tt: $($test:ident),+ $(,)?) => {
        $(mod $test { on_storages!(@each $storages $test); })+
    };
    (@each [$($storage:ident),+] $test:ident) => {$(
        #[test]
        fn $storage() {
            if let Some(store) = crate::storages::Store::$storage() {
                super::$test(&store);
            }
        }
    )+};
}

/// An empty storage.
pub(crate) struct Store {
    pub address: String,
    _folder: Option<TempDir>,
}

impl Store {
    pub(crate) fn memory() -> Option<Self> {
        Some(Self { address: ":memory:".into(), _folder: None })
    }

    pub(crate) fn sqlite() -> Option<Self> {
        let folder = tempfile::tempdir().unwrap();
        let address = folder.path().join("study.db").to_str().unwrap().into();
        Some(Self { address, _folder: Some(folder) })
    }

    #[cfg(all(unix, feature = "postgres"))]
    pub(crate) fn postgres() -> Option<Self> {
        use crate::cluster::Cluster;
        static SHARED: std::sync::OnceLock<Option<Cluster>> = std::sync::OnceLock::new();
        let cluster = SHARED.get_or_init(Cluster::start).as_ref()?;
        Some(Self { address: cluster.database(), _folder: None })
    }

    #[cfg(not(all(unix, feature = "postgres")))]
    pub(crate) fn postgres() -> Option<Self> {
        use std::io::Write;
        static NOTICE: std::sync::Once = std::sync::Once::new();
        let notice = b"SKIPPED the PostgreSQL tests: the feature `postgres` is off\n";
        NOTICE.call_once(|| std::io::stderr().write_all(notice).unwrap());
        None
    }

    pub(crate) fn builder(&self) -> StudyBuilder {
        Study::builder(self.address.parse().unwrap())
    }

    pub(crate) fn open(&self) -> Study {
        self.builder().open().unwrap()
    }

    /// The study as a new process would find it, where the storage allows that.
    pub(crate) fn reopen(&self, study: Study) -> Study {
        if self.address == ":memory:" {
            return study;
        }
        drop(study);
        self.builder().load().unwrap()
    }
}

pub(crate) fn in_memory() -> StudyBuilder {
    Study::builder(Storage::memory())
}

pub(crate) fn states(study: &Study) -> Vec<TrialState> {
    study.trials().unwrap().iter().map(|trial| trial.state).collect()
}

/// Each trial's parameters, as `name=value` words.
pub(crate) fn points(study: &Study) -> Vec<String> {
    let word = |param: &gradkiln_search::Param| format!("{}={}", param.name(), param.value());
    let trials = study.trials().unwrap();
    trials.iter().map(|trial| trial.params.iter().map(word).collect::<Vec<_>>().join(" ")).collect()
}

/// Opens a study that keeps its warnings.
pub(crate) fn with_warnings(builder: StudyBuilder) -> (Study, Arc<Mutex<Vec<String>>>) {
    let warnings = Arc::new(Mutex::new(Vec::new()));
    let kept = Arc::clone(&warnings);
    let builder = builder.on_event(move |event| {
        if event.is_warning() {
            kept.lock().unwrap().push(event.to_string());
        }
    });
    (builder.open().unwrap(), warnings)
}
