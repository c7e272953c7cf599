//! TOML's tables while they can still gain members, which a later header or dotted key may add to any of them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::BuildHasher;
use std::ops::Range;

use paddock_screen::markers;

use super::{Builder, DocumentError, Kind, MOST_VALUES, Node};

pub struct Key<'a> {
    pub text: Cow<'a, str>,
    pub span: Range<usize>,
}

/// What names a table.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// `a` in `[a.b]`
    Implied,
    /// `[a]`
    Header,
    /// `a` in `a.b = 1`
    Dotted,
    /// `[[a]]`. Its members are its items.
    Array,
}

#[derive(Clone, Copy)]
enum Held {
    Value { node: Node, has_escapes: bool },
    Table { origin: Origin, last_member: u32 },
}

/// A table's members are a chain from its last to its first. A `Vec` for each would take far more.
struct Member {
    key: Node,
    /// Where the key is written.
    at: u32,
    held: Held,
    previous: u32,
}

/// A table is known by its place in `members`.
pub struct Tables {
    members: Vec<Member>,
    /// By parent and a keyed hash of the name, since a name that is a secret is not kept.
    named: HashMap<(u32, u64), u32>,
}

impl Tables {
    /// Also ends a chain, being no table's member.
    pub const ROOT: u32 = 0;

    pub fn new() -> Self {
        let root = Member { key: Node::NULL, at: 0, held: empty(Origin::Header), previous: Self::ROOT };
        Self { members: vec![root], named: HashMap::new() }
    }

    /// The table that `key` names in `parent`, made if need be. For an array of tables, its last or a new item.
    pub fn enter(
        &mut self,
        builder: &mut Builder,
        parent: u32,
        key: &Key,
        wanted: Origin,
    ) -> Result<u32, DocumentError> {
        let name = (parent, self.named.hasher().hash_one(&key.text));
        let table = match self.named.get(&name) {
            Some(&table) => table,
            None => {
                let origin = if wanted == Origin::Array { wanted } else { Origin::Implied };
                let table = self.add(builder, parent, key, empty(origin))?;
                self.named.insert(name, table);
                table
            }
        };
        let Held::Table { origin, last_member } = &mut self.members[table as usize].held else {
            unreachable!("only tables are named");
        };
        match (*origin, wanted) {
            (Origin::Array, Origin::Array) => {
                let item = Key { text: "".into(), span: 0..0 };
                return self.add(builder, table, &item, empty(Origin::Header));
            }
            (Origin::Array, Origin::Implied) => return Ok(*last_member),
            (Origin::Implied, Origin::Header | Origin::Dotted) => *origin = wanted,
            (_, Origin::Implied) | (Origin::Dotted, Origin::Dotted) => {}
            _ => return Err(builder.source.error(key.span.start, "duplicate key")),
        }
        Ok(table)
    }

    /// Moves the builder's last value into `table`.
    pub fn take_value(
        &mut self,
        builder: &mut Builder,
        table: u32,
        key: &Key,
        has_escapes: bool,
    ) -> Result<(), DocumentError> {
        let held = Held::Value { node: builder.take_last(), has_escapes };
        self.add(builder, table, key, held).map(drop)
    }

    fn add(
        &mut self,
        builder: &mut Builder,
        table: u32,
        key: &Key,
        held: Held,
    ) -> Result<u32, DocumentError> {
        // A member is a key and a value, and a table's name takes as much again.
        if 2 * (self.members.len() + 2 * self.named.len()) > MOST_VALUES {
            return Err(DocumentError::TooManyValues);
        }
        builder.scalar(Kind::String, &key.text, key.span.clone())?;
        let (place, mut previous) = (self.members.len() as u32, Self::ROOT);
        if let Held::Table { last_member, .. } = &mut self.members[table as usize].held {
            previous = std::mem::replace(last_member, place);
        }
        self.members.push(Member { key: builder.take_last(), at: key.span.start as u32, held, previous });
        Ok(place)
    }

    /// Hands the builder the root table.
    pub fn build(mut self, builder: &mut Builder) -> Result<(), DocumentError> {
        self.named = HashMap::new();
        self.build_value(builder, self.members[Self::ROOT as usize].held)
    }

    fn build_value(&self, builder: &mut Builder, held: Held) -> Result<(), DocumentError> {
        let (origin, last_member) = match held {
            Held::Table { origin, last_member } => (origin, last_member),
            Held::Value { node, has_escapes } => {
                return builder.push(node).map(|_| _ = has_escapes.then(|| builder.screen_last()));
            }
        };
        let member = |place: u32| (place != Self::ROOT).then(|| &self.members[place as usize]);
        let mut members: Vec<_> =
            std::iter::successors(member(last_member), |later| member(later.previous)).collect();
        let is_object = origin != Origin::Array;
        builder.open(if is_object { Kind::Object } else { Kind::Array })?;
        for member in members.iter().rev() {
            if is_object {
                builder.push(member.key)?;
            }
            self.build_value(builder, member.held)?;
        }
        if is_object {
            let name = |member: &Member| builder.text(member.key);
            members.sort_unstable_by_key(|member| (name(member), member.at));
            let is_repeat =
                |pair: &&[&Member]| name(pair[0]) == name(pair[1]) && markers(name(pair[0])).next().is_none();
            if let Some(pair) = members.windows(2).find(is_repeat) {
                return Err(builder.source.error(pair[1].at as usize, "duplicate key"));
            }
        }
        builder.close().map(drop)
    }
}

fn empty(origin: Origin) -> Held {
    Held::Table { origin, last_member: Tables::ROOT }
}
