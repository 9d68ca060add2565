//! Answers questions from a raw or a folded log, with the counts added up.
//!
//! `selection` picks records by their fields, and `spread` finds how many of a record's events lie in a span of
//! time. There are three kinds of answer: `totals`, `records` with the `bodies` put back, and one object's `history`.

mod bodies;
mod caveats;
mod field;
mod history;
mod pattern;
mod records;
mod selection;
mod spread;
mod table;
mod totals;

pub use self::field::Field;
pub use self::history::history;
pub use self::records::records;
pub use self::selection::Selection;
pub use self::totals::Totals;
