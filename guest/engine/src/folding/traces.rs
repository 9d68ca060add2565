//! The last log line of each stream, so that a stack trace can be kept with the line that it follows.

use alloc::collections::VecDeque;
use alloc::sync::Arc;
use alloc::vec::Vec;

use crate::digest::Digest;
use crate::record::Layout;
use crate::tag::Tag;

/// A shipper hands over each stream in long runs, so only the latest few need remembering.
const STREAMS: usize = 128;

#[derive(Clone)]
pub(super) struct LastLine {
    pub digest: Digest,
    /// The line and its size, if it was dropped.
    pub dropped: Option<Arc<(Vec<u8>, Layout, u64)>>,
    pub is_continued: bool,
}

#[derive(Clone, Default)]
pub(super) struct Traces {
    /// By the hash of the tag; the stream that was heard from last comes last.
    streams: VecDeque<(u64, LastLine)>,
}

impl Traces {
    /// A line longer than this is not dropped, which bounds this table at 4 MB.
    pub const MAX_LINE_BYTES: usize = 32 * 1024;

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.streams.is_empty()
    }

    pub fn take(&mut self, tag: &Tag) -> Option<LastLine> {
        let at = self.streams.iter().rposition(|&(hash, _)| hash == tag.hash)?;
        self.streams.remove(at).map(|(_, line)| line)
    }

    pub fn put(&mut self, tag: &Tag, line: LastLine) {
        if self.streams.len() >= STREAMS {
            self.streams.pop_front();
        }
        self.streams.push_back((tag.hash, line));
    }
}
