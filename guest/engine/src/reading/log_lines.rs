//! Finds the key of a log line: all of it but its time and its ignored fields.

use alloc::vec::Vec;

use super::comparison::{Comparison, SEPARATOR};
use super::frame::Frame;
use super::key::{digest, layout};
use super::{Class, Evidence, Foldable, Reading, Time};
use crate::bytes::{Span, after, between};
use crate::digest::Seed;
use crate::event::{log_fields, log_line};
use crate::json::{Json, Mark, ROOT, Spelling, Unescaped};
use crate::policy::Policy;
use crate::record::{Layout, Reason};
use crate::timestamp::Micros;

/// A line that is no audit event, under a policy that folds log lines.
pub(super) struct LogLine<'a> {
    policy: &'a Policy,
    rule: usize,
    tag: &'a [u8],
    frame: Frame,
    size: usize,
    seed: Seed,
}

impl<'a> LogLine<'a> {
    pub fn new(policy: &'a Policy, tag: &'a [u8], frame: Frame, size: usize, seed: Seed) -> Option<Self> {
        Some(Self { policy, rule: policy.log_line_rule?, tag, frame, size, seed })
    }

    /// Nothing if the object is no log line.
    #[inline(never)]
    pub fn read_json(&self, json: Json, comparison: &mut Comparison) -> Option<Reading> {
        let (time, id) = log_line::time_in_json(json).filter(|_| json.member(ROOT, b"auditID").is_none())?;
        json.marks.set(id, Mark::Ignored);
        log_fields::in_json(json, &self.policy.ignore_log_fields)
            .for_each(|id| json.marks.set(id, Mark::Ignored));
        self.frame.push_prefix(json.text, comparison);
        comparison.push_json(json);
        Some(self.reading(Class::Foldable(self.foldable(comparison, time, layout(json, self.frame)))))
    }

    #[inline(never)]
    pub fn read_text(&self, input: &[u8], comparison: &mut Comparison) -> Reading {
        let frame = self.frame;
        let message = Unescaped::new(input, frame.message(), u32::from(frame.spelling == Spelling::Quoted));
        let text = message.text.trim_ascii_end();
        let splice_at = message.source_of(text.len()) as u32;
        let layout = Layout {
            spelling: frame.spelling,
            line: frame.line,
            splice_at,
            is_text: true,
            ..Layout::default()
        };
        self.reading(match log_line::time_in_text(text) {
            None => Class::Continuation(layout),
            Some(_) if log_line::is_already_folded(text) => Class::Passes(Reason::AlreadyFolded),
            Some(_) if core::str::from_utf8(text).is_err() => Class::Passes(Reason::Unreadable),
            Some((time, place)) => {
                let mut compared =
                    with_gaps(text, [place].into_iter().chain(log_line::repeated_time(text, time, place)));
                for field in log_fields::all(&self.policy.ignore_log_fields) {
                    let next = |last: &Span| field.in_text(&compared, last.end());
                    if let Some(first) = field.in_text(&compared, 0) {
                        compared = with_gaps(&compared, core::iter::successors(Some(first), next));
                    }
                }
                frame.push_prefix(input, comparison);
                comparison.compared.push(SEPARATOR);
                comparison.compared.extend_from_slice(&compared);
                Class::LogLine(self.foldable(
                    comparison,
                    frame.prefix.map_or(time, |prefix| prefix.time),
                    layout,
                ))
            }
        })
    }

    fn foldable(&self, comparison: &mut Comparison, time: Micros, layout: Layout) -> Foldable {
        let digest = digest(&mut comparison.compared, self.tag, self.rule, self.seed);
        Foldable { digest, time: Time::Known(time), layout, evidence: Evidence::default() }
    }

    fn reading(&self, class: Class) -> Reading {
        let rule = matches!(class, Class::Foldable(_) | Class::LogLine(_)).then_some(self.rule);
        Reading { rule, class, ..Reading::passing(Reason::NoRule, self.size) }
    }
}

/// The text with a separator in each of the places, which are in order.
fn with_gaps(text: &[u8], places: impl Iterator<Item = Span>) -> Vec<u8> {
    let (mut kept, mut copied) = (Vec::with_capacity(text.len()), 0);
    for place in places {
        kept.extend_from_slice(between(text, copied, place.start()));
        kept.push(SEPARATOR);
        copied = place.end();
    }
    kept.extend_from_slice(after(text, copied));
    kept
}
