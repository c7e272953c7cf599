use paddock_compute::pattern::{Match, Pattern};
use paddock_core::{Code, Result};

use crate::timed;

fn matches(pattern: &str, flags: &str, text: &str) -> Result<Vec<Match>> {
    timed(|stopwatch| {
        let mut all = Vec::new();
        Pattern::new(pattern, flags)?.find(text, stopwatch, |found| {
            all.push(found);
            all.len() < 10
        })?;
        Ok(all)
    })
}

#[test]
fn matches_have_character_offsets_and_groups() {
    let found = matches(r"\b(?<word>é+)(x)?(\d)$", "gim", "ü ÉÉ1\r\né2").unwrap();
    assert_eq!(Vec::from_iter(found.iter().map(|found| (found.start, found.end))), [(2, 5), (7, 9)]);
    let groups = Vec::from_iter(found[0].groups.iter().map(|group| (&group.name[..], group.text.as_deref())));
    assert_eq!(groups, [("word", Some("ÉÉ")), ("2", None), ("3", Some("1"))]);
}

#[test]
fn syntax_that_is_not_taken_is_explained() {
    for (pattern, words) in [
        ("a(?<!b)", "capture the part"),
        (r"(a)\1", "compare them"),
        (r"(?<n>a)\k<n>", "compare them"),
        ("(?>a)", "Atomic"),
        ("open(", "at character 5"),
        // The library would read this as a repeat of a repeat, which matches more.
        ("a++a", "possessive"),
    ] {
        let failure = matches(pattern, "", "").err().unwrap();
        assert!(failure.code == Code::BadPattern && failure.message.contains(words), "{failure}");
    }
}

#[test]
fn the_worst_patterns_end() {
    let long = "a".repeat(1 << 20);
    assert!(matches("(a+)+b", "", &long).unwrap().is_empty());
    let folded = r"[\s\S]".repeat(300);
    for (pattern, flags) in
        [("((a{999}){999}){999}", ""), ("[ab]{900}c", ""), (".*[^a]|a", ""), (&folded, "i")]
    {
        assert_eq!(
            matches(pattern, flags, &long).err().map(|failure| failure.code),
            Some(Code::TooLarge),
            "{pattern}"
        );
    }
}
