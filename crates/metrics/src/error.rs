use gradkiln_backend::tch::TchError;

/// The result of a call to a metric.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong in a metric.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A value was asked for, but there has been no example, or every one was ignored.
    #[error("the metric has seen no data")]
    NoData,

    /// A batch has the wrong shape, type or values.
    #[error("{0}")]
    BadInput(String),

    /// A setting is out of range, or would have no effect.
    #[error("{0}")]
    Setting(String),

    /// Two states do not belong together, or a state does not belong to its metric.
    #[error("{0}")]
    BadState(String),

    /// libtorch failed, or a saved state lacks a part.
    #[error(transparent)]
    Backend(#[from] gradkiln_backend::Error),

    /// Any of the above but [`NoData`](Self::NoData), with the metric in which it happened.
    #[error("metric `{metric}`: {cause}")]
    #[non_exhaustive]
    InMetric {
        /// The metric's name, or its key in a collection.
        metric: String,
        /// What went wrong there.
        cause: Box<Error>,
    },
}

impl Error {
    /// Adds the metric's name. `NoData` stays bare, since callers match on it.
    pub(crate) fn in_metric(self, metric: impl Into<String>) -> Self {
        match self {
            Self::NoData => self,
            cause => Self::InMetric { metric: metric.into(), cause: Box::new(cause) },
        }
    }
}

impl From<TchError> for Error {
    fn from(error: TchError) -> Self {
        Self::Backend(error.into())
    }
}
