//! How a connection ends, and how it bears a client that does not read.

use std::io::{self, ErrorKind, Read, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use paddock_protocol::Options;

use crate::client::*;

#[test]
fn the_end_of_input_lets_calls_finish_then_drops_the_service() {
    let mut client = Client::new();
    let holds = client.server.holds.clone();
    client.send([call(1, "hold"), call(2, "hold")]);
    client.send_bytes(echo(3, "no line end").to_string().as_bytes());
    client.end_input();
    assert_eq!(text(&client.receive()), "no line end");
    holds.release();
    assert_eq!(sorted_ids(&client.finish()), [1, 2]);
    assert_eq!(Arc::strong_count(&holds), 1);
}

#[test]
fn a_closed_output_cancels_calls_and_ends_the_server_though_input_is_open() {
    let (input, mut requests) = io::pipe().unwrap();
    let (replies, output) = io::pipe().unwrap();
    let server = Server::start(Options::default(), input, output);
    let holds = server.holds.clone();
    writeln!(requests, "{}", call(1, "hold")).unwrap();
    holds.wait_for_started(1);
    drop(replies);
    writeln!(requests, "{}", echo(2, "unheard")).unwrap();
    server.outcome().unwrap();
    assert_eq!(holds.cancelled.load(SeqCst), 1);
}

#[test]
fn any_other_failure_of_a_stream_is_reported() {
    let request = io::Cursor::new(echo(1, "too long for the output").to_string());
    let server = Server::start(Options::default(), request, io::Cursor::new([0; 8]));
    assert_eq!(server.outcome().unwrap_err().kind(), ErrorKind::WriteZero);

    struct Faulty;
    impl Read for Faulty {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(ErrorKind::InvalidData.into())
        }
    }
    let server = Server::start(Options::default(), Faulty, io::sink());
    assert_eq!(server.outcome().unwrap_err().kind(), ErrorKind::InvalidData);
}

#[test]
fn a_client_may_send_far_more_than_the_socket_holds_before_it_reads() {
    let mut client = Client::new();
    let padding = "x".repeat(1000);
    client.send((0..3000).map(|id| echo(id, &padding)));
    let replies = client.finish();
    assert_eq!(sorted_ids(&replies), Vec::from_iter(0..3000));
    assert!(replies.iter().all(|reply| text(reply) == padding));
}
