//! Saves what is left of an event that a log store cut short: AKS at 16 KiB, CloudWatch at 1 MB.

use std::fmt;

use memchr::memmem;
use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

/// What CloudWatch puts in place of the rest.
const MARK: &[u8] = b"[Truncated...]";
/// The API server writes the ID within this many bytes.
const START_BYTES: usize = 256;

/// The members before the cut, as a JSON object. The caller, the verb and the object come before the bodies,
/// and the times after them. Nothing for a whole line, or one that is broken in another way.
pub fn before_the_cut(line: &[u8]) -> Option<Vec<u8>> {
    memmem::find(&line[..line.len().min(START_BYTES)], b"\"auditID\"")?;
    let line = line.trim_ascii_end();
    let line = line.strip_suffix(MARK).unwrap_or(line);
    // The cut may have gone through a character.
    let line = line.utf8_chunks().next()?.valid();
    let mut last = None;
    let error = serde_json::Deserializer::from_str(line).deserialize_map(LastValue(&mut last)).err()?;
    let end = last.filter(|_| error.is_eof())?.as_bytes().as_ptr_range().end.addr() - line.as_ptr().addr();
    let head = [&line.as_bytes()[..end], b"}"].concat();
    memmem::find(&head, b"\"username\"").map(|_| head)
}

struct LastValue<'l, 'j>(&'l mut Option<&'j str>);

impl<'j> Visitor<'j> for LastValue<'_, 'j> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'j>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some((_, value)) = map.next_entry::<IgnoredAny, &RawValue>()? {
            *self.0 = Some(value.get());
        }
        Ok(())
    }
}
