//! Dot paths and JSONPath (RFC 9535) over a [`Document`](crate::document::Document).
//!
//! The JSONPath libraries work on `serde_json::Value`, which rounds numbers, and cannot be stopped, though
//! `$..*..*..*` has more matches than memory holds. Here matches are handed over one at a time.

mod compare;
mod parse;
mod select;

use std::fmt::Write;

use crate::document::{Kind, quoted};
pub use select::{Stopped, Visit};

#[derive(Debug, Eq, PartialEq, thiserror::Error)]
#[error("at character {position}, expected {expected}")]
pub struct QueryError {
    position: usize,
    expected: &'static str,
}

pub struct Query(Vec<Segment>);

impl Query {
    /// Whether it names one place, so that its result is a value rather than a list of matches.
    pub fn is_singular(&self) -> bool {
        self.0.iter().all(|segment| {
            !segment.descends && matches!(segment.selectors[..], [Selector::Name(_) | Selector::Index(_)])
        })
    }

    /// The query for the value that holds this one's.
    pub fn parent(mut self) -> Option<Self> {
        self.0.pop().map(|_| self)
    }
}

struct Segment {
    /// `..`: applies at every depth.
    descends: bool,
    selectors: Vec<Selector>,
}

enum Selector {
    /// In an array, a name made of digits is an index.
    Name(String),
    Index(i64),
    Slice {
        start: Option<i64>,
        end: Option<i64>,
        step: i64,
    },
    Wildcard,
    Filter(Test),
}

enum Test {
    Any(Vec<Test>),
    All(Vec<Test>),
    Not(Box<Test>),
    Exists(Reference),
    /// Holds if the two are in one of these orders.
    Compare(Operand, &'static [std::cmp::Ordering], Operand),
    Matches(Operand, regex::Regex),
}

/// A query inside a filter, from `$` or from `@`.
struct Reference {
    is_absolute: bool,
    segments: Vec<Segment>,
}

enum Operand {
    Literal(Kind, String),
    Value(Reference),
    Length(Reference),
    Count(Reference),
}

/// One step from a container to its child.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

/// Steps as the query that selects their end.
pub fn spell_path(steps: &[Step]) -> String {
    let is_plain =
        |key: &str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    let mut path = String::from("$");
    for step in steps {
        _ = match *step {
            Step::Key(key) if is_plain(key) => write!(path, ".{key}"),
            Step::Key(key) => write!(path, "[{}]", quoted(key)),
            Step::Index(index) => write!(path, "[{index}]"),
        };
    }
    path
}
