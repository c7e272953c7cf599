//! Counts how many of the files named on standard input have injection signals or invisible characters.
//!
//! `find FOLDER -name '*.md' | cargo run --release -p paddock-screen --example signals`

#![expect(clippy::disallowed_methods, reason = "a tool for developers, outside the product")]

use std::io::{self, Write};
use std::time::{Duration, Instant};

use paddock_screen::Signals;

fn main() -> io::Result<()> {
    let mut out = io::stdout().lock();
    let (mut files, mut bytes, mut suspect, mut invisible, mut time) = (0, 0, 0, 0, Duration::ZERO);
    for path in io::stdin().lines() {
        let path = path?;
        let text = String::from_utf8_lossy(&std::fs::read(&path)?).into_owned();
        let started = Instant::now();
        let signals = Signals::of(&text);
        time += started.elapsed();
        (files, bytes) = (files + 1, bytes + text.len());
        invisible += usize::from(signals.invisible_characters > 0);
        if signals.is_suspect() {
            suspect += 1;
            writeln!(out, "{path}{signals}")?;
        }
    }
    let (megabytes, pace) = (bytes as f64 / 1e6, time.mul_f64(2048.0 / bytes.max(1) as f64));
    writeln!(
        out,
        "{files} files, {megabytes:.1} MB: {suspect} suspect, {invisible} with invisible characters; {pace:?} for 2 KB"
    )
}
