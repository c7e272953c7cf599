//! Who is calling.

#[derive(Clone, Debug)]
pub struct Principal {
    pub(crate) name: String,
}

impl Principal {
    /// Whoever started the process: the client on stdio, or the person at the terminal.
    pub fn local() -> Self {
        Self { name: "local".to_owned() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}
