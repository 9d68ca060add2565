//! Folds log lines, and keeps a stack trace with the line that it follows.

use alloc::sync::Arc;
use alloc::vec::Vec;

use super::traces::{LastLine, Traces};
use super::{Decision, Folding, Input};
use crate::bytes::{after, between, head};
use crate::json::Spelling;
use crate::policy::Rule;
use crate::reading::Foldable;
use crate::record::{Action, Carrier, Layout, Reason};
use crate::tag::Tag;

impl Folding {
    #[inline(never)]
    pub(super) fn fold_log_line(
        &mut self,
        input: &Input,
        line: &Foldable,
        rule: &Rule,
        out: &mut Vec<u8>,
    ) -> Decision {
        self.end_trace(input.tag);
        let key = self.keys.find(line.digest).and_then(|slot| self.keys.get_mut(slot));
        let decision = match key.filter(|key| key.has_trace) {
            _ if input.text.len() > Traces::MAX_LINE_BYTES => Decision::pass(Reason::TooLarge),
            Some(key) => {
                key.note_repeat(self.now_ms);
                Decision::pass(Reason::StackTrace)
            }
            None => self.fold(input, line, rule, out),
        };
        let is_dropped = decision.action == Action::Dropped;
        let dropped = is_dropped.then(|| Arc::new((input.text.to_vec(), line.layout, input.reading.size)));
        self.traces.put(input.tag, LastLine { digest: line.digest, dropped, is_continued: false });
        decision
    }

    /// Notes that the stream's last log line has no more lines that belong to it.
    #[inline(never)]
    pub(super) fn end_trace(&mut self, tag: &Tag) {
        let last = self.traces.take(tag).filter(|last| !last.is_continued);
        if let Some(key) = last.and_then(|last| self.keys.get_mut(self.keys.find(last.digest)?)) {
            key.has_trace = false;
        }
    }

    /// If the line before this one was dropped, it comes out now with its count, in one record with this one.
    #[inline(never)]
    pub(super) fn continue_trace(&mut self, input: &Input, layout: &Layout, out: &mut Vec<u8>) -> Decision {
        let Some(last) = self.traces.take(input.tag) else { return self.pass(input, Reason::Unreadable) };
        self.traces.put(input.tag, LastLine { digest: last.digest, dropped: None, is_continued: true });
        let passed = Decision::pass(Reason::StackTrace);
        let Some(key) = self.keys.find(last.digest).and_then(|slot| self.keys.get_mut(slot)) else {
            return passed;
        };
        key.has_trace = true;
        let Some((line, line_layout, size)) =
            last.dropped.as_deref().filter(|(_, other, _)| other.spelling == layout.spelling)
        else {
            return passed;
        };
        let Some(count) = key.count.take() else { return passed };

        let start = line_layout.line.start();
        let bare = Layout { splice_at: line_layout.splice_at - line_layout.line.start, ..*line_layout };
        out.extend_from_slice(head(input.text, layout.line.start()));
        let carrier = Carrier::whole(between(line, start, line_layout.splice_at as usize), &bare, *size);
        let record_size = carrier.push_record(out, &count.label, count.totals, &count.minutes);
        out.extend_from_slice(if layout.spelling == Spelling::Quoted { b"\\n" } else { b"\n" });
        out.extend_from_slice(after(input.text, layout.line.start()));
        Decision {
            action: Action::Carried(Reason::StackTrace),
            count_id: self.close(count, Some(input.text)),
            record_size,
        }
    }
}
