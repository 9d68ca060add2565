//! Turns a request's body into lines.

use std::io::Read;

use flate2::read::MultiGzDecoder;
use hyper::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderMap};

use super::inbox::Body;
use super::refusal::Refusal;
use crate::envelope::lines_of_document;

const GZIP_MAGIC: &[u8] = b"\x1f\x8b\x08";

/// What a request's headers say about its body.
#[derive(Clone, Copy)]
pub struct Declared {
    gzip: bool,
    lines: bool,
}

impl Declared {
    pub fn by(headers: &HeaderMap) -> Result<Self, Refusal> {
        let value = |name| {
            let bytes = headers.get(name).map_or(&[][..], |value| value.as_bytes());
            String::from_utf8_lossy(bytes).to_ascii_lowercase()
        };
        let gzip = match value(CONTENT_ENCODING).as_str() {
            "" | "identity" => false,
            "gzip" | "x-gzip" => true,
            _ => return Err(Refusal::UnknownEncoding),
        };
        let content_type = value(CONTENT_TYPE);
        let lines = ["text/plain", "ndjson", "jsonl"].iter().any(|name| content_type.contains(name));
        Ok(Self { gzip, lines })
    }
}

/// The lines in a body, each with its line feed. What is not an array, a list or one object stays as it is.
pub fn lines_of(body: Body, declared: Declared, max_body: usize) -> Result<Vec<u8>, Refusal> {
    let mut bytes = if declared.gzip {
        decompress(body, max_body)?
    } else {
        let length = body.length();
        read_at_most(body, length, length)?
    };
    // Vector's text batches always look like this, so a lone line that reads `[{...}]` stays one line.
    if declared.lines && bytes.ends_with(b"\n") {
        return Ok(bytes);
    }
    if bytes.starts_with(GZIP_MAGIC) {
        bytes = decompress(bytes.as_slice(), max_body)?;
    }
    if let Some(lines) = lines_of_document(&bytes) {
        return Ok(lines);
    }
    if bytes.last().is_some_and(|&last| last != b'\n') {
        bytes.push(b'\n');
    }
    Ok(bytes)
}

fn decompress(compressed: impl Read, max_body: usize) -> Result<Vec<u8>, Refusal> {
    read_at_most(MultiGzDecoder::new(compressed), max_body, max_body)
}

fn read_at_most(source: impl Read, expected: usize, limit: usize) -> Result<Vec<u8>, Refusal> {
    let mut bytes = Vec::with_capacity(expected + 1);
    source.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(|_| Refusal::BadGzip)?;
    if bytes.len() > limit { Err(Refusal::TooLarge(limit)) } else { Ok(bytes) }
}
