//! The blocks that tool results and prompts are made of, shaped for each revision.

use crate::json::WriteJson;
use crate::{Resource, ResourceContents, Revision};

/// One block of a result. `data` is the file's own bytes, not base64.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Text(String),
    Image { data: Vec<u8>, mime_type: String },
    Audio { data: Vec<u8>, mime_type: String },
    Resource(ResourceContents),
    Link(Resource),
}

impl Content {
    /// A kind that `revision` lacks becomes text, since a client refuses a whole result for one odd block.
    pub(crate) fn write_json(&self, revision: Revision, out: &mut Vec<u8>) {
        out.raw(r#"{"type":"#);
        match self {
            Self::Text(text) => out.raw(r#""text","text":"#).value(text),
            Self::Image { data, mime_type } => {
                out.raw(r#""image","mimeType":"#).value(mime_type).raw(r#","data":"#).base64(data)
            }
            Self::Audio { data, mime_type } if revision.has_audio() => {
                out.raw(r#""audio","mimeType":"#).value(mime_type).raw(r#","data":"#).base64(data)
            }
            Self::Audio { .. } => out.raw(r#""text","text":"[audio, which this revision cannot carry]""#),
            Self::Resource(contents) => contents.write_json(out.raw(r#""resource","resource":"#)),
            Self::Link(resource) if revision.has_resource_links() => {
                resource.write_members(out.raw(r#""resource_link","#))
            }
            Self::Link(resource) => out.raw(r#""text","text":"#).value(&resource.uri),
        }
        .raw("}");
    }
}
