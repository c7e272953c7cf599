//! Logs are JSON lines on standard error.

use paddock_screen::{Syntax, redact};

use crate::settings::LogLevel;

pub fn start(level: LogLevel) {
    let level = match level {
        LogLevel::Off => None,
        LogLevel::Error => Some(tracing::Level::ERROR),
        LogLevel::Warn => Some(tracing::Level::WARN),
        LogLevel::Info => Some(tracing::Level::INFO),
        LogLevel::Debug => Some(tracing::Level::DEBUG),
        LogLevel::Trace => Some(tracing::Level::TRACE),
    };
    let format = tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_max_level(level)
        .with_writer(std::io::stderr);
    let _ = format.log_internal_errors(false).try_init();
    std::panic::set_hook(Box::new(|panic| {
        // A panic's message may quote the text that was being handled.
        let details = redact(panic.payload_as_str().unwrap_or_default(), Syntax::Text);
        let place = panic.location().map(|place| {
            format!("{}:{}", place.file().rsplit("/src/").next().unwrap_or_default(), place.line())
        });
        tracing::error!(place, details = &*details, "panic");
    }));
}
