use paddock_compute::html::{declared_charset, metadata, to_markdown};
use proptest::prelude::*;

use crate::seeded;

const URL: &str = "https://example.com/docs/page?x=1";

#[test]
fn structure_is_kept() {
    for (html, expected) in [
        (
            "<title>T</title><h2> A <em>b</em>\n c<a href=#c></a></h2>x &amp; y<br>z<p>&lt;w&gt;",
            "T\n\n## A *b* c\n\nx & y\nz\n\n<w>",
        ),
        ("a<b> bold </b>c<i></i> 2<sup>8</sup> snake_case", "a **bold** c 2^8 snake_case"),
        ("<a href='../a b'>one</a> <a href=javascript:x>two</a>", "[one](https://example.com/a%20b) two"),
        (
            "<base href=//cdn.example.com/><img src=a.png alt=Logo><img src=b.png>",
            "![Logo](https://cdn.example.com/a.png)",
        ),
        ("<a href=/a><h3>Card</h3><p>More</p></a>", "### [Card](https://example.com/a)\n\nMore"),
        (
            "<pre><code class='x language-rust'>\nif a {\n\n    <b>```</b>\n}\n</code></pre>b",
            "````rust\nif a {\n\n    ```\n}\n````\n\nb",
        ),
        ("Use <code>a`b</code>, <code><a href=c>d</a></code>.", "Use `` a`b ``, `d`."),
        (
            "<ol start=9><li>a<ul><li><p>b<li>c</ul><li>d<pre>e</pre></ol>f",
            "9. a\n   - b\n   - c\n10. d\n\n    ```\n    e\n    ```\n\nf",
        ),
        ("a<blockquote><p>b<p>c</blockquote>d", "a\n\n> b\n>\n> c\n\nd"),
        (
            "<table><tr><th>A<th colspan=2>B<tr><td rowspan=2>a|b<td><p>c<p>d<td><tr><td><code>e</code><td>f</table>g",
            "| A | B | |\n|---|---|---|\n| a\\|b | c d | |\n| | `e` | f |\n\ng",
        ),
        ("<table><tr><td><h1>Laid out</h1><p>a<p>b</table>", "# Laid out\n\na\n\nb"),
        (
            "<nav>n</nav><article>a</article>outside<footer>f</footer><noscript><p>s</noscript>",
            "n\n\na\n\noutside\nf\n\ns",
        ),
        (
            "a<script>'<p>x'</script><style>p{}</style><!-- c --><svg><title>t</title><svg></svg>u</svg><script/>b",
            "ab",
        ),
    ] {
        assert_eq!(to_markdown(html, URL), expected, "{html}");
    }
}

#[test]
fn hostile_nesting_grows_no_faster_than_the_page() {
    let long_link = format!("<a href=/{}>", "a".repeat(50_000));
    for (start, repeated) in [
        ("", "<div>"),
        ("", "<ul><li>a"),
        ("", "<blockquote>a"),
        ("", "<b><p>a"),
        ("", "<table><td colspan=9999>a"),
        (&long_link, "<p>a"),
    ] {
        let html = format!("{start}{}end", repeated.repeat(20_000));
        let markdown = to_markdown(&html, URL);
        assert!(markdown.contains("end") && markdown.len() < 8 * html.len(), "{repeated}");
    }
}

#[test]
fn a_page_describes_itself() {
    let html = "<svg><title>Icon</title></svg><title>\n A &amp; <b> </title><meta property=og:description content=Second>\
        <meta name=Description content='First  one'><link rel=canonical href=../c><title>Later</title>";
    let found = metadata(html, URL);
    assert_eq!(
        [found.title, found.description, found.canonical].map(Option::unwrap),
        ["A & <b>", "First one", "https://example.com/c"]
    );
    for (start, expected) in [
        ("<!-- <meta charset=a> --><meta charset='koi8-r'>", Some("koi8-r")),
        ("<meta http-equiv=Content-Type content='text/html; charset=GBK'>", Some("gbk")),
        ("<?xml version='1.0' encoding='big5'?>", Some("big5")),
        ("<meta name=description content='about charset=x'>", None),
    ] {
        assert_eq!(declared_charset(start.as_bytes(), true).as_deref(), expected);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_tag_soup_loses_or_reorders_text(
        tags in prop::collection::vec("</?(p|div|h1|h2|ul|ol|li|blockquote|pre|code|a href=x|b|i|sup|table|tr|td|br|hr)>", 0..40),
    ) {
        let html: String = tags.iter().enumerate().map(|(number, tag)| format!("{tag}é{number}é")).collect();
        let markdown = to_markdown(&html, URL);
        let kept = Vec::from_iter(markdown.split('é').skip(1).step_by(2).map(|number| number.parse().ok()));
        prop_assert_eq!(kept, Vec::from_iter((0..tags.len()).map(Some)), "{}", markdown);
    }
}
