//! The bodies of a log by their digests, in a temporary file so that a log of any size fits.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use sha2::{Digest as _, Sha256};

use crate::event::canonical;

/// The first half of the SHA-256 of a body's canonical JSON.
pub type Digest = u128;

/// A forgetful store keeps at least this much, and at most twice as much.
const KEPT_BYTES: u64 = 2 << 30;
const KEPT_BODIES: usize = 900_000;

pub fn parse_digest(text: &str) -> Option<Digest> {
    Digest::from_str_radix(text, 16).ok().filter(|_| text.len() == 32)
}

#[derive(Default)]
struct Spool {
    file: Option<File>,
    length: u64,
    /// The start and the length of each body.
    places: HashMap<Digest, (u64, usize)>,
}

impl Spool {
    fn get(&self, digest: Digest) -> io::Result<Option<String>> {
        let (Some(file), Some(&(start, length))) = (&self.file, self.places.get(&digest)) else {
            return Ok(None);
        };
        let mut body = vec![0; length];
        file.read_exact_at(&mut body, start)?;
        String::from_utf8(body).map(Some).map_err(io::Error::other)
    }
}

#[derive(Default)]
pub struct Bases {
    young: Spool,
    old: Spool,
    is_forgetful: bool,
}

impl Bases {
    pub fn forgetful() -> Self {
        Self { is_forgetful: true, ..Self::default() }
    }

    pub fn get(&self, digest: Digest) -> io::Result<Option<String>> {
        self.young.get(digest)?.map_or_else(|| self.old.get(digest), |body| Ok(Some(body)))
    }

    /// Of equal JSON in two spellings, the later one is kept.
    pub fn put(&mut self, body: &str) -> io::Result<Digest> {
        let hash = Sha256::digest(canonical(body));
        let digest = hash[..16].iter().fold(0, |digest, &byte| digest << 8 | Digest::from(byte));
        if self.young.get(digest)?.as_deref() == Some(body) {
            return Ok(digest);
        }
        if self.is_forgetful && (self.young.length > KEPT_BYTES || self.young.places.len() > KEPT_BODIES) {
            self.old = std::mem::take(&mut self.young);
        }
        let Spool { file, length, places } = &mut self.young;
        let file = match file {
            Some(file) => file,
            None => file.insert(tempfile::tempfile()?),
        };
        file.write_all_at(body.as_bytes(), *length)?;
        places.insert(digest, (*length, body.len()));
        *length += body.len() as u64;
        Ok(digest)
    }
}
