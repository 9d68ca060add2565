//! A suggested rule, and its text as TOML.

use std::collections::BTreeSet;

use toml_edit::{Array, Table, Value};

use super::noise::{Noise, NoiseKind};
use super::stream::{Outcome, Stream};

const MAX_LIST_WIDTH: usize = 92;

/// What a rule matches besides its stream. An empty list matches anything.
#[derive(Clone, Default, PartialEq)]
pub struct Matchers {
    pub namespaces: Vec<String>,
    pub names: Vec<String>,
    pub source_ips: Vec<String>,
    pub user_agents: Vec<String>,
    pub parameters: Vec<String>,
}

/// When a successful write may fold, the most careful first.
#[derive(Clone, Copy, PartialEq)]
pub enum Writes {
    Consecutive,
    Cycle,
    Any,
}

#[derive(Clone)]
pub struct Rule {
    pub name: String,
    pub stream: Stream,
    /// Whether it also matches the same requests at other stages and with other answers.
    pub every_outcome: bool,
    pub matchers: Matchers,
    pub noise: Vec<Noise>,
    pub writes: Writes,
    pub window: Option<&'static str>,
}

impl Rule {
    pub fn toml(&self) -> String {
        let Self { stream, matchers, .. } = self;
        let one = |text: &str| list(Some(text).filter(|text| !text.is_empty()).as_slice());
        let target = if stream.resource.starts_with('/') { "non_resource_urls" } else { "resources" };
        let codes = match stream.outcome {
            Outcome::Refused(code) => Some(Value::from_iter([i64::from(code)])),
            Outcome::Written | Outcome::DryRun if !self.every_outcome => one("2xx"),
            _ => None,
        };
        let writes = match self.writes {
            Writes::Consecutive => None,
            Writes::Cycle => Some("cycle"),
            Writes::Any => Some("any"),
        };
        let entries = [
            ("name", Some(string(&self.name))),
            ("users", one(&stream.user)),
            ("source_ips", list(&matchers.source_ips)),
            ("user_agents", list(&matchers.user_agents)),
            ("verbs", one(&stream.verb)),
            (target, one(&stream.resource)),
            ("namespaces", list(&matchers.namespaces)),
            ("names", list(&matchers.names)),
            ("parameters", list(&matchers.parameters)),
            ("stages", one("RequestReceived").filter(|_| stream.outcome == Outcome::Received)),
            ("codes", codes),
            // Without this, a quieter audit policy would make the rule fold writes that it cannot see into.
            ("levels", one(&stream.level).filter(|_| stream.outcome == Outcome::Written)),
            ("action", Some(string("fold"))),
            ("writes", writes.map(string)),
            ("window", self.window.map(string)),
            ("reach_protected", list(&stream.protections)),
            ("ignore", column(self.ignored().iter().map(|(path, sort)| (&**path, Some(describe(*sort)))))),
        ];
        let table: Table = entries.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
        format!("[[rule]]\n{table}")
    }

    /// A path that is noise in both bodies is named once.
    fn ignored(&self) -> Vec<(String, NoiseKind)> {
        let all: BTreeSet<&str> = self.noise.iter().map(|noise| noise.pattern.as_str()).collect();
        let in_both =
            |rest: &&str| ["request", "response"].iter().all(|body| all.contains(&*format!("{body}{rest}")));
        let mut ignored: Vec<(String, NoiseKind)> = Vec::new();
        // Ignoring the name also takes it out of the URI, and leaves the query to be compared.
        let is_implied = |noise: &&Noise| noise.pattern == "requestURI" && all.contains("objectRef.name");
        for Noise { pattern, sort, .. } in self.noise.iter().filter(|noise| !is_implied(noise)) {
            let rest = pattern.strip_prefix("request").or(pattern.strip_prefix("response")).filter(in_both);
            let pattern = rest.map_or_else(|| pattern.clone(), |rest| format!("*{rest}"));
            if ignored.iter().all(|(known, _)| *known != pattern) {
                ignored.push((pattern, *sort));
            }
        }
        ignored.sort_by_key(|(_, sort)| *sort == NoiseKind::Bookkeeping);
        ignored
    }
}

fn describe(sort: NoiseKind) -> &'static str {
    match sort {
        NoiseKind::Bookkeeping => "kept up by the API server",
        NoiseKind::Time => "a time",
        NoiseKind::Counter => "a counter",
        NoiseKind::Measurement => "a measurement",
        NoiseKind::Generated | NoiseKind::Random => "a generated value",
        NoiseKind::Message => "a message with a time, a number or a generated name in it",
        NoiseKind::Document => "a long text that is never the same twice",
    }
}

/// On one line if it fits. Nothing if it is empty.
fn list(texts: &[impl AsRef<str>]) -> Option<Value> {
    let line = Value::from_iter(texts.iter().map(|text| string(text.as_ref())));
    match texts.len() {
        0 => None,
        2.. if line.to_string().len() > MAX_LIST_WIDTH => {
            column(texts.iter().map(|text| (text.as_ref(), None)))
        }
        _ => Some(line),
    }
}

/// A list with a line for each text and its comment. Nothing if it is empty.
fn column<'a>(lines: impl Iterator<Item = (&'a str, Option<&'a str>)>) -> Option<Value> {
    let (mut array, mut line_end) = (Array::new(), String::from("\n"));
    for (text, comment) in lines {
        array.push_formatted(string(text).decorated(format!("{line_end}    "), ""));
        line_end = comment.map_or("\n".into(), |comment| format!(" # {comment}\n"));
    }
    array.set_trailing_comma(true);
    array.set_trailing(line_end);
    (!array.is_empty()).then(|| array.into())
}

/// In printable ASCII, so that a name from the log cannot hide or reorder the text around it.
fn string(text: &str) -> Value {
    let is_plain = |character: char| matches!(character, ' '..='~');
    if text.chars().all(is_plain) {
        return text.into();
    }
    let escaped = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        _ if is_plain(character) => character.to_string(),
        _ => format!("\\U{:08X}", u32::from(character)),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
        .parse()
        .expect("every character is escaped")
}
