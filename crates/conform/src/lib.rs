//! Checks an MCP server against the specification
