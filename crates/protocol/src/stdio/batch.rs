//! Collects the replies to a batch, whose calls run like any others, into one array.

use std::sync::Arc;

use parking_lot::Mutex;

use super::output::Output;
use crate::Reply;

/// Shared by the batch's unfinished calls; whoever holds it last sends it.
#[derive(Default)]
pub(super) struct Batch {
    /// The array so far, without its closing bracket.
    replies: Mutex<Vec<u8>>,
}

impl Batch {
    pub(super) fn add(&self, reply: &Reply) {
        reply.write_in_array(&mut self.replies.lock());
    }

    /// Gives up one share, and queues the array for output if it was the last.
    pub(super) fn release(self: Arc<Self>, output: &Output) {
        let Some(batch) = Arc::into_inner(self) else { return };
        let replies = batch.replies.into_inner();
        if !replies.is_empty() {
            output.push(|out| {
                out.extend_from_slice(&replies);
                out.push(b']');
            });
        }
    }
}
