//! The `folded` field of a record.

use serde::Deserialize;

use super::text::Text;

#[derive(Deserialize)]
pub struct Folded<'a> {
    pub count: u64,
    pub bytes: Option<u64>,
    #[serde(borrow, default)]
    pub first: Text<'a>,
    #[serde(default)]
    pub last: Text<'a>,
    #[serde(default)]
    pub rule: Text<'a>,
    /// The `auditID` of the earlier record that has the bodies which this one leaves out.
    pub bodies: Option<Text<'a>>,
    pub sample: Option<u64>,
    /// The fields in which all the events of a sample agree.
    #[serde(default)]
    pub exact: Vec<Text<'a>>,
}
