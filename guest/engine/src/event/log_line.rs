//! Finds the time in a controller's log line. Two lines are repeats when all else in them is equal.

use crate::bytes::{Span, after, byte_at, find, head, position};
use crate::json::{Json, Kind, NodeId, ROOT};
use crate::timestamp::{self, Micros};

const TIME_KEYS: [&[u8]; 5] = [b"time", b"ts", b"t", b"timestamp", b"@timestamp"];

/// The time of a line that starts an entry, and its place. A line without one continues a stack trace.
pub(crate) fn time_in_text(line: &[u8]) -> Option<(Micros, Span)> {
    let at = |start, (time, length)| (time, Span::new(start, start + length));
    match line {
        [b'0'..=b'9', ..] => timestamp::parse_prefix(line).map(|found| at(0, found)),
        [b'I' | b'W' | b'E', b'0'..=b'9', ..] => {
            timestamp::parse_yearless_prefix(after(line, 1)).map(|found| at(1, found))
        }
        _ => logfmt_time_start(line)
            .and_then(|start| Some(at(start, timestamp::parse_prefix(after(line, start))?))),
    }
}

fn logfmt_time_start(line: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        let key = head(after(line, at), position(after(line, at), b'=')?);
        if key.is_empty() || !key.iter().all(u8::is_ascii_graphic) {
            return None;
        }
        at += key.len() + 1;
        let is_quoted = byte_at(line, at) == b'"';
        at += usize::from(is_quoted);
        if TIME_KEYS.contains(&key) {
            return Some(at);
        }
        while is_quoted && *line.get(at)? != b'"' {
            at += if byte_at(line, at) == b'\\' { 2 } else { 1 };
        }
        at += position(after(line, at), b' ')? + 1;
    }
}

pub(crate) fn is_already_folded(line: &[u8]) -> bool {
    line.ends_with(b"}") && find(line, br#" folded={"count":"#).is_some()
}

/// The time of a JSON log line, which is an object with a message.
pub(crate) fn time_in_json(json: Json) -> Option<(Micros, NodeId)> {
    json.member(ROOT, b"msg").or(json.member(ROOT, b"message"))?;
    TIME_KEYS.iter().find_map(|key| {
        let (id, node) = json.member(ROOT, key)?;
        let time = match node.kind {
            Kind::Number => timestamp::parse_epoch(node.value.of(json.text)),
            _ => timestamp::parse(&json.string(node)?),
        };
        Some((time?, id))
    })
}
