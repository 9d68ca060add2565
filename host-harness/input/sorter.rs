//! Sorts more lines than fit in memory, through compressed runs in one temporary file.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::ops::Range;

use anyhow::{Context, Result};

use super::line::{Line, Place};
use super::progress::Progress;
use super::source::FileRange;
use crate::event::Time;

pub const CANNOT_SPILL: &str = "cannot sort the log in a temporary file (see TMPDIR)";
const RUN_BYTES: usize = 64 << 20;

/// Sorts by time, then by file, then by `tie`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    time: Time,
    file: u32,
    tie: i64,
    line: u64,
}

impl Key {
    fn place(self) -> Place {
        Place { file: self.file, line: self.line }
    }
}

pub struct Sorter {
    run_bytes: usize,
    sorted: Sorted,
}

#[derive(Default)]
pub struct Sorted {
    /// The lines in memory: all of them, or none once `finish` has spilled the last run.
    bytes: Vec<u8>,
    index: Vec<(Key, Range<usize>)>,
    file: Option<File>,
    runs: Vec<Range<u64>>,
    total_bytes: u64,
}

impl Default for Sorter {
    fn default() -> Self {
        Self { run_bytes: RUN_BYTES, sorted: Sorted::default() }
    }
}

impl Sorter {
    pub fn push(&mut self, time: Time, tie: i64, line: Line) -> io::Result<()> {
        let Sorted { bytes, index, total_bytes, .. } = &mut self.sorted;
        let key = Key { time, file: line.place.file, tie, line: line.place.line };
        index.push((key, bytes.len()..bytes.len() + line.bytes.len()));
        bytes.extend_from_slice(line.bytes);
        *total_bytes += line.bytes.len() as u64;
        if bytes.len() + size_of_val(&index[..]) >= self.run_bytes { self.spill() } else { Ok(()) }
    }

    fn spill(&mut self) -> io::Result<()> {
        let Sorted { bytes, index, file, runs, .. } = &mut self.sorted;
        let file = match file {
            Some(file) => file,
            None => file.insert(tempfile::tempfile()?),
        };
        let start = file.stream_position()?;
        index.sort_unstable_by_key(|(key, _)| *key);
        let mut run = BufWriter::new(zstd::Encoder::new(&*file, 1)?);
        for (key, range) in index.drain(..) {
            for word in [key.time as u64, key.file.into(), key.tie as u64, key.line, range.len() as u64] {
                run.write_all(&word.to_le_bytes())?;
            }
            run.write_all(&bytes[range])?;
        }
        run.into_inner()?.finish()?;
        runs.push(start..file.stream_position()?);
        bytes.clear();
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<Sorted> {
        if self.sorted.file.is_some() {
            self.spill()?;
            (self.sorted.bytes, self.sorted.index) = Default::default();
        }
        self.sorted.index.sort_unstable_by_key(|(key, _)| *key);
        Ok(self.sorted)
    }
}

impl Sorted {
    pub fn for_each(&self, visit: &mut dyn FnMut(Line) -> Result<()>) -> Result<()> {
        let progress = Progress::of_bytes("Working", self.total_bytes);
        let mut visit = |key: Key, bytes: &[u8]| {
            progress.advance(bytes.len() as u64);
            visit(Line { bytes, place: key.place() })
        };
        let Some(file) = &self.file else {
            return self.index.iter().try_for_each(|(key, range)| visit(*key, &self.bytes[range.clone()]));
        };
        let mut runs = Vec::new();
        let mut heads = BinaryHeap::new();
        for (number, range) in self.runs.iter().enumerate() {
            let mut run = BufReader::new(zstd::Decoder::new(FileRange::new(file, range.start, range.end))?);
            heads.extend(read_head(&mut run).context(CANNOT_SPILL)?.map(|head| Reverse((head, number))));
            runs.push(run);
        }
        let mut bytes = Vec::new();
        while let Some(Reverse(((key, length), number))) = heads.pop() {
            let run = &mut runs[number];
            bytes.resize(length, 0);
            run.read_exact(&mut bytes).context(CANNOT_SPILL)?;
            visit(key, &bytes)?;
            heads.extend(read_head(run).context(CANNOT_SPILL)?.map(|head| Reverse((head, number))));
        }
        Ok(())
    }
}

/// The key and the length of a run's next line.
fn read_head(run: &mut impl BufRead) -> io::Result<Option<(Key, usize)>> {
    if run.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut words = [[0; 8]; 5];
    run.read_exact(words.as_flattened_mut())?;
    let [time, file, tie, line, length] = words.map(u64::from_le_bytes);
    Ok(Some((Key { time: time as Time, file: file as u32, tie: tie as i64, line }, length as usize)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spilled_runs_merge_into_a_stable_sort_as_often_as_asked() {
        let mut random = fastrand::Rng::with_seed(6);
        let mut lines: Vec<(Time, Vec<u8>)> = (0..3000)
            .map(|n| (random.i64(-50..50), n.to_string().repeat(random.usize(0..9)).into()))
            .collect();
        let mut sorter = Sorter { run_bytes: 10_000, ..Sorter::default() };
        for (tie, (time, bytes)) in (0..).zip(&lines) {
            sorter.push(*time, tie, Line { bytes, place: Place { file: 0, line: 1 } }).unwrap();
        }
        let sorted = sorter.finish().unwrap();
        assert!(sorted.runs.len() > 10);
        lines.sort_by_key(|(time, _)| *time);
        for _ in 0..2 {
            let mut expected = lines.iter();
            let mut compare = |line: Line| {
                assert_eq!(line.bytes, expected.next().unwrap().1);
                Ok(())
            };
            sorted.for_each(&mut compare).unwrap();
            assert!(expected.next().is_none());
        }
    }
}
