//! What the engine remembers between inputs: keys, and the counts of what it dropped.

mod carrier;
mod count;
mod cycle;
mod key;
mod keys;
mod ledger;
mod packing;
mod rhythm;
mod traces;

use alloc::sync::Arc;
use alloc::vec::Vec;

pub(crate) use carrier::{Carrier, Splice};
pub(crate) use count::{Count, Label, Totals};
pub(crate) use key::Key;
pub(crate) use keys::{KEY_BYTES, Keys, Slot};
pub(crate) use ledger::Ledger;
pub use ledger::Tags;
pub(crate) use packing::{Packed, Packer};
pub(crate) use traces::{LastLine, Traces};

use crate::digest::Seed;

/// The name of a stream. Records with different tags never fold together.
#[derive(Clone, Debug)]
pub(crate) struct Tag {
    pub name: Arc<Vec<u8>>,
    pub hash: u64,
}

impl Tag {
    #[inline(never)]
    pub fn new(name: &[u8], seed: Seed) -> Self {
        Self { name: Arc::new(name.to_vec()), hash: seed.hash(name) }
    }
}
