//! Records as CloudWatch Logs puts them into Firehose, and replies as Firehose reads them.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::read::MultiGzDecoder;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::vector::rig::events::gzip;

pub const GROUP: &str = "/aws/eks/prod/cluster";
pub const AUDIT: &str = "kube-apiserver-audit-0123abcd";

/// Each line's time is a millisecond after the last one's.
pub fn message(group: &str, stream: &str, lines: &[impl AsRef<str>]) -> Value {
    let event =
        |(line, time): (&str, u64)| json!({"id": time.to_string(), "timestamp": time, "message": line});
    let events: Vec<Value> = lines.iter().map(AsRef::as_ref).zip(1_767_225_600_000..).map(event).collect();
    json!({
        "messageType": "DATA_MESSAGE", "owner": "111122223333", "logGroup": group, "logStream": stream,
        "subscriptionFilters": ["auditfold"], "logEvents": events,
    })
}

pub fn packed(message: &Value) -> Value {
    base64(&gzip(message.to_string().as_bytes()))
}

pub fn base64(bytes: &[u8]) -> Value {
    STANDARD.encode(bytes).into()
}

/// An audit log, as the data of records of `size` events.
pub fn records_of(log: &[u8], size: usize) -> Vec<Value> {
    let lines: Vec<&str> = str::from_utf8(log).unwrap().lines().collect();
    lines.chunks(size).map(|lines| packed(&message(GROUP, AUDIT, lines))).collect()
}

pub fn gunzip(zipped: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    MultiGzDecoder::new(zipped).read_to_end(&mut bytes).unwrap();
    bytes
}

#[derive(Deserialize, PartialEq)]
pub struct Reply {
    pub records: Vec<Answer>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    pub record_id: String,
    result: String,
    data: Option<String>,
}

impl Reply {
    pub fn results(&self) -> Vec<&str> {
        self.records.iter().map(|answer| &*answer.result).collect()
    }

    /// What Firehose would deliver: the data of the good records, joined.
    pub fn delivered(&self) -> Vec<u8> {
        let good = self.records.iter().filter(|answer| answer.result == "Ok");
        good.map(|answer| STANDARD.decode(answer.data.as_ref().unwrap()).unwrap())
            .collect::<Vec<_>>()
            .concat()
    }

    /// The records of the call that Firehose would write to its bucket.
    pub fn failed_of(&self, call: &[Value]) -> Vec<Value> {
        let failed = call.iter().zip(self.results()).filter(|(_, result)| *result == "ProcessingFailed");
        failed.map(|(record, _)| record.clone()).collect()
    }
}
