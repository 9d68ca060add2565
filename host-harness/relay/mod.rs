//! Takes lines through the component, and hands on the records that come out.
//!
//! `steps` folds a batch and releases counts, and needs only a component. `stream` drives one from a pipe, and
//! `durable` from batches, with a `journal` so that no count is lost in a crash.

mod durable;
mod journal;
pub mod log;
mod parts;
mod records;
mod steps;
pub mod stream;

pub use durable::{Destination, Outcome, Relay};
pub use journal::Journal;
pub use parts::Batch;
pub use records::Records;
pub use steps::drain;
