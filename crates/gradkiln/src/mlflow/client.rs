//! MLflow's REST API.

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, Engine};
use gradkiln_fetch::JsonApi;
use serde_json::{Value, json};

use crate::Error;

/// The most metrics of one request.
pub(super) const MAX_POINTS: usize = 1000;
const MAX_PARAMS: usize = 100;
const KEY_TAG: &str = "gradkiln.fit";

#[derive(Clone)]
pub(super) struct Point {
    name: String,
    value: f64,
    step: u64,
    time: u64,
}

impl Point {
    pub(super) fn now(name: &str, value: f64, step: u64) -> Self {
        Self { name: allowed(name), value, step, time: milliseconds() }
    }

    fn json(&self) -> Value {
        let value = match self.value {
            f64::INFINITY => json!("Infinity"),
            f64::NEG_INFINITY => json!("-Infinity"),
            value if value.is_nan() => json!("NaN"),
            value => json!(value),
        };
        json!({ "key": self.name, "value": value, "step": self.step, "timestamp": self.time })
    }
}

/// One bad name would have the server refuse a whole request. It takes names for paths.
fn allowed(name: &str) -> String {
    let part = |part: &str| match part {
        "" | "." | ".." => "_".into(),
        _ => part.replace(|c: char| !c.is_alphanumeric() && !"_-. ".contains(c), "_"),
    };
    Vec::from_iter(name.split('/').map(part)).join("/").chars().take(250).collect()
}

fn milliseconds() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}

pub(super) struct Failure {
    /// `None` if there was no answer.
    pub(super) status: Option<u16>,
    pub(super) reason: String,
}

#[derive(Clone, Debug)]
pub(super) struct Client {
    pub(super) api: JsonApi,
    pub(super) key: String,
    pub(super) experiment: String,
    pub(super) run_name: String,
    pub(super) params: Vec<(String, String)>,
}

pub(super) struct RemoteRun {
    id: Value,
    /// The last step of each metric that an earlier launch has sent.
    sent: BTreeMap<String, u64>,
}

impl Client {
    pub(super) fn new(url: &str, key: String) -> crate::Result<Self> {
        let variable = |name| {
            std::env::var(format!("MLFLOW_TRACKING_{name}")).ok().filter(|it| !it.is_empty())
        };
        let login = variable("USERNAME").zip(variable("PASSWORD"));
        let basic = login.map(|(user, password)| {
            format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
        });
        let api =
            JsonApi::new(url, basic.or(variable("TOKEN").map(|token| format!("Bearer {token}"))));
        let api = api.map_err(|reason| Error::BadInput(format!("for MLflow, {reason}")))?;
        Ok(Self {
            api,
            key,
            experiment: "gradkiln".into(),
            run_name: String::new(),
            params: Vec::new(),
        })
    }

    pub(super) fn experiment_id(&self) -> Result<Value, Failure> {
        let found = self
            .api
            .get("api/2.0/mlflow/experiments/get-by-name", ("experiment_name", &self.experiment));
        Ok(match parse(found) {
            Err(Failure { status: Some(404), .. }) => self
                .post("experiments/create", json!({ "name": self.experiment }))?["experiment_id"]
                .take(),
            found => found?["experiment"]["experiment_id"].take(),
        })
    }

    /// Finds the run, or makes it.
    pub(super) fn open_run(&self, experiment: &Value) -> Result<RemoteRun, Failure> {
        let filter = format!("tags.`{KEY_TAG}` = '{}'", self.key);
        let mut run = self
            .post("runs/search", json!({ "experiment_ids": [experiment], "filter": filter }))?
            .pointer("/runs/0")
            .cloned()
            .unwrap_or_default();
        if run.is_null() {
            let tags = [json!({ "key": KEY_TAG, "value": self.key })];
            let request = json!({ "experiment_id": experiment, "run_name": self.run_name, "start_time": milliseconds(), "tags": tags });
            run = self.post("runs/create", request)?["run"].take();
        }
        let id = &run["info"]["run_id"];
        self.post("runs/update", json!({ "run_id": id, "status": "RUNNING" }))?;
        for params in self.params.chunks(MAX_PARAMS).filter(|_| run["data"]["params"].is_null()) {
            let params = params.iter().map(|(key, value)| json!({ "key": allowed(key), "value": String::from_iter(value.chars().take(6000)) }));
            self.post(
                "runs/log-batch",
                json!({ "run_id": id, "params": Value::from_iter(params) }),
            )?;
        }
        let latest = run["data"]["metrics"].as_array().into_iter().flatten();
        let sent = latest
            .filter_map(|it| Some((it["key"].as_str()?.into(), it["step"].as_u64()?)))
            .collect();
        Ok(RemoteRun { id: id.clone(), sent })
    }

    /// A resumed fit repeats the steps since its checkpoint, and the server would keep both.
    pub(super) fn log(&self, run: &RemoteRun, points: &[Point]) -> Result<(), Failure> {
        let new = points
            .iter()
            .filter(|point| run.sent.get(&point.name).is_none_or(|&step| point.step > step));
        self.post(
            "runs/log-batch",
            json!({ "run_id": run.id, "metrics": Value::from_iter(new.map(Point::json)) }),
        )
        .map(drop)
    }

    pub(super) fn end(&self, run: &RemoteRun, status: &str) -> Result<(), Failure> {
        self.post(
            "runs/update",
            json!({ "run_id": run.id, "status": status, "end_time": milliseconds() }),
        )
        .map(drop)
    }

    fn post(&self, path: &str, request: Value) -> Result<Value, Failure> {
        parse(self.api.post(&format!("api/2.0/mlflow/{path}"), &request.to_string()))
    }
}

fn parse(answer: Result<(u16, String), String>) -> Result<Value, Failure> {
    let (status, text) = answer.map_err(|reason| Failure { status: None, reason })?;
    match serde_json::from_str::<Value>(&text) {
        Ok(answer) if status == 200 && answer.is_object() => Ok(answer),
        answer => {
            let message =
                answer.ok().and_then(|it| it.get("message").map(|message| format!(", {message}")));
            Err(Failure {
                status: Some(status),
                reason: format!("it answered {status}{}", message.unwrap_or_default()),
            })
        }
    }
}
