//! One event that a Policy hides, named so that it can be found in the log.

use serde::Serialize;

use crate::event::Event;
use crate::words;

#[derive(Clone, Serialize)]
pub struct Example {
    #[serde(rename = "auditID")]
    pub audit_id: String,
    pub time: String,
    pub user: String,
    pub address: String,
    /// The verb, the resource and the object.
    pub request: String,
    /// Why it matters.
    pub why: String,
}

impl Example {
    pub fn of(event: &Event, why: &str) -> Self {
        let about = match event.resource() {
            resource if resource.is_empty() => event.path().into(),
            resource => format!("{resource} {}", event.object()),
        };
        let short = |text: &str| format!("{:.200}", text.trim_end());
        Self {
            audit_id: short(&event.audit_id),
            time: short(&event.stage_timestamp),
            user: short(words::caller(&event.user.username)),
            address: short(event.address()),
            request: short(&format!("{} {about}", event.verb)),
            why: why.into(),
        }
    }

    /// It holds text from the log.
    pub fn sentence(&self) -> String {
        let Self { audit_id, time, user, address, request, why } = self;
        format!("{audit_id} at {}: {request} by {user} from {address} ({why})", words::moment(time))
    }
}
