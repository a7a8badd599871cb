//! Serves a table's model over HTTP: POST a row as a JSON object, and get its prediction.

use std::io::Read;

use gradkiln_infer::Predictor;
use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

const MAX_BODY_BYTES: u64 = 1 << 20;

fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let mut arguments = std::env::args().skip(1);
    let predictor = Predictor::open(arguments.next().ok_or("usage: serve NAME.onnx [ADDRESS]")?)?;
    let server = Server::http(arguments.next().as_deref().unwrap_or("127.0.0.1:8080"))?;
    let json: Header = "Content-Type: application/json".parse().expect("it is a header");
    println!("listening on http://{}", server.server_addr());

    let serve = || {
        for mut request in server.incoming_requests() {
            let (status, body) = answer(&predictor, &mut request);
            let response = Response::from_string(body.to_string()).with_header(json.clone());
            // A client that has left is no reason to stop.
            let _ = request.respond(response.with_status_code(status));
        }
    };
    let threads = std::thread::available_parallelism()?.get();
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(serve))));
    Ok(())
}

fn answer(predictor: &Predictor, request: &mut Request) -> (u16, Value) {
    let row = serde_json::from_reader::<_, Value>(request.as_reader().take(MAX_BODY_BYTES));
    match row.map(|row| predictor.predict_row(&row)) {
        Ok(Ok(prediction)) => (200, json!(prediction)),
        Ok(Err(error)) => {
            (if error.is_bad_input() { 422 } else { 500 }, json!({"error": error.to_string()}))
        }
        Err(error) => (400, json!({"error": format!("the body is not JSON: {error}")})),
    }
}
