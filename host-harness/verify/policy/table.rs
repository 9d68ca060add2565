//! Reads the values of one TOML table.

use anyhow::{Context, Result};
use jiff::{Span, SpanRelativeTo};
use toml_edit::{Item, TableLike, Value};

use super::path::{self, Path};
use crate::event::Time;

#[derive(Clone, Copy)]
pub struct Table<'t>(pub &'t dyn TableLike);

impl<'t> Table<'t> {
    pub fn text(self, key: &str) -> Option<&'t str> {
        self.0.get(key)?.as_str()
    }

    /// One of the language's own words, which may be in any case.
    pub fn word(self, key: &str) -> Option<String> {
        self.text(key).map(as_word)
    }

    pub fn is_on(self, key: &str) -> bool {
        self.0.get(key).and_then(Item::as_bool).unwrap_or(false)
    }

    pub fn number(self, key: &str) -> Option<u64> {
        self.0.get(key)?.as_integer()?.try_into().ok()
    }

    pub fn duration(self, key: &str) -> Result<Option<Time>> {
        let parse = |text: String| {
            let duration = text.parse::<Span>()?.to_duration(SpanRelativeTo::days_are_24_hours())?;
            anyhow::Ok(duration.as_micros().try_into()?)
        };
        self.word(key).map(parse).transpose().with_context(|| format!("verify cannot read `{key}`"))
    }

    /// A number in the list reads as its digits.
    pub fn texts(self, key: &str) -> Vec<String> {
        let text =
            |item: &Value| item.as_str().map(String::from).or(item.as_integer().map(|it| it.to_string()));
        self.0.get(key).and_then(Item::as_array).into_iter().flatten().filter_map(text).collect()
    }

    pub fn words(self, key: &str) -> Vec<String> {
        self.texts(key).iter().map(|text| as_word(text)).collect()
    }

    pub fn paths(self, key: &str) -> Vec<Path> {
        self.texts(key).iter().map(|text| path::parse(text)).collect()
    }

    pub fn tables(self, key: &str) -> Vec<Self> {
        let item = self.0.get(key);
        let headed = item.and_then(Item::as_array_of_tables).into_iter().flatten().map(|table| Self(table));
        let inline = item.and_then(Item::as_array).into_iter().flatten().filter_map(Value::as_inline_table);
        headed.chain(inline.map(|table| Self(table))).collect()
    }
}

fn as_word(text: &str) -> String {
    text.trim().to_ascii_lowercase()
}
