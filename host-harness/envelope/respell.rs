//! Writes JSON as the API server does, so that an event has the same size whatever reformatted it.

/// Appends valid `json` without its white space, and with Go's escapes.
pub fn append(json: &str, out: &mut Vec<u8>) {
    let mut rest = json;
    while let Some(quote) = memchr::memchr(b'"', rest.as_bytes()) {
        out.extend(rest[..quote].bytes().filter(|byte| !byte.is_ascii_whitespace()));
        let (string, after) = rest[quote..].split_at(string_length(&rest.as_bytes()[quote..]));
        append_string(string, out);
        rest = after;
    }
    out.extend(rest.bytes().filter(|byte| !byte.is_ascii_whitespace()));
}

/// The length of the string that `json` starts with, with its quotes.
fn string_length(json: &[u8]) -> usize {
    let mut at = 1;
    while let Some(offset) = json.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        at += offset + 1;
        if json[at - 1] == b'"' {
            return at;
        }
        at += 1;
    }
    json.len()
}

fn append_string(quoted: &str, out: &mut Vec<u8>) {
    if quoted.bytes().all(|byte| byte.is_ascii() && !matches!(byte, b'\\' | b'<' | b'>' | b'&')) {
        return out.extend_from_slice(quoted.as_bytes());
    }
    // A lone surrogate does not decode, and stays as it was written.
    let plain = serde_json::from_str::<String>(quoted).and_then(|text| serde_json::to_string(&text));
    for character in plain.as_deref().unwrap_or(quoted).chars() {
        match character {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                out.extend_from_slice(format!("\\u{:04x}", character as u32).as_bytes());
            }
            _ => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
}
