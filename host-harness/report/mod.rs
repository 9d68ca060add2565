//! Explains a log's bill. One `Report` is behind the terminal view, the JSON and the HTML.

mod baseline;
mod bounded;
mod destination;
mod figures;
mod findings;
mod html;
mod outflow;
mod prices;
mod reasons;
mod tables;
mod terminal;
mod timeline;
mod traffic;
mod view;

use std::fmt::Write;

use anyhow::Result;

pub use destination::Destination;
pub use figures::{Report, Setting};
pub use outflow::Outflow;
pub use prices::Prices;
pub use terminal::Screen;
pub use traffic::Traffic;

use crate::event::is_unprintable;
use crate::words;

impl Report {
    pub fn to_json(&self) -> Result<String> {
        // serde escapes only the ASCII controls, and a terminal obeys more than those.
        let mut json = String::new();
        for character in serde_json::to_string_pretty(self)?.chars() {
            if character != '\n' && is_unprintable(character) {
                write!(json, "\\u{:04x}", character as u32)?;
            } else {
                json.push(character);
            }
        }
        Ok(json + "\n")
    }

    pub fn to_text(&self, screen: Screen) -> String {
        let audit_policy = self.setting.audit_policy.as_ref().map(|effect| effect.to_text());
        audit_policy.unwrap_or_default() + &terminal::render(&view::View::of(self, terminal::ROWS), screen)
    }

    pub fn to_html(&self) -> Result<String> {
        html::render(view::View::of(self, html::ROWS), &self.timeline)
    }
}
