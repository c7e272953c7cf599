//! Private-key blocks in the wrappings that they are found in.

use paddock_screen::{Rule, Secret, Syntax, find_secrets};

use crate::fakes::{BASE64, Fakes, HEX, boundary};
use crate::{SYNTAXES, assert_unchanged, numbered};

/// Asserts that the one secret runs from the start of `first` to the end of `last`.
#[track_caller]
fn assert_block(text: &str, first: &str, last: &str) {
    let range = text.find(first).unwrap()..text.rfind(last).unwrap() + last.len();
    let found = find_secrets(text.as_bytes(), Syntax::Code);
    assert_eq!(found, [Secret { range, rule: Rule::PrivateKey }], "{:.2000}", text);
}

#[test]
fn a_block_is_one_range_in_any_wrapping() {
    let labels = ["PRIVATE KEY", "RSA PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"];
    let separators = [
        "\n",
        "\r\n",
        "\\n",
        "\\\\n",
        "\\r\\n",
        " ",
        "",
        "\n        ",
        "\n# ",
        "\n * ",
        "\n+",
        "\n-",
        "\\n\" +\n    \"",
        "\");\n    builder.append(\"",
        "\n2026-01-02T03:04:05Z deploy/keys.txt:12: ",
    ];
    for (seed, label) in (0..).zip(labels.iter().cycle().take(40)) {
        let lines = Fakes(seed).key_lines(label, 1 + seed as usize);
        for separator in separators {
            let text = format!("signer = \"{}\";\nnext_line();\n", lines.join(separator));
            for text in [numbered(&text), text.replace('/', "\\/"), text] {
                assert_block(&text, &lines[0], lines.last().unwrap());
            }
        }
    }
}

#[test]
fn headers_belong_to_the_block() {
    let mut lines = Fakes(1).key_lines("RSA PRIVATE KEY", 5);
    lines.insert(1, format!("Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,{}\n", Fakes(2).string(HEX, 32)));
    assert_block(&lines.join("\n"), &lines[0], lines.last().unwrap());
}

#[test]
fn either_boundary_line_is_enough() {
    let lines = Fakes(3).key_lines("EC PRIVATE KEY", 4);
    assert_block(&(lines[..6].join("\n") + "\n\nThe text goes on.\n"), &lines[0], &lines[5]);
    assert_block(&format!("Output was cut.\n{}\n", lines[2..].join("\n")), &lines[2], &lines[6]);
}

#[test]
fn a_block_of_any_length_is_covered() {
    for full_lines in [460, 480, 900, 920, 940, 960, 1000, 3000] {
        let lines = Fakes(4).key_lines("PGP PRIVATE KEY BLOCK", full_lines);
        for separator in ["\n", "\r\n", "\n    "] {
            assert_block(
                &format!("key:\n{}\nend\n", lines.join(separator)),
                &lines[0],
                lines.last().unwrap(),
            );
        }
    }
}

#[test]
fn mentions_and_public_blocks_stay() {
    let (begin, end) = (boundary("BEGIN", "RSA PRIVATE KEY"), boundary("END", "RSA PRIVATE KEY"));
    let certificate = Fakes(5).key_lines("CERTIFICATE", 20).join("\n");
    for text in [
        format!("if pem.starts_with(\"{begin}\") {{\n    return parseTraditionalPrivateKey(pem);\n}}"),
        format!("pem = \"{begin}\\n\" + encodedPrivateKeyMaterial + \"\\n{end}\";"),
        format!("HEADER = '{begin}'\nFOOTER = '{end}'\nALPHABET = '{BASE64}'"),
        format!("{begin}\n...\n{end}\n{certificate}\nThen comes {end}"),
        Fakes(6).key_lines("PUBLIC KEY", 6).join("\n"),
        format!("{certificate}\n").repeat(100),
    ] {
        SYNTAXES.into_iter().for_each(|syntax| assert_unchanged(&text, syntax));
    }
}
