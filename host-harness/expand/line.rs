//! Finds the event in a line of one of the shapes that the filter keeps, and puts another in its place.

use std::borrow::Cow;

use crate::envelope::Members;

/// An event by itself, after a container runtime's prefix, or in the `log` string of a shipper's wrapper.
pub struct LineShape<'l> {
    /// What stands before and after the `log` string.
    wrapper: Option<[&'l str; 2]>,
    /// The line, or the text of that string.
    text: Cow<'l, str>,
    event: std::ops::Range<usize>,
}

impl<'l> LineShape<'l> {
    pub fn of(line: &'l [u8]) -> Option<Self> {
        let line = str::from_utf8(line).ok()?;
        Self::bare(line.into()).or_else(|| {
            let members = Members::of(line)?;
            let log = members.get("log")?;
            let start = log.as_ptr().addr() - line.as_ptr().addr();
            let wrapper = Some([&line[..start], &line[start + log.len()..]]);
            Some(Self { wrapper, ..Self::bare(members.text("log")?.into())? })
        })
    }

    fn bare(text: Cow<'l, str>) -> Option<Self> {
        let event = text.find('{')?..text.trim_end().len();
        Members::of(&text[event.clone()])?.is_event().then_some(Self { wrapper: None, text, event })
    }

    pub fn event(&self) -> &[u8] {
        self.text[self.event.clone()].as_bytes()
    }

    pub fn with_event(&self, event: &[u8]) -> Vec<u8> {
        let text =
            [&self.text[..self.event.start], &String::from_utf8_lossy(event), &self.text[self.event.end..]]
                .concat();
        match self.wrapper {
            Some([before, after]) => {
                [before, &serde_json::Value::from(text).to_string(), after].concat().into()
            }
            None => text.into(),
        }
    }
}
