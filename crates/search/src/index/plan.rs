//! What a block must hold to match a pattern, and which of a stripe's blocks may hold it.

use itertools::Itertools;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::grams::{Rows, fold_into};
use super::matrix::count_bits;
use super::segment::Segment;

/// The most spellings of a piece of a pattern that are looked up one by one.
const MOST_SPELLINGS: usize = 16;
/// Of a longer text only this much is looked up, which tells as much as all of it would.
pub const MOST_GRAMS: usize = 64;

#[derive(Debug)]
pub enum Plan {
    /// The pattern requires nothing that the index knows of.
    Everything,
    Text {
        fine_rows: Vec<usize>,
        coarse_rows: Vec<usize>,
    },
    AllOf(Vec<Plan>),
    AnyOf(Vec<Plan>),
}

/// What is known of a piece of a pattern.
enum Piece {
    /// It matches one of these, folded, and so can be joined to its neighbours.
    Exactly(Vec<Vec<u8>>),
    Requires(Plan),
}

impl Plan {
    pub fn for_literal(text: &str) -> Self {
        Self::for_folded(&folded(text))
    }

    pub fn for_regex(hir: &Hir) -> Self {
        Piece::of(hir).into_plan()
    }

    fn for_folded(text: &[u8]) -> Self {
        if text.len() < 3 {
            return Self::Everything;
        }
        let rows: Vec<_> = Rows::along(&[text, &[0; 5]].concat()).take(MOST_GRAMS).collect();
        let fives = rows.iter().take(text.len().saturating_sub(4)).map(|rows| rows.five);
        let fine_rows = fives.chain(rows.iter().map(|rows| rows.three)).collect();
        let coarse_rows = rows.iter().filter(|_| text.len() < 8).map(|rows| rows.three_coarse).collect();
        Self::Text { fine_rows, coarse_rows }
    }

    /// A bit for each of the stripe's blocks that may match.
    pub(super) fn evaluate(&self, segment: &Segment, number: usize) -> Vec<u64> {
        let stripe = &segment.tables.stripes[number];
        let mut blocks = vec![u64::MAX; stripe.fine.words()];
        if let Some(last) = blocks.last_mut() {
            *last >>= stripe.fine.columns.wrapping_neg() % 64;
        }
        // What narrowing was done before damage showed still holds.
        if self.narrow(segment, number, &mut blocks, &mut Vec::new()).is_none() {
            segment.join_pieces(number, &mut blocks);
            segment.mark_damaged();
        }
        blocks
    }

    fn narrow(
        &self,
        segment: &Segment,
        number: usize,
        blocks: &mut [u64],
        page: &mut Vec<u64>,
    ) -> Option<()> {
        let stripe = &segment.tables.stripes[number];
        match self {
            Self::Everything => {}
            Self::Text { fine_rows, coarse_rows } => {
                let (mut left, mut fruitless) = (count_bits(blocks), 0);
                for (_, row) in fine_rows.iter().map(|row| (stripe.weights[*row], *row)).sorted_unstable() {
                    // A row costs about a quarter of a block read in vain, so stop when rows stop paying.
                    if left == 0 || fruitless >= 2 + 2 * left.ilog2() {
                        break;
                    }
                    let is_set = |word: &u64| *word != 0;
                    let span = blocks.iter().position(is_set)?..blocks.iter().rposition(is_set)? + 1;
                    let bits = stripe.fine.read(&segment.file, row, span.clone(), page)?;
                    let now = intersect(&mut blocks[span], bits);
                    (left, fruitless) = (now, if now == left { fruitless + 1 } else { 0 });
                }
                for row in coarse_rows.iter().take_while(|_| left > 1) {
                    let groups = stripe.coarse.read(&segment.file, *row, 0..stripe.coarse.words(), page)?;
                    for (group, word) in blocks.iter_mut().enumerate() {
                        *word &= (groups[group / 64] >> (group % 64) & 1).wrapping_neg();
                    }
                }
                // The next text of the pattern may lie in another piece of the same line.
                segment.join_pieces(number, blocks);
            }
            Self::AllOf(plans) => {
                plans.iter().try_for_each(|plan| plan.narrow(segment, number, blocks, page))?
            }
            Self::AnyOf(plans) => {
                let mut union = vec![0; blocks.len()];
                for plan in plans {
                    let mut own = blocks.to_vec();
                    plan.narrow(segment, number, &mut own, page)?;
                    std::iter::zip(&mut union, own).for_each(|(union, own)| *union |= own);
                }
                blocks.copy_from_slice(&union);
            }
        }
        Some(())
    }

