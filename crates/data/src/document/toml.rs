//! TOML, with each table's keys in the order of the file.
//!
//! The library finds the tokens and decodes them. The grammar is here because its parser holds every token,
//! event and table of a file at once, which takes fifty times the file.

use std::borrow::Cow;
use std::iter::Peekable;
use std::num::IntErrorKind::{NegOverflow, PosOverflow};
use std::ops::Range;

use toml_parser::decoder::ScalarKind;
use toml_parser::lexer::{Lexer, Token, TokenKind};
use toml_parser::{ErrorSink, ParseError, Raw, Span};

use super::toml_tables::{Key, Origin, Tables};
use super::{Builder, DEEPEST_NESTING, DocumentError, Kind};

type Parsed<T = ()> = Result<T, DocumentError>;

pub fn read(builder: &mut Builder) -> Parsed {
    let text: &str = &builder.source.text;
    let mut reader = Reader { text, tokens: toml_parser::Source::new(text).lex().peekable(), builder };
    let (mut tables, mut current, mut depth) = (Tables::new(), Tables::ROOT, 1);
    while reader.skip_lines()? != TokenKind::Eof {
        if reader.take(TokenKind::LeftSquareBracket) {
            (current, depth) = reader.header(&mut tables)?;
        } else {
            reader.member(&mut tables, current, depth)?;
        }
        if !matches!(reader.skip_spaces(), TokenKind::Comment | TokenKind::Newline | TokenKind::Eof) {
            return Err(reader.expected("the end of the line"));
        }
    }
    tables.build(reader.builder)
}

struct Reader<'a, 'b> {
    text: &'a str,
    tokens: Peekable<Lexer<'a>>,
    builder: &'b mut Builder<'a>,
}

