//! Numbers and lists as replies spell them.

use std::fmt::Display;

/// `1 file`, `2 files`, `3 entries`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match (count.try_into().unwrap_or(u64::MAX), noun.strip_suffix("ry")) {
        (1, _) => format!("1 {noun}"),
        (count, Some(stem)) => format!("{count} {stem}ries"),
        (count, None) if noun.ends_with("ch") => format!("{count} {noun}es"),
        (count, None) => format!("{count} {noun}s"),
    }
}

/// `a, b, c and 4 more`.
pub fn first_few(items: &[impl Display], most: usize) -> String {
    let shown: Vec<_> = items.iter().take(most).map(ToString::to_string).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// `512 B`, `1.5 KiB`, `2.0 GiB`.
pub fn byte_size(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(4);
    match ["B", "KiB", "MiB", "GiB", "TiB"][power as usize] {
        "B" => format!("{bytes} B"),
        unit => format!("{:.1} {unit}", bytes as f64 / (1u64 << (10 * power)) as f64),
    }
}
