//! The protocol as a client meets it: a small service, served over real sockets and pipes.

mod batches;
mod client;
mod concurrency;
mod faults;
mod framing;
mod http;
mod logging;
mod offers;
mod revisions;
mod service;
mod streams;
