//! The rules of each transport.

use serde_json::{Value, json};

use super::Check;
use super::requests::{in_unknown_version, without_meta};
use crate::Level::{Must, Should};
use crate::probe::{
    ABSENT, CAPABILITIES, Exchange, Finding, METHOD_HEADER, Miss, NAME_HEADER, Probe, VERSION_HEADER,
    in_base64, require, shown,
};
use crate::{LinkError, Outgoing, Reply};

const HEADER_MISMATCH: i64 = -32020;
const HTTP_PAGE: &str = "basic/transports/streamable-http";

pub const HTTP: &[Check] = &[
    Check {
        name: "http-origin",
        level: Must,
        page: HTTP_PAGE,
        rule: "A request from a foreign Origin gets HTTP 403",
        run: |probe| {
            let mut request = probe.discover_request();
            request.set_header("Origin", Some("https://paddock-conform.invalid"));
            let reply = probe.send(request)?;
            reply.require(reply.status == Some(403))
        },
    },
    Check {
        name: "http-version-header",
        level: Must,
        page: HTTP_PAGE,
        rule: "An MCP-Protocol-Version that differs from the body gets HTTP 400 and error -32020",
        // It may be left out, for the sake of clients from before it existed.
        run: |probe| refuses_header(probe, Probe::discover_request, VERSION_HEADER, &[Some("2025-11-25")]),
    },
    Check {
        name: "http-method-header",
        level: Must,
        page: HTTP_PAGE,
        rule: "A wrong or missing Mcp-Method gets HTTP 400 and error -32020",
        run: |probe| {
            refuses_header(probe, Probe::discover_request, METHOD_HEADER, &[Some("tools/list"), None])
        },
    },
    Check {
        name: "http-name-header",
        level: Must,
        page: HTTP_PAGE,
        rule: "A wrong or missing Mcp-Name gets HTTP 400 and error -32020",
        run: |probe| {
            probe.needs("tools")?;
            refuses_header(probe, absent_call, NAME_HEADER, &[Some("paddock_conform_other"), None])
        },
    },
    Check {
        name: "http-base64-name",
        level: Must,
        page: HTTP_PAGE,
        rule: "An Mcp-Name in base64 is decoded before it is compared",
        run: |probe| {
            probe.needs("tools")?;
            let mut request = absent_call(probe);
            request.set_header(NAME_HEADER, Some(&in_base64(ABSENT)));
            let reply = probe.send(request)?;
            reply.require(reply.response().is_some() && reply.error()["code"] != HEADER_MISMATCH)
        },
    },
    Check {
        name: "http-bad-request",
        level: Must,
        page: HTTP_PAGE,
        rule: "The refusal of an unknown version or of incomplete _meta is HTTP 400",
        run: |probe| {
            refusals_have_status(&[in_unknown_version(probe)?, without_meta(probe, CAPABILITIES)?], 400)
        },
    },
    Check {
        name: "http-not-found",
        level: Must,
        page: HTTP_PAGE,
        rule: "The refusal of an unknown method is HTTP 404",
        run: |probe| refusals_have_status(&[probe.ask(ABSENT, json!({}))?], 404),
    },
    Check {
        name: "http-content-type",
        level: Must,
        page: HTTP_PAGE,
        rule: "A result comes as application/json or text/event-stream",
        run: |probe| {
            let replies = probe.record.iter().map(|exchange| &exchange.reply);
            replies.filter(|reply| reply.result().is_some()).try_for_each(|Reply { media_type, .. }| {
                let is_allowed = matches!(media_type.as_str(), "application/json" | "text/event-stream");
                require(is_allowed, || format!("got {media_type:?}"))
            })
        },
    },
];

pub const STDIO: &[Check] = &[
    Check {
        name: "stdio-exit",
        level: Should,
        page: "basic/transports/stdio",
        rule: "The server ends when its input does",
        run: |probe| {
            let reply = probe.link.close().map_err(|error| match error {
                LinkError::TimedOut => Miss::Broken("its output stayed open".to_owned()),
                other => other.into(),
            })?;
            probe.record.push(Exchange { sent: Value::Null, reply });
            Ok(())
        },
    },
    Check {
        name: "stdio-output",
        level: Must,
        page: "basic/transports/stdio",
        rule: "Standard output holds only messages, one on a line",
        run: |probe| match probe.record.iter().find_map(|exchange| exchange.reply.noise.first()) {
            Some(line) => Err(Miss::Broken(format!("got the line {}", shown(&json!(line))))),
            None => Ok(()),
        },
    },
];

fn absent_call(probe: &mut Probe) -> Outgoing {
    probe.request("tools/call", json!({"name": ABSENT, "arguments": {}}))
}

fn refuses_header<'a>(
    probe: &mut Probe<'a>,
    make_request: fn(&mut Probe<'a>) -> Outgoing,
    header: &'static str,
    values: &[Option<&str>],
) -> Finding {
    values.iter().try_for_each(|value| {
        let mut request = make_request(probe);
        request.set_header(header, *value);
        let reply = probe.send(request)?;
        require(reply.status == Some(400) && reply.error()["code"] == HEADER_MISMATCH, || {
            format!(
                "a {} header got {}",
                if value.is_some() { "wrong" } else { "missing" },
                reply.described()
            )
        })
    })
}

/// A request that was wrongly served is another check's finding.
fn refusals_have_status(replies: &[Reply], status: u16) -> Finding {
    let refusals: Vec<_> = replies.iter().filter(|reply| reply.result().is_none()).collect();
    if refusals.is_empty() {
        return Err(Miss::Skipped("the server did not refuse".to_owned()));
    }
    refusals.iter().try_for_each(|reply| reply.require(reply.status == Some(status)))
}
