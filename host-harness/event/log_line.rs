//! A line of a controller's log, taken apart into its message and the count that it may carry.

use std::borrow::Cow;

use memchr::memmem;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::folded::Folded;
use super::time::{Time, parse_time};

pub struct LogLine<'a> {
    /// Without a shipper's wrapper, and without the count.
    pub message: Cow<'a, [u8]>,
    /// The JSON of the count.
    pub folded: Option<String>,
    /// The length of the line end that a wrapper kept with the message.
    pub line_end: usize,
}

impl<'a> LogLine<'a> {
    pub fn parse(line: &'a [u8]) -> Self {
        #[derive(Deserialize)]
        struct Wrapper {
            log: String,
            folded: Option<Box<RawValue>>,
        }

        let wrapper = line.starts_with(b"{").then(|| serde_json::from_slice::<Wrapper>(line).ok()).flatten();
        let line_end =
            wrapper.as_ref().map_or(0, |it| it.log.len() - it.log.trim_end_matches(['\r', '\n']).len());
        let (message, outer) = match wrapper {
            Some(Wrapper { log, folded }) => {
                (log.trim_end_matches(['\r', '\n']).as_bytes().to_vec().into(), folded)
            }
            None => (Cow::Borrowed(line), None),
        };
        let inner =
            as_suffix(&message).or_else(|| as_first_field(&message)).or_else(|| as_any_field(&message));
        match inner {
            Some((message, folded)) => Self { message: message.into(), folded: Some(folded), line_end },
            None => Self { message, folded: outer.map(|json| json.get().into()), line_end },
        }
    }

    pub fn count(&self) -> Option<Folded<'_>> {
        serde_json::from_str(self.folded.as_ref()?).ok()
    }

    /// The first date and time near the start of the message, taken as UTC.
    pub fn time(&self) -> Option<Time> {
        const SHAPE: &[u8] = b"0000-00-00 00:00:00";
        let fits = |text: &&[u8]| {
            text.iter().zip(SHAPE).all(|(byte, shape)| match shape {
                b'0' => byte.is_ascii_digit(),
                _ => b"-/ T:".contains(byte),
            })
        };
        let found = self.message.windows(SHAPE.len()).take(80).find(fits)?;
        parse_time(&format!("{}Z", str::from_utf8(found).ok()?.replace('/', "-")))
    }
}

/// The message with every number, and so every time, as `#`.
pub fn without_numbers(message: &[u8]) -> String {
    let mut shape = String::with_capacity(message.len());
    for character in String::from_utf8_lossy(message).chars() {
        let continues = shape.ends_with('#');
        match character {
            '0'..='9' | '.' | ':' | ',' | ' ' if continues => {}
            '0'..='9' => shape.push('#'),
            _ => shape.push(character),
        }
    }
    shape
}

fn count_in(json: &[u8]) -> Option<String> {
    serde_json::from_slice::<Folded>(json).ok().and_then(|_| String::from_utf8(json.into()).ok())
}

fn as_suffix(message: &[u8]) -> Option<(Vec<u8>, String)> {
    const MARK: &[u8] = b" folded=";
    let at = memmem::rfind(message, MARK)?;
    Some((message[..at].into(), count_in(&message[at + MARK.len()..])?))
}

fn as_first_field(message: &[u8]) -> Option<(Vec<u8>, String)> {
    let brace = memchr::memchr(b'{', message)?;
    let rest = message[brace..].strip_prefix(br#"{"folded":"#)?;
    let (count, rest) = rest.split_at(memchr::memchr(b'}', rest)? + 1);
    Some(([&message[..=brace], rest.strip_prefix(b",")?].concat(), count_in(count)?))
}

/// A shipper may have sorted the fields.
fn as_any_field(message: &[u8]) -> Option<(Vec<u8>, String)> {
    memmem::find(message, br#""folded""#)?;
    let mut fields: Map<String, Value> = serde_json::from_slice(message).ok()?;
    let count = count_in(fields.shift_remove("folded")?.to_string().as_bytes())?;
    Some((serde_json::to_vec(&fields).ok()?, count))
}
