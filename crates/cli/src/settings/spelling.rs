//! Writes the flags of this run out again, for a host's entry or a new config file.

use std::path::Path;

use anyhow::Result;
use toml::Value;

use super::definition::Definition;
use super::value::Shape;
use super::{Configuration, DEFINITIONS, Flags};

impl Flags {
    pub fn leaves_out(&self, key: &str) -> bool {
        !self.0.contains_key(key)
    }

    pub fn to_arguments(&self, configuration: &Configuration) -> Result<Vec<String>> {
        let roots = configuration.roots.iter().filter(|_| !self.leaves_out("root"));
        let roots = roots.map(|root| {
            root.id.iter().map(|id| format!("{id}=")).chain([root.path.display().to_string()]).collect()
        });
        let mut arguments: Vec<String> = roots.collect();
        for (setting, items) in
            self.given(configuration)?.into_iter().filter(|(setting, _)| setting.key != "root")
        {
            match &items[..] {
                [.., last] if setting.shape == Shape::Switch && last == "true" => {
                    arguments.push(format!("--{}", setting.flag()))
                }
                // An empty list is not the same as none: an empty allow list allows nothing.
                [] => arguments.push(format!("--{}=", setting.flag())),
                items => arguments.extend(items.iter().map(|item| format!("--{}={item}", setting.flag()))),
            }
        }
        Ok(arguments)
    }

    pub fn to_config_lines(&self, configuration: &Configuration) -> Result<String> {
        let line = |(setting, items): (&Definition, Vec<String>)| {
            let last = items.last().cloned().unwrap_or_default();
            let value = match setting.shape {
                Shape::Switch => Value::from(super::value::Item::parse(&last) == Ok(true)).to_string(),
                Shape::Number => last,
                Shape::Text | Shape::Path => Value::from(last).to_string(),
                Shape::List | Shape::Paths => Value::from(items).to_string(),
            };
            format!("{} = {value}\n", setting.key)
        };
        Ok(self
            .given(configuration)?
            .into_iter()
            .filter(|(setting, _)| setting.is_config_key())
            .map(line)
            .collect())
    }

    /// With paths made absolute, except a revealed one, which is relative to its root.
    fn given(&self, configuration: &Configuration) -> Result<Vec<(&'static Definition, Vec<String>)>> {
        let given = DEFINITIONS.iter().filter_map(|setting| Some((setting, &self.0.get(setting.key)?.items)));
        let spell = |setting: &Definition, item: &String| match setting.shape {
            Shape::Path | Shape::Paths if setting.key != "reveal" => {
                Ok(std::path::absolute(configuration.folders.expand(Path::new(item)))?.display().to_string())
            }
            _ => Ok(item.clone()),
        };
        given
            .map(|(setting, items)| {
                Ok((setting, items.iter().map(|item| spell(setting, item)).collect::<Result<_>>()?))
            })
            .collect()
    }
}
