//! TOML, with each table's keys in the order of the file.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Builder, DocumentError, Kind};

pub fn read(builder: &mut Builder) -> Result<(), DocumentError> {
    let source = builder.source;
    let root = DeTable::parse(&source.text)
        .map_err(|error| source.error(error.span().map_or(0, |span| span.start), error.message()))?;
    add_table(builder, root.get_ref())
}

fn add_table(builder: &mut Builder, table: &DeTable) -> Result<(), DocumentError> {
    let mut members: Vec<_> = table.iter().collect();
    members.sort_by_key(|(key, _)| key.span().start);
    builder.open(Kind::Object)?;
    for (key, value) in members {
        builder.scalar(Kind::String, key.get_ref(), key.span())?;
        add(builder, value)?;
    }
    builder.close().map(drop)
}

fn add(builder: &mut Builder, value: &Spanned<DeValue>) -> Result<(), DocumentError> {
    let span = value.span();
    match value.get_ref() {
        DeValue::String(text) => {
            builder.scalar(Kind::String, text, span.clone())?;
            if builder.source.text[span].contains('\\') {
                builder.screen_last();
            }
            return Ok(());
        }
        DeValue::Integer(integer) => {
            let decimal = i128::from_str_radix(integer.as_str(), integer.radix());
            builder.scalar(
                Kind::Number,
                &decimal.map_or_else(|_| integer.to_string(), |n| n.to_string()),
                span,
            )
        }
        DeValue::Float(float) => builder.scalar(Kind::Number, float.as_str().trim_start_matches('+'), span),
        DeValue::Boolean(boolean) => builder.scalar(Kind::Boolean, &boolean.to_string(), span),
        DeValue::Datetime(datetime) => builder.scalar(Kind::Datetime, &datetime.to_string(), span),
        DeValue::Table(table) => return add_table(builder, table),
        DeValue::Array(items) => {
            builder.open(Kind::Array)?;
            items.iter().try_for_each(|item| add(builder, item))?;
            builder.close()
        }
    }
    .map(drop)
}
