//! What comes out: verdicts, counts, and the `folded` field.

mod carrier;
mod count;
mod field;
mod minutes;
mod packing;
mod verdict;

pub(crate) use carrier::{Carrier, Layout, Pointer, Splice};
pub(crate) use count::Count;
pub(crate) use field::{Label, Totals};
pub(crate) use minutes::Minutes;
pub(crate) use packing::{Packed, Packer};
pub use verdict::{Action, Output, Reason, Verdict};
