//! Tells whether a text is a near copy of one of a set, by git's measure: half of the larger is shared.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use bstr::ByteSlice;

use crate::text::is_utf16;

#[derive(Default)]
pub struct Likeness {
    /// For each line's hash, the texts that have it.
    holders: HashMap<u64, Vec<u32>>,
    weights: Vec<usize>,
    largest: usize,
}

impl Likeness {
    pub fn add(&mut self, content: &[u8]) {
        let lines = weighed_lines(content);
        lines.keys().for_each(|line| self.holders.entry(*line).or_default().push(self.weights.len() as u32));
        self.weights.push(lines.values().sum());
        self.largest = self.largest.max(content.len());
    }

    pub fn resembles(&self, content: &[u8]) -> bool {
        // Twice would do, but for white space and UTF-16.
        if content.len() > 4 * self.largest {
            return false;
        }
        let (lines, mut shared) = (weighed_lines(content), HashMap::<u32, usize>::new());
        for (line, weight) in &lines {
            self.holders
                .get(line)
                .into_iter()
                .flatten()
                .for_each(|text| *shared.entry(*text).or_default() += weight);
        }
        let own: usize = lines.values().sum();
        shared.iter().any(|(text, shared)| 2 * shared >= own.max(self.weights[*text as usize]))
    }
}

/// An empty file, or `{}`, is the same in a thousand places and a secret in none.
pub fn says_something(content: &[u8]) -> bool {
    content.iter().any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
}

/// The length of each distinct line, by its hash.
fn weighed_lines(content: &[u8]) -> HashMap<u64, usize> {
    let decoded = is_utf16(content).then(|| encoding_rs::UTF_8.decode(content).0);
    let lines = decoded.as_ref().map_or(content, |text| text.as_bytes()).lines();
    let weighed = lines.map(<[u8]>::trim_ascii).filter(|line| says_something(line)).map(|line| {
        let mut hasher = DefaultHasher::new();
        line.hash(&mut hasher);
        (hasher.finish(), line.len())
    });
    weighed.collect()
}
