//! The tokens of a page that a reader would meet: no comments, scripts, styles or drawings.

use std::borrow::Cow;

use html5gum::{StartTag, State, Token, Tokenizer};

pub enum Event<'a> {
    Start(&'a Tag),
    End(&'a [u8]),
    Text(&'a str),
}

pub struct Tag(StartTag<()>);

impl Tag {
    pub fn name(&self) -> &[u8] {
        &self.0.name
    }

    pub fn attribute(&self, name: &str) -> Option<Cow<'_, str>> {
        self.0.attributes.get(name.as_bytes()).map(|value| String::from_utf8_lossy(value))
    }
}

pub fn read(html: &str, mut take: impl FnMut(Event)) {
    let mut tokenizer = Tokenizer::new(html);
    // The element being passed over, and how many of its kind are open.
    let mut hidden: Option<(Vec<u8>, usize)> = None;
    while let Some(Ok(token)) = tokenizer.next() {
        // XHTML and SVG close an element with `/>`.
        let opens = matches!(&token, Token::StartTag(tag) if !tag.self_closing);
        if let Token::StartTag(tag) = &token
            && let Some(state) = state_inside(&tag.name).filter(|_| opens)
        {
            tokenizer.set_state(state);
        }
        match (token, &mut hidden) {
            (Token::StartTag(tag), Some((name, open))) if **tag.name == **name => *open += usize::from(opens),
            // As in a browser, these end a drawing that was left open.
            (Token::StartTag(tag), Some((name, _)))
                if name == b"svg"
                    && matches!(&tag.name[..], b"p" | b"div" | b"h1" | b"h2" | b"ul" | b"table") =>
            {
                hidden = None;
                take(Event::Start(&Tag(tag)));
            }
            (Token::EndTag(tag), Some((name, open))) if **tag.name == **name => {
                *open -= 1;
                hidden.take_if(|(_, open)| *open == 0);
            }
            (_, Some(_)) => {}
            (Token::StartTag(tag), None) if opens && is_hidden(&tag.name) => hidden = Some((tag.name.0, 1)),
            (Token::StartTag(tag), None) => take(Event::Start(&Tag(tag))),
            (Token::EndTag(tag), None) => take(Event::End(&tag.name)),
            (Token::String(text), None) => take(Event::Text(&String::from_utf8_lossy(&text))),
            _ => {}
        }
    }
}

/// `noscript` is markup like any other, since no script runs.
fn state_inside(name: &[u8]) -> Option<State> {
    match name {
        b"script" => Some(State::ScriptData),
        b"title" | b"textarea" => Some(State::RcData),
        b"style" | b"iframe" | b"xmp" | b"noembed" | b"noframes" => Some(State::RawText),
        b"plaintext" => Some(State::PlainText),
        _ => None,
    }
}

fn is_hidden(name: &[u8]) -> bool {
    matches!(name, b"script" | b"style" | b"svg" | b"template" | b"iframe" | b"noembed" | b"noframes")
}
