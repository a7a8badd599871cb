//! Requests to a service that speaks JSON.

use std::fmt;
use std::time::Duration;

use ureq::Agent;
use ureq::http::Uri;

use super::credentials::redact;
use super::http::agent;

/// A service's address and credentials. It prints as the address, without any password.
#[derive(Clone)]
pub struct JsonApi {
    url: String,
    authorization: Option<String>,
    agent: Agent,
}

impl JsonApi {
    /// `authorization` is the value of that header. An error says what is wrong with the address.
    pub fn new(url: &str, authorization: Option<String>) -> Result<Self, String> {
        let is_http =
            |uri: Uri| matches!(uri.scheme_str(), Some("http" | "https")) && uri.query().is_none();
        match url.parse().is_ok_and(is_http) {
            true => Ok(Self {
                url: url.trim_end_matches('/').into(),
                authorization,
                agent: agent(url, Duration::from_secs(30)),
            }),
            false => {
                Err(format!("`{}` is not an address such as http://localhost:5000", redact(url)))
            }
        }
    }

    /// The status and the text of the answer.
    pub fn get(&self, path: &str, (key, value): (&str, &str)) -> Result<(u16, String), String> {
        answer(
            self.prepare(self.agent.get(format!("{}/{path}", self.url))).query(key, value).call(),
        )
    }

    /// As [`get`](Self::get).
    pub fn post(&self, path: &str, json: &str) -> Result<(u16, String), String> {
        answer(
            self.prepare(self.agent.post(format!("{}/{path}", self.url)))
                .content_type("application/json")
                .send(json),
        )
    }

    fn prepare<B>(&self, request: ureq::RequestBuilder<B>) -> ureq::RequestBuilder<B> {
        let request = request.config().max_redirects(0).build();
        self.authorization
            .iter()
            .fold(request, |request, value| request.header("Authorization", value))
    }
}

fn answer(
    response: Result<ureq::http::Response<ureq::Body>, ureq::Error>,
) -> Result<(u16, String), String> {
    let read =
        response.and_then(|mut it| Ok((it.status().as_u16(), it.body_mut().read_to_string()?)));
    read.map_err(|error| error.to_string())
}

impl fmt::Debug for JsonApi {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&redact(&self.url))
    }
}
