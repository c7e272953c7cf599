//! Resources on the wire: their entries in lists, and their contents.

use crate::json::WriteJson;

/// An entry of `resources/list`, or a link. In `resources/templates/list`, `uri` is an RFC 6570 template.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource {
    pub uri: String,
    pub name: String,
    pub description: String,
    pub mime_type: Option<String>,
}

impl Resource {
    pub(crate) fn write_members<'a>(&self, out: &'a mut Vec<u8>) -> &'a mut Vec<u8> {
        self.write_after_uri(out.raw(r#""uri":"#).value(&self.uri))
    }

    pub(crate) fn write_template_members<'a>(&self, out: &'a mut Vec<u8>) -> &'a mut Vec<u8> {
        self.write_after_uri(out.raw(r#""uriTemplate":"#).value(&self.uri))
    }

    fn write_after_uri<'a>(&self, out: &'a mut Vec<u8>) -> &'a mut Vec<u8> {
        out.raw(r#","name":"#).value(&self.name).raw(r#","description":"#).value(&self.description);
        match &self.mime_type {
            Some(mime_type) => out.raw(r#","mimeType":"#).value(mime_type),
            None => out,
        }
    }
}

/// What reading a resource gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResourceContents {
    pub uri: String,
    pub mime_type: String,
    pub data: ResourceData,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ResourceData {
    Text(String),
    /// The bytes themselves, not base64.
    Blob(Vec<u8>),
}

impl ResourceContents {
    pub(crate) fn write_json<'a>(&self, out: &'a mut Vec<u8>) -> &'a mut Vec<u8> {
        out.raw(r#"{"uri":"#).value(&self.uri).raw(r#","mimeType":"#).value(&self.mime_type);
        match &self.data {
            ResourceData::Text(text) => out.raw(r#","text":"#).value(text),
            ResourceData::Blob(bytes) => out.raw(r#","blob":"#).base64(bytes),
        }
        .raw("}")
    }
}
