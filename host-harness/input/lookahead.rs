//! A buffer that lets a reader look far ahead before it decides what it is looking at.

use std::io::{self, Read};

use anyhow::{Result, anyhow};

const STEP: usize = 1 << 18;

pub struct Lookahead<'r> {
    reader: Box<dyn Read + 'r>,
    name: &'r str,
    buffer: Vec<u8>,
    start: usize,
    /// So many bytes after `start` are known to hold no line feed.
    searched: usize,
    is_exhausted: bool,
    line: u64,
    consumed: u64,
}

impl<'r> Lookahead<'r> {
    pub fn new(reader: Box<dyn Read + 'r>, name: &'r str) -> Self {
        Self {
            reader,
            name,
            buffer: Vec::new(),
            start: 0,
            searched: 0,
            is_exhausted: false,
            line: 1,
            consumed: 0,
        }
    }

    /// The line number of the next byte.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The line number of the byte that lies so far ahead.
    pub fn line_at(&self, offset: usize) -> u64 {
        self.line + memchr::memchr_iter(b'\n', &self.ahead()[..offset]).count() as u64
    }

    pub fn consumed(&self) -> u64 {
        self.consumed
    }

    pub fn error(&self, line: u64, cause: impl std::fmt::Display) -> anyhow::Error {
        anyhow!("{}:{line}: {cause}", self.name)
    }

    pub fn ahead(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    /// Whether `ahead` reaches the end of the input.
    pub fn is_exhausted(&self) -> bool {
        self.is_exhausted
    }

    /// Makes `ahead` at least this long, if the input is.
    pub fn fill(&mut self, length: usize) -> Result<()> {
        self.read_up_to(length).map_err(|error| self.error(self.line_at(self.ahead().len()), error))
    }

    fn read_up_to(&mut self, length: usize) -> io::Result<()> {
        let available = self.ahead().len();
        if available >= length || self.is_exhausted {
            return Ok(());
        }
        if self.start >= available {
            self.buffer.drain(..self.start);
            self.start = 0;
        }
        let wanted = (length - available).max(STEP);
        self.is_exhausted = (&mut self.reader).take(wanted as u64).read_to_end(&mut self.buffer)? < wanted;
        Ok(())
    }

    /// The length of the rest of the line with its line feed, or nothing if it is over `limit`.
    pub fn line_length(&mut self, limit: usize) -> Result<Option<usize>> {
        loop {
            if let Some(offset) = memchr::memchr(b'\n', &self.ahead()[self.searched..]) {
                self.searched += offset;
                return Ok(Some(self.searched + 1));
            }
            self.searched = self.ahead().len();
            if self.is_exhausted {
                return Ok(Some(self.searched));
            }
            if self.searched >= limit {
                return Ok(None);
            }
            self.fill(self.searched + 1)?;
        }
    }

    pub fn consume(&mut self, length: usize) {
        let unsearched = &self.ahead()[self.searched.min(length)..length];
        self.line += memchr::memchr_iter(b'\n', unsearched).count() as u64;
        self.searched = self.searched.saturating_sub(length);
        self.start += length;
        self.consumed += length as u64;
    }
}

impl Read for Lookahead<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read_up_to(1)?;
        let read = self.ahead().read(buffer)?;
        self.consume(read);
        Ok(read)
    }
}
