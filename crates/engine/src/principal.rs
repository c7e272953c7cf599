//! Who is calling.

#[derive(Clone, Debug)]
pub struct Principal {
    pub(crate) name: String,
    author: String,
}

impl Principal {
    /// Whoever started the process: the client on stdio, or the person at the terminal.
    pub fn local() -> Self {
        let connection = u64::from_le_bytes(paddock_store::random_bytes());
        Self { name: "local".to_owned(), author: format!("local {connection:016x}") }
    }

    /// Whose changes count as this caller's own. Local callers share a name, so each connection is an author.
    pub fn author(&self) -> &str {
        &self.author
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}
