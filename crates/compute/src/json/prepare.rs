//! Readies a schema for the validator: refuses what would be slow to compile, and puts the meter in every
//! subschema.

use paddock_core::{Code, Failure, Result};
use percent_encoding::percent_decode_str;
use regex_automata::nfa::thompson::NFA;
use serde_json::{Map, Value, json};

use super::bad_schema;
use super::meter::{FORMATS, Profile};
use crate::pattern;

/// Compiling is quadratic in these two.
const MOST_SUBSCHEMAS: usize = 4000;
const LONGEST_POINTER: usize = 512;
/// The validator parses a pattern again for each `\d` in it, so the squares of their lengths are summed.
const MOST_PATTERN_WORK: usize = 1 << 20;

/// What a value in a schema document is.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// A schema, a list of them, or something unknown that a reference could use as one.
    Schema,
    /// An object whose keys are the user's names.
    Names,
    Data,
}

impl Place {
    fn below(self, key: &str) -> Self {
        match (self, key) {
            (Self::Data, _) | (Self::Schema, "const" | "enum" | "default" | "examples" | "$vocabulary") => {
                Self::Data
            }
            (
                Self::Schema,
                "properties" | "patternProperties" | "dependentSchemas" | "dependentRequired"
                | "dependencies" | "$defs" | "definitions",
            ) => Self::Names,
            _ => Self::Schema,
        }
    }
}

#[derive(Default)]
struct Preparation {
    profile: Profile,
    subschemas: usize,
    pattern_work: usize,
    automaton_bytes: usize,
}

pub fn prepare(schema: &mut Value) -> Result<Profile> {
    let mut preparation = Preparation::default();
    preparation.visit(schema, Place::Schema, 0)?;
    Ok(preparation.profile)
}

impl Preparation {
    fn visit(&mut self, value: &mut Value, place: Place, pointer_length: usize) -> Result<()> {
        self.subschemas += usize::from(place == Place::Schema && (value.is_object() || value.is_boolean()));
        if self.subschemas > MOST_SUBSCHEMAS || pointer_length > LONGEST_POINTER {
            return Err(too_large());
        }
        match value {
            _ if place == Place::Data => {}
            Value::Array(items) => {
                items.iter_mut().try_for_each(|item| self.visit(item, Place::Schema, pointer_length + 2))?;
            }
            Value::Object(members) => {
                for (key, member) in members.iter_mut() {
                    self.visit(member, place.below(key), pointer_length + key.len() + 1)?;
                }
                if place == Place::Schema {
                    self.survey(members)?;
                    self.add_meter(members)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn survey(&mut self, schema: &Map<String, Value>) -> Result<()> {
        let texts =
            |keys: [&str; 3]| keys.map(|key| schema.get(key).and_then(Value::as_str)).into_iter().flatten();
        for reference in texts(["$ref", "$dynamicRef", "$recursiveRef"]) {
            let pointer =
                percent_decode_str(reference.split_once('#').unwrap_or_default().1).decode_utf8_lossy();
            // There would be no meter at the other end.
            if pointer.split('/').skip(1).fold(Place::Schema, Place::below) != Place::Schema {
                return Err(bad_schema("has a reference to something that is not a schema"));
            }
        }
        if texts(["$id", "id", "$ref"]).any(|url| url.len() > LONGEST_POINTER) {
            return Err(too_large());
        }
        if let Some(Value::String(pattern)) = schema.get("pattern") {
            self.profile.pattern_positions = self.profile.pattern_positions.max(self.measure(pattern)?);
        }
        if let Some(Value::Object(patterns)) = schema.get("patternProperties") {
            let positions = patterns.keys().map(|pattern| self.measure(pattern)).sum::<Result<usize>>()?;
            self.profile.key_pattern_positions = self.profile.key_pattern_positions.max(positions);
            self.profile.key_patterns = self.profile.key_patterns.max(patterns.len());
        }
        let lists = ["allOf", "anyOf", "oneOf"].map(|key| schema.get(key).and_then(Value::as_array));
        self.profile.branches = self.profile.branches.max(lists.into_iter().flatten().map(Vec::len).sum());
        // An error lists the missing names, and sixteen of those weigh as much as an error.
        let dependent =
            ["dependentRequired", "dependencies"].map(|key| schema.get(key).and_then(Value::as_object));
        let name_lists = dependent.into_iter().flatten().flat_map(Map::values).chain(schema.get("required"));
        let names: usize = name_lists.filter_map(Value::as_array).map(Vec::len).sum();
        self.profile.branches = self.profile.branches.max(names / 16);
        Ok(())
    }

    /// Gives the pattern's positions.
    fn measure(&mut self, pattern: &str) -> Result<usize> {
        self.pattern_work += pattern.len().pow(2) + 1000;
        if self.pattern_work > MOST_PATTERN_WORK {
            return Err(pattern::too_big());
        }
        // In a schema these are ASCII classes and control letters, and so cost what `\s` does or less.
        let alike = pattern.replace("\\w", "\\s").replace("\\d", "\\s").replace("\\c", "\\\\");
        let hir = pattern::parse(&alike, "").map_err(|failure| {
            failure.code.because(format!("in a pattern of `schema`, {}", failure.message))
        })?;
        let room = pattern::LARGEST_AUTOMATON.saturating_sub(self.automaton_bytes);
        let automaton =
            NFA::compiler().configure(NFA::config().nfa_size_limit(Some(room))).build_from_hir(&hir);
        self.automaton_bytes += automaton.map_err(|_| pattern::too_big())?.memory_usage();
        Ok(pattern::positions(&hir))
    }

    fn add_meter(&mut self, schema: &mut Map<String, Value>) -> Result<()> {
        // The validator tries `enum` before the meter, so a long one goes a level down.
        if schema.get("enum").and_then(Value::as_array).is_some_and(|choices| choices.len() > 32)
            && schema.get("allOf").is_none_or(Value::is_array)
        {
            let moved = json!({"enum": schema.shift_remove("enum")});
            schema
                .entry("allOf")
                .or_insert(json!([]))
                .as_array_mut()
                .into_iter()
                .for_each(|all| all.push(moved.clone()));
        }
        let mut slot = 0;
        let divisor = schema.get("multipleOf").and_then(Value::as_f64);
        if let Some(divisor) = divisor.filter(|divisor| *divisor > 0.0 && divisor.fract() != 0.0) {
            let divisors = &mut self.profile.divisors;
            if !divisors.contains(&divisor) {
                divisors.push(divisor);
            }
            slot = 1 + divisors.iter().take_while(|known| **known != divisor).count();
            schema.shift_remove("multipleOf");
        }
        let format = FORMATS.get(slot).ok_or_else(|| {
            Code::TooLarge.because("`schema` has more than 8 different fractions for multipleOf. Use fewer.")
        })?;
        // Any other `format` makes this no schema, and the validator says so if it is used as one.
        if schema.get("format").is_none_or(Value::is_string) {
            schema.insert("format".to_owned(), format.name.into());
        }
        Ok(())
    }
}

fn too_large() -> Failure {
    Code::TooLarge.because(
        "`schema` has over 4,000 subschemas, or a path or URL of over 512 bytes. Give the part that applies.",
    )
}
