//! Checks a value against one of our own schemas, and words what is wrong so that a model can mend it.

use paddock_core::first_few;
use serde_json::{Map, Value};

/// For all the JSON text in one call's arguments. The transport bounds the values that arrive as themselves.
const MOST_VALUES_IN_TEXT: usize = 400_000;

/// Makes `value` fit `schema`. Spellings that lose nothing, and that real clients send, are converted: `"12"`
/// and `12.0` for 12, `"true"`, an array or object as JSON text, `null` for absent.
pub fn conform(value: &mut Value, schema: &Value, field: &dyn Fn() -> String) -> Result<(), String> {
    conform_value(value, schema, field, &mut 0)
}

fn conform_value(
    value: &mut Value,
    schema: &Value,
    field: &dyn Fn() -> String,
    values_in_text: &mut usize,
) -> Result<(), String> {
    let wanted = schema["type"].as_str().unwrap_or_default();
    if let Value::String(text) = value
        && !matches!(wanted, "string" | "")
    {
        *values_in_text += text.bytes().filter(|byte| b"[{,".contains(byte)).count();
        if *values_in_text > MOST_VALUES_IN_TEXT {
            return Err(format!(
                "`{}` is too much JSON to take as text. Send it as {}.",
                field(),
                describe(schema)
            ));
        }
        if let Ok(parsed) = serde_json::from_str(text) {
            *value = parsed;
        }
    }
    if let Some(whole) =
        value.as_f64().filter(|number| wanted == "integer" && number.fract() == 0.0 && number.abs() < 9e15)
    {
        *value = (whole as i64).into();
    }
    let within = |amount: f64, least: &str, most: &str| {
        schema[least].as_f64().is_none_or(|least| amount >= least)
            && schema[most].as_f64().is_none_or(|most| amount <= most)
    };
    let fits = match (wanted, &mut *value) {
        ("object", Value::Object(members)) => return conform_members(members, schema, field, values_in_text),
        ("array", Value::Array(items)) => {
            for (index, item) in items.iter_mut().enumerate() {
                conform_value(item, &schema["items"], &|| format!("{}[{index}]", field()), values_in_text)?;
            }
            within(items.len() as f64, "minItems", "maxItems")
        }
        ("string", Value::String(text)) => {
            schema["enum"]
                .as_array()
                .is_none_or(|choices| choices.iter().any(|choice| choice == text.as_str()))
                && within(text.chars().count() as f64, "minLength", "maxLength")
        }
        ("integer", Value::Number(number)) => {
            number.as_i64().is_some_and(|whole| within(whole as f64, "minimum", "maximum"))
        }
        ("number", Value::Number(number)) => {
            number.as_f64().is_some_and(|number| within(number, "minimum", "maximum"))
        }
        ("boolean", Value::Bool(_)) | ("", _) => true,
        _ => false,
    };
    match field {
        _ if fits => Ok(()),
        field if field().is_empty() => {
            Err("the arguments are not a JSON object. Send one, such as {}.".to_owned())
        }
        field => Err(format!("`{}` takes {}. Correct it and call again.", field(), describe(schema))),
    }
}

fn conform_members(
    members: &mut Map<String, Value>,
    schema: &Value,
    field: &dyn Fn() -> String,
    values_in_text: &mut usize,
) -> Result<(), String> {
    let name = |key: &str| match field() {
        outer if outer.is_empty() => key.to_owned(),
        outer => format!("{outer}.{key}"),
    };
    let (properties, others) = (&schema["properties"], &schema["additionalProperties"]);
    let unknown = members.keys().filter(|key| *others == false && properties[key].is_null());
    let quoted = |key: &String| format!("`{}`", name(&key[..key.floor_char_boundary(60)]).escape_debug());
    let unknown: Vec<_> = unknown.map(quoted).collect();
    if !unknown.is_empty() {
        let valid: Vec<_> =
            properties.as_object().into_iter().flat_map(Map::keys).map(String::as_str).collect();
        let advice = match valid.is_empty() {
            true => "This tool takes none".to_owned(),
            false => format!("Use only: {}", valid.join(", ")),
        };
        let fault = if unknown.len() == 1 { "is not a parameter" } else { "are not parameters" };
        return Err(format!("{} {fault}. {advice}.", first_few(&unknown, 8)));
    }
    for (key, value) in members.iter_mut().filter(|(_, value)| !value.is_null()) {
        conform_value(value, properties.get(key).unwrap_or(others), &|| name(key), values_in_text)?;
    }
    members.retain(|_, value| !value.is_null());
    let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    match required.find(|key| !members.contains_key(*key)) {
        Some(key) => {
            Err(format!("`{}` is missing. Give it {}.", name(key), describe(&schema["properties"][key])))
        }
        None => Ok(()),
    }
}

fn describe(schema: &Value) -> String {
    let bounded = |what: &str, least: &str, most: &str, unit: &str| match (&schema[least], &schema[most]) {
        (Value::Null, Value::Null) => what.to_owned(),
        (least, Value::Null) => format!("{what} of at least {least}{unit}"),
        (Value::Null, most) => format!("{what} of at most {most}{unit}"),
        (least, most) => format!("{what} from {least} to {most}{unit}"),
    };
    match (schema["type"].as_str(), schema["enum"].as_array()) {
        (_, Some(choices)) => {
            format!("one of {}", choices.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", "))
        }
        (Some("string"), _) => bounded("a string", "minLength", "maxLength", " character(s)"),
        (Some("integer"), _) => bounded("an integer", "minimum", "maximum", ""),
        (Some("number"), _) => bounded("a number", "minimum", "maximum", ""),
        (Some("array"), _) => bounded("an array", "minItems", "maxItems", " item(s)"),
        (Some("boolean"), _) => "true or false".to_owned(),
        _ => "an object".to_owned(),
    }
}
