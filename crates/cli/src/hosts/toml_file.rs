//! Codex's settings.

use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, value};

use super::{Entry, NAME};

const LIST: &str = "mcp_servers";

pub fn merge(text: &str, entry: &Entry) -> Result<String> {
    let mut file: DocumentMut = text.parse()?;
    let is_current = self::entry(text)?.is_some_and(|old| {
        (&old.command, &old.arguments) == (&entry.command, &entry.arguments)
            && (entry.path_variable.is_none() || old.path_variable == entry.path_variable)
    });
    if is_current {
        return Ok(text.to_owned());
    }
    let ours = child(child(file.as_table_mut(), LIST)?, NAME)?;
    *ours.entry("command").or_insert(Item::None) = value(&entry.command);
    *ours.entry("args").or_insert(Item::None) = value(Array::from_iter(&entry.arguments));
    if let Some(path) = &entry.path_variable {
        *child(ours, "env")?.entry("PATH").or_insert(Item::None) = value(path);
    }
    // The library writes LF whatever it read.
    let merged = file.to_string();
    Ok(if text.contains("\r\n") { merged.replace("\r\n", "\n").replace('\n', "\r\n") } else { merged })
}

pub fn entry(text: &str) -> Result<Option<Entry>> {
    let file: DocumentMut = text.parse()?;
    let Some(ours) = file.get(LIST).and_then(|list| list.get(NAME)) else { return Ok(None) };
    let text = |item: Option<&Item>| item.and_then(Item::as_str).map(str::to_owned);
    let arguments = ours.get("args").and_then(Item::as_array).into_iter().flatten();
    let arguments = arguments.filter_map(|argument| argument.as_str().map(str::to_owned)).collect();
    let path_variable = text(ours.get("env").and_then(|variables| variables.get("PATH")));
    Ok(text(ours.get("command")).map(|command| Entry { command, arguments, path_variable }))
}

fn child<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike> {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(key, Item::Table(table));
    }
    parent
        .get_mut(key)
        .and_then(Item::as_table_like_mut)
        .with_context(|| format!("its `{key}` is not a table"))
}
