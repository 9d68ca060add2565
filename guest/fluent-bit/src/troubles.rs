//! What is wrong around the module: said once on standard error, and shown in the metrics while it lasts.

use crate::wasi::say;

#[derive(Clone, Copy)]
pub enum Trouble {
    NoTicks,
    BuffersFull,
    StateShared,
    JournalReplaced,
    FoldersSwapped,
    NothingFolds,
}

/// In the order of the variants.
const NAMES: [&str; 6] =
    ["no-ticks", "buffers-full", "state-shared", "journal-replaced", "folders-swapped", "nothing-folds"];

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Troubles(u8);

impl Troubles {
    #[inline(always)]
    pub fn has(self, trouble: Trouble) -> bool {
        self.0 >> trouble as u8 & 1 == 1
    }

    pub fn begin(&mut self, trouble: Trouble, message: &[&str]) {
        if !self.has(trouble) {
            self.0 |= 1 << trouble as u8;
            say(message);
        }
    }

    pub fn end(&mut self, trouble: Trouble, message: &str) {
        if self.has(trouble) {
            self.0 &= !(1 << trouble as u8);
            say(&[message]);
        }
    }

    pub fn push_metrics(self, out: &mut Vec<u8>) {
        out.extend_from_slice(b"# HELP auditfold_trouble 1 while the module has this trouble.\n");
        out.extend_from_slice(b"# TYPE auditfold_trouble gauge\n");
        for (place, name) in NAMES.iter().enumerate() {
            let value = if self.0 >> place & 1 == 1 { "\"} 1\n" } else { "\"} 0\n" };
            for part in ["auditfold_trouble{kind=\"", name, value] {
                out.extend_from_slice(part.as_bytes());
            }
        }
    }
}
