//! The revisions of MCP that are served, and what each one can carry.

use serde::{Serialize, Serializer};

/// A revision of the specification. Later ones compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Revision {
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
}

impl Revision {
    /// Newest first, the order in which clients are offered them.
    pub const ALL: [Self; 5] =
        [Self::V2026_07_28, Self::V2025_11_25, Self::V2025_06_18, Self::V2025_03_26, Self::V2024_11_05];
    pub const LATEST: Self = Self::V2026_07_28;
    pub(crate) const LATEST_WITH_HANDSHAKE: Self = Self::V2025_11_25;

    /// The name on the wire.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::V2024_11_05 => "2024-11-05",
            Self::V2025_03_26 => "2025-03-26",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
            Self::V2026_07_28 => "2026-07-28",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|revision| revision.as_str() == name)
    }

    /// Whether each request stands alone, with no `initialize` before it.
    pub fn is_modern(self) -> bool {
        self >= Self::V2026_07_28
    }

    /// 2024-11-05 has them only by way of JSON-RPC, but nothing is gained by refusing them there.
    pub(crate) fn has_batches(self) -> bool {
        self <= Self::V2025_03_26
    }

    pub(crate) fn has_tool_annotations(self) -> bool {
        self >= Self::V2025_03_26
    }

    pub(crate) fn has_progress_messages(self) -> bool {
        self >= Self::V2025_03_26
    }

    pub(crate) fn has_audio(self) -> bool {
        self >= Self::V2025_03_26
    }

    /// The method is older than the capability that announces it.
    pub(crate) fn has_completions_capability(self) -> bool {
        self >= Self::V2025_03_26
    }

    pub(crate) fn has_resource_links(self) -> bool {
        self >= Self::V2025_06_18
    }

    pub(crate) fn has_elicitation(self) -> bool {
        self >= Self::V2025_06_18
    }

    /// Structured output arrived as objects only; any JSON value is allowed since 2026-07-28.
    pub(crate) fn has_structured_output(self, is_object: bool) -> bool {
        self >= if is_object { Self::V2025_06_18 } else { Self::V2026_07_28 }
    }

    /// JSON-RPC answers an unreadable request with a null id; later schemas forbid that.
    pub(crate) fn omits_unknown_id(self) -> bool {
        self >= Self::V2025_11_25
    }
}

impl Serialize for Revision {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}
