//! The parameters of a query or a form, by OAuth's rules: an empty one is absent, and none may be given twice.

use super::error::{OauthError, Result};

pub struct Form(Vec<(String, String)>);

impl Form {
    pub fn parse(text: &[u8]) -> Self {
        Self(url::form_urlencoded::parse(text).into_owned().filter(|(_, value)| !value.is_empty()).collect())
    }

    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn get(&self, name: &'static str) -> Result<Option<&str>> {
        let mut values = self.all(name);
        match (values.next(), values.next()) {
            (value, None) => Ok(value),
            _ => Err(OauthError::new("invalid_request", "A parameter was given twice.")),
        }
    }

    /// `missing` says what is wrong if it is absent.
    pub fn require(&self, name: &'static str, missing: &'static str) -> Result<&str> {
        self.get(name)?.ok_or(OauthError::new("invalid_request", missing))
    }

    /// Clients from before RFC 8707 name no resource; what they get is bound to this server all the same.
    pub fn check_resource(&self, address: &crate::address::Address) -> Result<()> {
        if self.all("resource").all(|resource| address.is_named_by(resource)) {
            return Ok(());
        }
        let description =
            "The resource is not this server. Behind a tunnel or proxy, start Paddock with --public-url.";
        Err(OauthError::new("invalid_target", description))
    }
}
