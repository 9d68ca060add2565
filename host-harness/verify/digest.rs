//! Digests by which to know a value again without keeping it.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;

/// SipHash under a secret that each run draws, so whoever wrote a log cannot have aimed at a collision.
pub type Digest = u64;

pub fn digest(value: impl Hash) -> Digest {
    static SECRET: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    SECRET.hash_one(value)
}
