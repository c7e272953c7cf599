//! A reply's body, and what its headers say of it.

use std::borrow::Cow;
use std::io::Read;

use encoding_rs::{Encoding, UTF_8};
use ureq::Body;
use ureq::http::{HeaderMap, Response};

const SNIFFED: usize = 8 << 10;

pub struct Content {
    /// In lower case and without parameters. Absent if the server's is malformed, so it is safe to show.
    pub media_type: Option<String>,
    /// Of the whole body, where it is known.
    pub size: Option<u64>,
    /// Decompressed. Empty for a type that is never text, which is not downloaded.
    pub bytes: Vec<u8>,
    /// There was more than the allowance.
    pub is_cut: bool,
    encoding: Option<&'static Encoding>,
    /// The request headers that ask whether this is still current.
    pub(crate) conditions: Vec<(&'static str, String)>,
}

impl Content {
    pub(crate) fn read(response: Response<Body>, most_bytes: usize) -> Result<Self, ureq::Error> {
        let (head, body) = response.into_parts();
        let mut type_parts =
            header(&head.headers, "content-type").unwrap_or_default().split(';').map(str::trim);
        let is_token = |byte: u8| byte.is_ascii_alphanumeric() || b"/+.-_".contains(&byte);
        let media_type = type_parts
            .next()
            .filter(|name| name.contains('/') && name.len() <= 100 && name.bytes().all(is_token));
        let charset = type_parts
            .filter_map(|parameter| parameter.split_once('='))
            .find(|(name, _)| name.eq_ignore_ascii_case("charset"));
        let conditions =
            [("etag", "if-none-match"), ("last-modified", "if-modified-since")].into_iter().filter_map(
                |(validator, condition)| Some((condition, header(&head.headers, validator)?.to_owned())),
            );
        let mut content = Self {
            media_type: media_type.map(str::to_ascii_lowercase),
            size: body.content_length(),
            bytes: Vec::new(),
            is_cut: false,
            encoding: charset.and_then(|(_, label)| encoding_named(label.trim_matches(['"', '\'']))),
            conditions: conditions.collect(),
        };
        if !content.is_never_text() {
            // Counted after decompression, so a bomb stops where any long page does.
            body.into_reader().take(most_bytes as u64 + 1).read_to_end(&mut content.bytes)?;
            content.is_cut = content.bytes.len() > most_bytes;
            content.bytes.truncate(most_bytes);
            content.bytes.shrink_to_fit();
            if !content.is_cut {
                content.size = Some(content.bytes.len() as u64);
            }
        }
        Ok(content)
    }

    pub fn is_html(&self) -> bool {
        match self.media_type.as_deref() {
            Some(name) => matches!(name, "text/html" | "application/xhtml+xml"),
            None => {
                let start = self.bytes.trim_ascii_start();
                [&b"<!doctype html"[..], b"<html"]
                    .iter()
                    .any(|tag| start.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag)))
            }
        }
    }

    /// `None` for binary. A byte-order mark decides the charset, then the header, then `own_charset`, which is
    /// what the document says of itself; otherwise it is UTF-8.
    pub fn text(&self, own_charset: Option<&str>) -> Option<Cow<'_, str>> {
        // A document whose declaration could be read as ASCII is not UTF-16, whatever it says.
        let own = || own_charset.and_then(encoding_named).map(Encoding::output_encoding);
        let (text, ..) = self.encoding.or_else(own).unwrap_or(UTF_8).decode(&self.bytes);
        let start = &text.as_bytes()[..text.len().min(SNIFFED)];
        let controls = start.iter().filter(|byte| matches!(byte, 0..=6 | 14..=26 | 28..=31)).count();
        (!self.is_never_text() && controls * 100 <= start.len()).then_some(text)
    }

    /// Other types are judged by their bytes, since servers send source files under all sorts.
    fn is_never_text(&self) -> bool {
        let name = self.media_type.as_deref().unwrap_or_default();
        let is_media = ["image/", "audio/", "video/", "font/"].iter().any(|kind| name.starts_with(kind));
        is_media && !name.ends_with("+xml")
            || matches!(name, "application/pdf" | "application/zip" | "application/gzip" | "application/wasm")
    }
}

fn encoding_named(label: &str) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes())
}

pub(crate) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    str::from_utf8(headers.get(name)?.as_bytes()).ok()
}
