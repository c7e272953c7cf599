//! A good call over HTTP, with its target and headers replaced, repeated and added to. The tool runs only if `Host`,
//! `Origin` and the mirrored headers are right by a plain reading, and no request ends in a server error.
#![no_main]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::LazyLock;
use std::time::Duration;

use bstr::ByteSlice;
use paddock_fuzz::service::{META, RAN, dispatcher};
use paddock_fuzz::spell;
use paddock_protocol::{HttpOptions, Listener, Ungated};
use regex::bytes::Regex;

/// Each with the value that the good call has, if it has one, and all the values that may let the tool run.
const HEADERS: &[(&str, Option<&str>, &str)] = &[
    (
        "Host",
        Some("localhost:80"),
        r"(?i)(localhost|\[localhost\]|127\.0\.0\.1|\[127\.0\.0\.1\]|\[::1\])(:\d*)?",
    ),
    (
        "Origin",
        None,
        r"(?i)https://friend\.example|http://(localhost|\[localhost\]|127\.0\.0\.1|\[127\.0\.0\.1\]|\[::1\])(:\d*)?",
    ),
    ("MCP-Protocol-Version", Some("2026-07-28"), "2026-07-28"),
    ("Mcp-Method", Some("tools/call"), "tools/call"),
    ("Mcp-Name", Some("echo"), r"echo|=\?base64\?ZWNobw==\?="),
    ("Content-Type", Some("application/json"), "(?is-u).*application/json.*"),
    ("Accept", Some("application/json, text/event-stream"), "(?s-u).*"),
    ("Mcp-Session-Id", None, "(?s-u).*"),
    ("Last-Event-ID", None, "(?s-u).*"),
    ("Access-Control-Request-Headers", None, "(?s-u).*"),
    ("X-Forwarded-Host", None, "(?s-u).*"),
];
const STARTS: &[&str] = &["POST /mcp", "POST ", "GET ", "DELETE ", "OPTIONS ", "HEAD "];
const WORDS: &[&str] = &[
    "localhost",
    "127.0.0.1",
    "[::1]",
    ":80",
    "http://",
    "https://",
    "friend.example",
    "other.example",
    "null",
    "2026-07-28",
    "2025-03-26",
    "tools/call",
    "echo",
    "=?base64?",
    "ZWNobw==",
    "?=",
    "application/json",
    "text/event-stream",
    "; charset=utf-8",
    ";q=0",
    "*/*",
    "/mcp",
    "/sse",
    "/messages",
    "?sessionId=",
    "/healthz",
];

static FIXTURE: LazyLock<(SocketAddr, Vec<Regex>)> = LazyLock::new(|| {
    let listener = Listener::bind("127.0.0.1:0").unwrap();
    let address = listener.address().unwrap();
    let options = HttpOptions { origins: vec!["https://friend.example".into()], ..HttpOptions::default() };
    std::thread::spawn(move || listener.serve(dispatcher(), Ungated(()), options));
    (address, HEADERS.iter().map(|(.., good)| Regex::new(&format!("^(?:{good})$")).unwrap()).collect())
});

/// Line breaks would let the input frame requests of its own, and that parser is hyper's.
fn on_one_line(input: &[u8]) -> Vec<u8> {
    spell(input, WORDS).replace("\r", "").replace("\n", "")
}

/// A header by its place in [`HEADERS`], whether it is repeated rather than replaced, and its value.
type Change<'a> = (u8, bool, &'a [u8]);

libfuzzer_sys::fuzz_target!(|input: (u8, &[u8], Vec<Change>)| {
    let ((address, allowed), (start, target, changes)) = (&*FIXTURE, input);
    let mut values: Vec<Vec<Vec<u8>>> =
        HEADERS.iter().map(|(_, good, _)| good.iter().map(|good| (*good).into()).collect()).collect();
    for (header, is_repeated, value) in changes {
        let values = &mut values[usize::from(header) % HEADERS.len()];
        values.retain(|_| is_repeated);
        values.push(on_one_line(value));
    }
    let body =
        format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"echo",{META}}}}}"#);
    let mut request =
        [STARTS[usize::from(start) % STARTS.len()].as_bytes(), &on_one_line(target), b" HTTP/1.1\r\n"]
            .concat();
    for ((name, ..), values) in HEADERS.iter().zip(&values) {
        values.iter().for_each(|value| request.extend([name.as_bytes(), b": ", value, b"\r\n"].concat()));
    }
    request.extend(format!("Content-Length: {}\r\n\r\n{body}", body.len()).bytes());

    let mut stream = TcpStream::connect(address).unwrap();
    // Closing with a reset leaves no port waiting, of which a run would need more than there are.
    rustix::net::sockopt::set_socket_linger(&stream, Some(Duration::ZERO)).unwrap();
    stream.write_all(&request).unwrap();
    let (mut stream, mut response) = (BufReader::new(stream), Vec::new());
    while !response.ends_with(b"\r\n\r\n") {
        assert!(
            stream.read_until(b'\n', &mut response).unwrap() > 0,
            "no response to {:?}",
            request.as_bstr()
        );
    }
    let header = |name: &str| {
        response.split_str("\r\n").find_map(|line| line.strip_prefix(name.as_bytes())).map(<[u8]>::to_vec)
    };
    let (length, welcomed) = (header("content-length: "), header("access-control-allow-origin: "));
    if let Some(length) = length.filter(|_| !request.starts_with(b"HEAD")) {
        stream.take(length.to_str_lossy().parse().unwrap()).read_to_end(&mut response).unwrap();
    }

    let exchange = format!("{:?} gets {:?}", request.as_bstr(), response.as_bstr());
    assert!(response.starts_with(b"HTTP/1.") && response[9] != b'5', "{exchange}");
    assert!(welcomed.is_none_or(|origin| allowed[1].is_match(&origin)), "{exchange}");
    if response.contains_str(RAN) {
        // Of a repeated `Content-Type` the first counts.
        values[5].truncate(1);
        for (values, allowed) in values.iter().zip(allowed) {
            assert!(values.iter().all(|value| allowed.is_match(value.trim_ascii())), "{exchange}");
        }
    } else {
        assert!(!input_is_good(&request, &values), "{exchange}");
    }
});

fn input_is_good(request: &[u8], values: &[Vec<Vec<u8>>]) -> bool {
    let mut headers = HEADERS.iter().zip(values);
    request.starts_with(b"POST /mcp HTTP/1.1\r\n")
        && headers.all(|((_, good, _), values)| values.iter().map(Vec::as_slice).eq(good.map(str::as_bytes)))
}
