//! The logic behind the utility tools, and HTML as Markdown. Each function here ends soon on its worst input, by
//! a limit on what it takes or by a [`Stopwatch`]. Several recurse, and expect a worker's large stack.

pub mod html;
pub mod json;
pub mod machine;
pub mod math;
pub mod password;
pub mod pattern;
pub mod primes;
mod stopwatch;
pub mod text;
pub mod units;

pub use stopwatch::Stopwatch;
pub use uuid::Uuid;
