//! `--mlflow`, against a real server that the test starts, and against ports that it holds itself.

use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use gradkiln_fetch::JsonApi;
use serde_json::{Value, json};

use crate::{Desk, QUICK};

struct Server(Child, JsonApi);

impl Server {
    /// `MLFLOW` names the program, which is otherwise sought in the path.
    fn start(desk: &Desk, port: u16) -> Option<Self> {
        let mut command = Command::new(std::env::var_os("MLFLOW").unwrap_or("mlflow".into()));
        command.args(
            format!("server --port {port} --workers 1 --backend-store-uri sqlite:///mlflow.db")
                .split(' '),
        );
        command.envs([
            ("MLFLOW_DISABLE_TELEMETRY", "true"),
            ("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false"),
        ]);
        let Ok(child) = command
            .current_dir(desk.path(""))
            .process_group(0)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
        else {
            assert!(std::env::var_os("CI").is_none(), "MLflow is not installed");
            eprintln!("skipped, as MLflow is not installed");
            return None;
        };
        let (server, started) = (
            Self(child, JsonApi::new(&format!("http://127.0.0.1:{port}"), None).unwrap()),
            Instant::now(),
        );
        while server.1.get("health", ("", "")).is_err() {
            assert!(started.elapsed() < Duration::from_secs(300), "MLflow does not start");
            std::thread::sleep(Duration::from_millis(200));
        }
        Some(server)
    }

    fn runs(&self, experiment: &str) -> Vec<Value> {
        let found = parse(
            self.1.get("api/2.0/mlflow/experiments/get-by-name", ("experiment_name", experiment)),
        );
        let request = json!({ "experiment_ids": [found["experiment"]["experiment_id"]] });
        parse(self.1.post("api/2.0/mlflow/runs/search", &request.to_string()))["runs"]
            .as_array()
            .unwrap()
            .clone()
    }

    fn history(&self, run: &Value, name: &str) -> Vec<(Value, Value)> {
        let path = format!(
            "api/2.0/mlflow/metrics/get-history?run_id={}",
            run["info"]["run_id"].as_str().unwrap()
        );
        let points = parse(self.1.get(&path, ("metric_key", name)));
        points["metrics"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| (it["step"].clone(), it["value"].clone()))
            .collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = Command::new("sh").args(["-c", &format!("kill -KILL -{}", self.0.id())]).status();
        let _ = self.0.wait();
    }
}

fn parse(answer: Result<(u16, String), String>) -> Value {
    serde_json::from_str(&answer.unwrap().1).unwrap()
}

#[test]
fn a_resumed_run_is_one_run_with_each_value_once() {
    let (desk, port) =
        (Desk::new(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
    let Some(server) = Server::start(&desk, port) else { return };
    let line = format!(
        "train {QUICK} --mlflow http://127.0.0.1:{port}/ --mlflow-experiment a&b=é --resume"
    );
    assert!(!desk.notes(&format!("{line} --out first")).contains("MLflow"));
    // So the second epoch is done again.
    std::fs::remove_file(desk.path("first/checkpoints/step-000000008.safetensors")).unwrap();
    desk.run(&format!("{} --out first", line.replace("--epochs 2", "--epochs 3")));

    let [run] = &server.runs("a&b=é")[..] else { panic!("there is not one run") };
    assert_eq!(
        (&run["info"]["run_name"], &run["info"]["status"]),
        (&json!("first"), &json!("FINISHED"))
    );
    assert!(
        run["data"]["params"]
            .as_array()
            .unwrap()
            .contains(&json!({ "key": "model.name", "value": "mlp" }))
    );
    let logged = Vec::from_iter(
        desk.logged("first").iter().map(|line| (line["step"].clone(), line["val/loss"].clone())),
    );
    assert_eq!((server.history(run, "val/loss"), logged.len()), (logged, 3));

    desk.expect(1, &format!("{line} --out diverged --optim sgd --lr 1e30"));
    let run = &server.runs("a&b=é")[0];
    assert_eq!(
        (&run["info"]["status"], server.history(run, "train/loss").len()),
        (&json!("FAILED"), 1)
    );
}

#[test]
fn a_server_that_is_silent_or_hangs_up_stops_no_run() {
    let desk = Desk::new();
    let [silent, rude] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let addresses = [&silent, &rude].map(|listener| listener.local_addr().unwrap());
    std::thread::spawn(move || rude.incoming().for_each(drop));
    for address in addresses {
        let notes = desk.notes(&format!("train {QUICK} --mlflow http://me:secret@{address}"));
        assert!(
            notes.contains(&format!("MLflow at http://{address} lacks the end"))
                && !notes.contains("secret"),
            "{notes}"
        );
    }
    desk.refuses(&format!("train {QUICK} --mlflow ./mlruns"), &["`./mlruns` is not an address"]);
}
