//! What Paddock keeps for itself between runs. Several servers share one state folder at once.
#![expect(clippy::disallowed_methods, reason = "this crate is the gateway to the state folder")]

mod key;
mod log_file;
mod private;

pub use key::{installation_key, random_bytes};
pub use log_file::LogFile;
pub use private::{create_private_folder, private_file};
