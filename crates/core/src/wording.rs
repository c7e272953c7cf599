//! Numbers as replies spell them.

/// `1 file`, `2 files`, `3 entries`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match (count.try_into().unwrap_or(u64::MAX), noun.strip_suffix("ry")) {
        (1, _) => format!("1 {noun}"),
        (count, Some(stem)) => format!("{count} {stem}ries"),
        (count, None) => format!("{count} {noun}s"),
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
