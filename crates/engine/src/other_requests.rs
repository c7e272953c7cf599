//! Requests other than tool calls, which share their limits, exit and audit.
