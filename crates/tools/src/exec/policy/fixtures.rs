//! Which denied files stay readable, because tests need them and they hold nothing that is the user's own secret.

use bstr::ByteSlice;
use paddock_screen::{Syntax, find_secrets};
use paddock_workspace::path;

/// A larger file is hidden unread.
pub const LARGEST_FIXTURE: usize = 1 << 20;

const KEY_EXTENSIONS: &[&str] = &[".jks", ".key", ".keystore", ".p12", ".pem", ".pfx", ".ppk"];
const PUBLIC_LABELS: &[&str] =
    &["CERTIFICATE", "CERTIFICATE REQUEST", "PARAMETERS", "PUBLIC KEY", "X509 CRL"];

pub fn is_key_file(path: &[u8]) -> bool {
    let name = path::name(path).to_ascii_lowercase();
    name.starts_with(b"id_") || KEY_EXTENSIONS.iter().any(|extension| name.ends_with_str(extension))
}

/// `committed` is the file as `HEAD` has it.
pub fn is_fixture(path: &[u8], content: &[u8], committed: Option<&[u8]>) -> bool {
    // Git may have converted the line ends on the way out.
    let is_unchanged = committed.is_some_and(|committed| committed.lines().eq(content.lines()));
    // Without its zero bytes, UTF-16 can be screened too.
    let text = content.replace(b"\0", b"");
    let is_clean = || find_secrets(&text, Syntax::Config).is_empty();
    match is_key_file(path) {
        true => is_unchanged || has_only_public_blocks(&text) && is_clean(),
        false => is_unchanged && is_clean(),
    }
}

fn has_only_public_blocks(text: &[u8]) -> bool {
    let mut labels =
        text.split_str("-----BEGIN ").skip(1).map(|block| block.split_str("-").next()).peekable();
    labels.peek().is_some()
        && labels.flatten().all(|label| PUBLIC_LABELS.iter().any(|public| label.ends_with_str(public)))
}
