//! The tables of the manual's settings page.

use std::fmt::Write;

use super::DEFINITIONS;

pub fn reference() -> String {
    let mut page = String::new();
    for area in DEFINITIONS.chunk_by(|left, right| left.area == right.area) {
        _ = write!(page, "## {}\n\n| Flag | Default | Meaning |\n|---|---|---|\n", area[0].area);
        for setting in area {
            let flag = format!("--{} {}", setting.flag(), setting.value_name);
            let choices = if setting.choices.is_empty() {
                String::new()
            } else {
                format!(". One of: {}", setting.choices.join(", "))
            };
            let default = setting.default.map_or(String::new(), |default| format!("`{default}`"));
            _ = writeln!(
                page,
                "| `{}` | {default} | {}{choices} |",
                flag.trim_end(),
                table_text(setting.help)
            );
        }
        page.push('\n');
    }
    page
}

/// Plain text for a cell of a Markdown table.
pub fn table_text(text: &str) -> String {
    text.replace('|', "\\|").replace('*', "\\*").replace('<', "&lt;")
}