impl<'a> Reader<'a, '_> {
    fn peek(&mut self) -> TokenKind {
        self.tokens.peek().map_or(TokenKind::Eof, Token::kind)
    }

    fn take(&mut self, kind: TokenKind) -> bool {
        self.tokens.next_if(|token| token.kind() == kind).is_some()
    }

    fn require(&mut self, kind: TokenKind) -> Parsed {
        if self.take(kind) { Ok(()) } else { Err(self.expected(kind.description())) }
    }

    fn expected(&mut self, what: &str) -> DocumentError {
        let at = self.tokens.peek().map_or(self.text.len(), |token| token.span().start());
        self.builder.source.error(at, &format!("expected {what}"))
    }

    /// Gives the kind of what follows.
    fn skip_spaces(&mut self) -> TokenKind {
        self.take(TokenKind::Whitespace);
        self.peek()
    }

    /// Moves past comments and line ends too.
    fn skip_lines(&mut self) -> Parsed<TokenKind> {
        loop {
            let decode = match self.skip_spaces() {
                TokenKind::Comment => Raw::decode_comment,
                TokenKind::Newline => Raw::decode_newline,
                other => return Ok(other),
            };
            if let Some(token) = self.tokens.next() {
                self.decode(token, token.span(), |raw, errors| decode(&raw, errors))?;
            }
        }
    }

    /// `span` begins with `token`.
    fn decode<T>(
        &self,
        token: Token,
        span: Span,
        decode: impl FnOnce(Raw<'a>, &mut dyn ErrorSink) -> T,
    ) -> Parsed<T> {
        let mut error: Option<ParseError> = None;
        let decoded =
            decode(Raw::new_unchecked(&self.text[range(span)], token.kind().encoding(), span), &mut error);
        error.map_or(Ok(decoded), |error| {
            Err(self.builder.source.error(error.unexpected().unwrap_or(span).start(), error.description()))
        })
    }

    /// Takes an atom or a string.
    fn word(&mut self, what: &str) -> Parsed<Token> {
        let is_word = |token: &Token| token.kind() == TokenKind::Atom || token.kind().encoding().is_some();
        self.tokens.next_if(is_word).ok_or_else(|| self.expected(what))
    }

    /// Reads `a.b.c` from `table` on. Gives the table `a.b`, the key `c`, and how deep that table is.
    fn dotted_key(
        &mut self,
        tables: &mut Tables,
        mut table: u32,
        mut depth: usize,
        origin: Origin,
    ) -> Parsed<(u32, Key<'a>, usize)> {
        while depth <= DEEPEST_NESTING {
            self.skip_spaces();
            let (token, mut text) = (self.word("a key")?, Cow::default());
            self.decode(token, token.span(), |raw, errors| raw.decode_key(&mut text, errors))?;
            let key = Key { text, span: range(token.span()) };
            self.skip_spaces();
            if !self.take(TokenKind::Dot) {
                return Ok((table, key, depth));
            }
            (table, depth) = (tables.enter(self.builder, table, &key, origin)?, depth + 1);
        }
        Err(DocumentError::TooDeep)
    }

    /// After its first bracket. Gives the table and its depth.
    fn header(&mut self, tables: &mut Tables) -> Parsed<(u32, usize)> {
        let is_array = self.take(TokenKind::LeftSquareBracket);
        let (parent, key, depth) = self.dotted_key(tables, Tables::ROOT, 1, Origin::Implied)?;
        (0..=usize::from(is_array)).try_for_each(|_| self.require(TokenKind::RightSquareBracket))?;
        let origin = if is_array { Origin::Array } else { Origin::Header };
        Ok((tables.enter(self.builder, parent, &key, origin)?, depth + 1))
    }

    fn member(&mut self, tables: &mut Tables, table: u32, depth: usize) -> Parsed {
        let (table, key, depth) = self.dotted_key(tables, table, depth, Origin::Dotted)?;
        self.require(TokenKind::Equals)?;
        let has_escapes = self.value(depth)? || matches!(key.text, Cow::Owned(_));
        tables.take_value(self.builder, table, &key, has_escapes)
    }

    /// Hands a value to the builder, and says whether it is a string with escapes.
    fn value(&mut self, depth: usize) -> Parsed<bool> {
        self.skip_spaces();
        if depth > DEEPEST_NESTING {
            return Err(DocumentError::TooDeep);
        } else if self.take(TokenKind::LeftSquareBracket) {
            self.builder.open(Kind::Array)?;
            self.list(TokenKind::RightSquareBracket, |reader| {
                reader
                    .value(depth + 1)
                    .map(|has_escapes| _ = has_escapes.then(|| reader.builder.screen_last()))
            })?;
            self.builder.close()?;
        } else if self.take(TokenKind::LeftCurlyBracket) {
            let mut tables = Tables::new();
            self.list(TokenKind::RightCurlyBracket, |reader| {
                reader.member(&mut tables, Tables::ROOT, depth + 1)
            })?;
            tables.build(self.builder)?;
        } else {
            return self.scalar();
        }
        Ok(false)
    }

    fn list(&mut self, closing: TokenKind, mut item: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        while self.skip_lines()? != closing {
            item(self)?;
            if self.skip_lines()? != closing && !self.take(TokenKind::Comma) {
                return Err(self.expected(&format!("`,` or {}", closing.description())));
            }
        }
        self.require(closing)
    }

    fn scalar(&mut self) -> Parsed<bool> {
        let first = self.word("a value")?;
        let mut span = first.span();
        // The tokens of a float part at its dot, and those of a date and time may at a space.
        if first.kind() == TokenKind::Atom {
            if matches!(self.text[range(span)].as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _]) {
                self.skip_spaces();
            }
            let is_part = |token: &Token| matches!(token.kind(), TokenKind::Atom | TokenKind::Dot);
            while let Some(part) = self.tokens.next_if(is_part) {
                span = span.append(part.span());
            }
        }
        let mut text = Cow::default();
        let (kind, meaning) =
            match self.decode(first, span, |raw, errors| raw.decode_scalar(&mut text, errors))? {
                ScalarKind::String => (Kind::String, text),
                ScalarKind::Boolean(_) => (Kind::Boolean, self.text[range(span)].into()),
                ScalarKind::Float => (Kind::Number, text.trim_start_matches('+').to_owned().into()),
                ScalarKind::Integer(radix) => match i128::from_str_radix(&text, radix.value()) {
                    Ok(integer) => (Kind::Number, integer.to_string().into()),
                    Err(error) if matches!(error.kind(), PosOverflow | NegOverflow) => {
                        (Kind::Number, self.text[range(span)].into())
                    }
                    // The library lets `0x` pass.
                    Err(_) => return Err(self.builder.source.error(span.start(), "invalid integer")),
                },
                ScalarKind::DateTime => match text.parse::<toml_datetime::Datetime>() {
                    Ok(datetime) => (Kind::Datetime, datetime.to_string().into()),
                    Err(error) => return Err(self.builder.source.error(span.start(), &error.to_string())),
                },
            };
        self.builder.scalar(kind, &meaning, range(span))?;
        Ok(kind == Kind::String && self.text[range(span)].contains('\\'))
    }
}

fn range(span: Span) -> Range<usize> {
    span.start()..span.end()
}
