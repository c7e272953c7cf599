//! Passwords that follow a user name and a colon: in URLs, and in `curl --user`.

use memchr::memchr;

use crate::Rule;
use crate::bytes::{count_leading, first, is_quote, skip, strip_any};
use crate::scan::{Alphabet, Scan};
use crate::value;

/// Package registries hand out passwords of a few thousand bytes.
const MAX_USER_INFO_BYTES: usize = 8 * 1024;

/// `at` is the `://` of a URL.
pub fn check(scan: &mut Scan, at: usize) -> Option<()> {
    let start = at + "://".len();
    let run = scan.run(start, Alphabet::Unquoted);
    let url = first(&scan.text[run], MAX_USER_INFO_BYTES);
    let user_length = count_leading(url, 256, |byte| !b":/?#[,".contains(&byte));
    let rest = url[user_length..].strip_prefix(b":")?;
    let digits = count_leading(rest, 6, |byte| byte.is_ascii_digit());
    if matches!(rest.get(digits), Some(b'/' | b'?' | b'#' | b',')) {
        return None; // A port.
    }
    // People leave `@`, `/` and `#` unescaped in passwords, so the host starts at the last `@`
    // before the path that follows the first. Stopping at the next URL keeps the work linear.
    let first_at = (0..rest.len()).find(|&i| rest[i] == b'@' || rest[i..].starts_with(b"://"))?;
    let tail = count_leading(&rest[first_at..], 256, |byte| !b"/?,;)".contains(&byte));
    let length = first_at + rest[first_at..first_at + tail].iter().rposition(|&b| b == b'@')?;
    report_password(scan, start, user_length, length, Rule::UrlPassword)
}

/// `at` is the start of a `curl` command.
pub fn check_curl(scan: &mut Scan, at: usize) -> Option<()> {
    let command = first(&scan.text[at..], 256);
    let command = &command[..memchr(b'\n', command).unwrap_or(command.len())];
    let user = memchr::memchr_iter(b'-', command)
        .find_map(|dash| strip_any(&scan.text[at + dash - 1..], &[" -u ", " --user ", " --user="]))?;
    let start = scan.offset_of(skip(user, is_quote));
    let pair = scan.run(start, Alphabet::Unquoted);
    let user_length = memchr(b':', first(&scan.text[pair.clone()], 256))?;
    report_password(scan, start, user_length, pair.len() - user_length - 1, Rule::Authorization)
}

fn report_password(
    scan: &mut Scan,
    user_start: usize,
    user_length: usize,
    length: usize,
    rule: Rule,
) -> Option<()> {
    let user = &scan.text[user_start..user_start + user_length];
    let start = user_start + user_length + 1;
    let password = &scan.text[start..start + length];
    let is_secret = password != user && !user.ends_with(b"[redacted") && value::is_login(password);
    is_secret.then_some(())?;
    scan.report(start..start + length, rule)
}
