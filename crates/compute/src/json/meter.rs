//! Stops a validation that takes too much time, stack or memory.
//!
//! A few lines of schema can ask for 2^100 steps, and validators cannot be interrupted. This one does call back
//! for `format`, which in draft 2020-12 asserts nothing. So each subschema's `format` is replaced by ours, which
//! unwinds once the allowance is spent. A callback is a plain function, so its state is the thread's.

use std::cell::RefCell;
use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Instant;

use boon::{Compiler, Format};
use paddock_core::Result;
use serde_json::Value;

use crate::pattern::MOST_STEPS;
use crate::stopwatch::{Stopwatch, too_much_work};

const MOST_STACK_BYTES: usize = 16 << 20;
/// What the errors could take if everything that is checked failed.
const MOST_ERROR_BYTES: usize = 256 << 20;

/// The first only meters. The others also stand in for one fractional `multipleOf` each: the validator divides
/// in binary, and would deny that 19.99 is a multiple of 0.01.
pub const FORMATS: [Format; 9] = [
    Format { name: "meter", func: step::<0> },
    Format { name: "meter-1", func: step::<1> },
    Format { name: "meter-2", func: step::<2> },
    Format { name: "meter-3", func: step::<3> },
    Format { name: "meter-4", func: step::<4> },
    Format { name: "meter-5", func: step::<5> },
    Format { name: "meter-6", func: step::<6> },
    Format { name: "meter-7", func: step::<7> },
    Format { name: "meter-8", func: step::<8> },
];

/// What can happen between two steps: each count is the most in any one subschema.
#[derive(Clone, Default)]
pub struct Profile {
    pub branches: usize,
    pub key_patterns: usize,
    pub key_pattern_positions: usize,
    pub pattern_positions: usize,
    pub divisors: Vec<f64>,
}

#[derive(Clone)]
pub struct Meter {
    profile: Profile,
    deadline: Instant,
    errors_left: usize,
    stack_start: usize,
}

/// The payload of the unwinding, which is not a panic and prints nothing.
struct Spent;

thread_local! {
    static RUNNING: RefCell<Option<Meter>> = const { RefCell::new(None) };
}

pub fn install(compiler: &mut Compiler) {
    compiler.enable_format_assertions();
    FORMATS.into_iter().for_each(|format| compiler.register_format(format));
}

impl Meter {
    pub fn new(profile: Profile, instance: &Value, stopwatch: &Stopwatch) -> Result<Self> {
        let extent = Extent::of(instance);
        if profile.pattern_positions.saturating_mul(extent.longest_text) > MOST_STEPS
            || profile.key_pattern_positions.saturating_mul(extent.key_bytes) > MOST_STEPS
        {
            return Err(too_much_work("Give shorter strings, or patterns with fewer repeats."));
        }
        // An error holds its path.
        let errors_left = MOST_ERROR_BYTES / (256 + 32 * extent.depth);
        Ok(Self { profile, deadline: stopwatch.deadline, errors_left, stack_start: stack_position() })
    }

    pub fn limit_time<T>(&self, validate: impl FnOnce() -> T) -> Option<T> {
        Self { errors_left: usize::MAX, ..self.clone() }.limit_time_and_errors(validate)
    }

    pub fn limit_time_and_errors<T>(self, validate: impl FnOnce() -> T) -> Option<T> {
        RUNNING.set(Some(self));
        let outcome = catch_unwind(AssertUnwindSafe(validate));
        RUNNING.set(None);
        match outcome {
            Err(payload) if !payload.is::<Spent>() => resume_unwind(payload),
            outcome => outcome.ok(),
        }
    }
}

fn step<const SLOT: usize>(value: &Value) -> Result<(), Box<dyn Error>> {
    RUNNING.with_borrow_mut(|meter| {
        let Some(Meter { profile, deadline, errors_left, stack_start }) = meter else { return Ok(()) };
        let children = match value {
            Value::Array(items) => items.len(),
            Value::Object(members) => members.len() * (1 + profile.key_patterns),
            _ => 0,
        };
        *errors_left = errors_left.saturating_sub(1 + children + profile.branches);
        if *errors_left == 0
            || stack_start.abs_diff(stack_position()) > MOST_STACK_BYTES
            || Instant::now() >= *deadline
        {
            resume_unwind(Box::new(Spent));
        }
        match (SLOT.checked_sub(1).map(|index| profile.divisors[index]), value.as_f64()) {
            (Some(divisor), Some(number)) if !is_multiple(number, divisor) => {
                Err(format!("must be a multiple of {divisor}, but got {value}").into())
            }
            _ => Ok(()),
        }
    })
}

fn stack_position() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

/// By the numbers' shortest decimal forms, which are what was written.
fn is_multiple(number: f64, divisor: f64) -> bool {
    let decimal = |number: f64| {
        let text = format!("{:e}", number.abs());
        let (digits, exponent) = text.split_once('e')?;
        let places = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
        Some((digits.replace('.', "").parse::<u64>().ok()?, exponent.parse::<i32>().ok()? - places))
    };
    decimal(number).zip(decimal(divisor)).is_some_and(|((digits, exponent), (divisor, divisor_exponent))| {
        let remainder =
            (divisor_exponent..exponent).fold(digits % divisor, |remainder, _| remainder * 10 % divisor);
        digits == 0 || exponent >= divisor_exponent && remainder == 0
    })
}

#[derive(Default)]
struct Extent {
    depth: usize,
    longest_text: usize,
    /// Of the one object that has the most.
    key_bytes: usize,
}

impl Extent {
    fn of(value: &Value) -> Self {
        let with_child = |parent: Self, child: &Value| {
            let child = Self::of(child);
            Self {
                depth: parent.depth.max(child.depth + 1),
                longest_text: parent.longest_text.max(child.longest_text),
                key_bytes: parent.key_bytes.max(child.key_bytes),
            }
        };
        match value {
            Value::String(text) => Self { longest_text: text.len(), ..Self::default() },
            Value::Array(items) => items.iter().fold(Self::default(), with_child),
            Value::Object(members) => {
                let lengths = members.keys().map(String::len);
                let own = Self {
                    depth: 0,
                    longest_text: lengths.clone().max().unwrap_or(0),
                    key_bytes: lengths.sum(),
                };
                members.values().fold(own, with_child)
            }
            _ => Self::default(),
        }
    }
}
