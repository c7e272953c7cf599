//! `/metrics`, in Prometheus's text format. Every label's value is a tool's name or a number, so none needs escapes.

use std::fmt::{Display, Write};

use http::Response;
use http::header::{CONTENT_TYPE, HeaderValue};
use paddock_protocol::Traffic;

pub fn page(traffic: &Traffic) -> Response<Vec<u8>> {
    let responses = traffic.responses().map(|(status, count)| (format!("{{status=\"{status}\"}}"), count));
    let one = |value: usize| [(String::new(), value)];

    let mut page = Page::default();
    page.add("http_responses_total", "counter", "HTTP responses.", responses);
    page.add("http_connections", "gauge", "Open connections.", one(traffic.open_connections()));
    page.add("http_calls", "gauge", "Calls that are running or waiting to.", one(traffic.calls_under_way()));
    page.add(
        "http_sessions",
        "gauge",
        "Open sessions and subscription streams.",
        one(traffic.open_sessions()),
    );

    let mut response = Response::new(page.0.into_bytes());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; version=0.0.4"));
    response
}

#[derive(Default)]
struct Page(String);

impl Page {
    fn add(
        &mut self,
        name: &str,
        kind: &str,
        help: &str,
        samples: impl IntoIterator<Item = (String, impl Display)>,
    ) {
        _ = writeln!(self.0, "# HELP paddock_{name} {help}\n# TYPE paddock_{name} {kind}");
        for (labels, value) in samples {
            _ = writeln!(self.0, "paddock_{name}{labels} {value}");
        }
    }
}
