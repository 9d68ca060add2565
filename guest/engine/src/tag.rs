//! The names of streams.

use alloc::sync::Arc;
use alloc::vec::Vec;

use crate::digest::Seed;
use crate::glob::Glob;

/// Records with different tags never fold together.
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

/// Which streams a released record may belong to.
#[derive(Clone, Debug)]
pub struct Tags(Glob);

impl Tags {
    /// The tags that match `pattern`, in which `*` stands for any text.
    pub fn matching(pattern: &str) -> Self {
        Self(Glob::new(pattern))
    }

    pub fn only(tag: &[u8]) -> Self {
        Self(Glob::of_bytes(tag))
    }

    pub fn include(&self, tag: &[u8]) -> bool {
        self.0.matches(tag)
    }
}