    fn any_of(plans: Vec<Self>) -> Self {
        if plans.iter().any(|plan| matches!(plan, Self::Everything)) {
            Self::Everything
        } else {
            Self::AnyOf(plans)
        }
    }

    fn all_of(mut plans: Vec<Self>) -> Self {
        plans.retain(|plan| !matches!(plan, Self::Everything));
        if plans.is_empty() { Self::Everything } else { Self::AllOf(plans) }
    }
}

impl Piece {
    const UNKNOWN: Self = Self::Requires(Plan::Everything);

    fn of(hir: &Hir) -> Self {
        match hir.kind() {
            HirKind::Empty | HirKind::Look(_) => Self::Exactly(vec![Vec::new()]),
            // Bytes that are not whole characters may be folded away in the text.
            HirKind::Literal(literal) => {
                str::from_utf8(&literal.0).map_or(Self::UNKNOWN, |text| Self::Exactly(vec![folded(text)]))
            }
            HirKind::Class(class) => Self::of_class(class),
            HirKind::Capture(capture) => Self::of(&capture.sub),
            HirKind::Repetition(repetition) => {
                match (repetition.min, repetition.max, Self::of(&repetition.sub)) {
                    (0, Some(1), Self::Exactly(spellings)) => {
                        Self::Exactly([spellings, vec![Vec::new()]].concat())
                    }
                    (0, ..) => Self::UNKNOWN,
                    (.., once) => Self::Requires(once.into_plan()),
                }
            }
            HirKind::Concat(parts) => Self::of_sequence(parts),
            HirKind::Alternation(parts) => {
                let pieces: Vec<_> = parts.iter().map(Self::of).collect();
                let spellings = pieces.iter().map(|piece| match piece {
                    Self::Exactly(spellings) => Some(spellings.clone()),
                    Self::Requires(_) => None,
                });
                match spellings.collect::<Option<Vec<_>>>() {
                    Some(spellings) => Self::Exactly(spellings.concat()),
                    None => Self::Requires(Plan::any_of(pieces.into_iter().map(Self::into_plan).collect())),
                }
            }
        }
    }

    fn of_class(class: &Class) -> Self {
        let class = match class {
            Class::Unicode(class) => Some(class.clone()),
            Class::Bytes(class) => class.to_unicode_class(),
        };
        let Some(class) = class else { return Self::UNKNOWN };
        let members: Vec<char> = class.iter().flat_map(|range| range.start()..=range.end()).take(9).collect();
        match members.len() {
            9 => Self::UNKNOWN,
            _ => Self::Exactly(
                members
                    .iter()
                    .map(|member| folded(member.encode_utf8(&mut [0; 4])))
                    .sorted()
                    .dedup()
                    .collect(),
            ),
        }
    }

    fn of_sequence(parts: &[Hir]) -> Self {
        let (mut required, mut run) = (Vec::new(), vec![Vec::new()]);
        for part in parts {
            match Self::of(part) {
                Self::Exactly(next) if next.len() == 1 => {
                    run.iter_mut().for_each(|start| start.extend(&next[0]))
                }
                Self::Exactly(next) if run.len() * next.len() <= MOST_SPELLINGS => {
                    run = run
                        .iter()
                        .cartesian_product(&next)
                        .map(|(start, end)| [&start[..], end].concat())
                        .collect();
                }
                Self::Exactly(next) => {
                    required.push(Self::Exactly(std::mem::replace(&mut run, next)).into_plan())
                }
                Self::Requires(plan) => {
                    required.extend([
                        Self::Exactly(std::mem::replace(&mut run, vec![Vec::new()])).into_plan(),
                        plan,
                    ]);
                }
            }
        }
        if required.is_empty() {
            return Self::Exactly(run);
        }
        required.push(Self::Exactly(run).into_plan());
        Self::Requires(Plan::all_of(required))
    }

    fn into_plan(self) -> Plan {
        match self {
            Self::Exactly(spellings) => {
                Plan::any_of(spellings.iter().map(|text| Plan::for_folded(text)).collect())
            }
            Self::Requires(plan) => plan,
        }
    }
}

fn folded(text: &str) -> Vec<u8> {
    let mut folded = Vec::new();
    fold_into(text.as_bytes(), &mut folded);
    folded
}

/// Returns how many bits are left.
#[multiversion::multiversion(targets("x86_64+avx2+popcnt"))]
fn intersect(blocks: &mut [u64], row: &[u64]) -> u32 {
    let keep = |(word, row): (&mut u64, &u64)| {
        *word &= row;
        word.count_ones()
    };
    std::iter::zip(blocks, row).map(keep).sum()
}
