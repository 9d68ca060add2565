//! A suggested rule, and its text as TOML.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::noise::{Noise, Sort};
use super::stream::{Outcome, Stream};

/// What a rule matches besides its stream. An empty list matches anything.
#[derive(Clone, Default, PartialEq)]
pub struct Pins {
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
    pub pins: Pins,
    pub noise: Vec<Noise>,
    pub writes: Writes,
    pub window: Option<&'static str>,
}

impl Rule {
    pub fn toml(&self) -> String {
        let Self { stream, pins, .. } = self;
        let mut text = format!("[[rule]]\nname = {}\n", string(&self.name));
        let one = |value: &str| Vec::from_iter((!value.is_empty()).then(|| value.to_owned()));
        let target = if stream.resource.starts_with('/') { "non_resource_urls" } else { "resources" };
        list(&mut text, "users", &one(&stream.user));
        list(&mut text, "source_ips", &pins.source_ips);
        list(&mut text, "user_agents", &pins.user_agents);
        list(&mut text, "verbs", &one(&stream.verb));
        list(&mut text, target, &one(&stream.resource));
        list(&mut text, "namespaces", &pins.namespaces);
        list(&mut text, "names", &pins.names);
        list(&mut text, "parameters", &pins.parameters);
        match stream.outcome {
            Outcome::Received => text.push_str("stages = [\"RequestReceived\"]\n"),
            Outcome::Refused(code) => text.push_str(&format!("codes = [{code}]\n")),
            Outcome::Written | Outcome::DryRun if !self.every_outcome => text.push_str("codes = [\"2xx\"]\n"),
            _ => {}
        }
        if matches!(stream.outcome, Outcome::Written) {
            // Without this, a quieter audit policy would make the rule fold writes that it cannot see into.
            list(&mut text, "levels", &one(&stream.level));
        }
        text.push_str("action = \"fold\"\n");
        text.push_str(match self.writes {
            Writes::Consecutive => "",
            Writes::Cycle => "writes = \"cycle\"\n",
            Writes::Any => "writes = \"any\"\n",
        });
        if let Some(window) = self.window {
            let _ = writeln!(text, "window = \"{window}\"");
        }
        list(&mut text, "reach_protected", &stream.protections);
        if !self.noise.is_empty() {
            text.push_str("ignore = [\n");
            for (pattern, sort) in self.ignored() {
                let _ = writeln!(text, "    {}, # {}", string(&pattern), describe(sort));
            }
            text.push_str("]\n");
        }
        text
    }

    /// A path that is noise in both bodies is named once.
    fn ignored(&self) -> Vec<(String, Sort)> {
        let all: BTreeSet<&str> = self.noise.iter().map(|noise| noise.pattern.as_str()).collect();
        let in_both =
            |rest: &&str| ["request", "response"].iter().all(|body| all.contains(&*format!("{body}{rest}")));
        let mut ignored: Vec<(String, Sort)> = Vec::new();
        // Ignoring the name also takes it out of the URI, and leaves the query to be compared.
        let is_implied = |noise: &&Noise| noise.pattern == "requestURI" && all.contains("objectRef.name");
        for Noise { pattern, sort, .. } in self.noise.iter().filter(|noise| !is_implied(noise)) {
            let rest = pattern.strip_prefix("request").or(pattern.strip_prefix("response")).filter(in_both);
            let pattern = rest.map_or_else(|| pattern.clone(), |rest| format!("*{rest}"));
            if ignored.iter().all(|(known, _)| *known != pattern) {
                ignored.push((pattern, *sort));
            }
        }
        ignored.sort_by_key(|(_, sort)| *sort == Sort::Bookkeeping);
        ignored
    }
}

fn describe(sort: Sort) -> &'static str {
    match sort {
        Sort::Bookkeeping => "kept up by the API server",
        Sort::Time => "a time",
        Sort::Counter => "a counter",
        Sort::Measurement => "a measurement",
        Sort::Generated | Sort::Random => "a generated value",
        Sort::Message => "a message with a time, a number or a generated name in it",
        Sort::Document => "a long text that is never the same twice",
    }
}

fn list(text: &mut String, key: &str, values: &[String]) {
    let values: Vec<String> = values.iter().map(|value| string(value)).collect();
    let _ = match values.join(", ") {
        line if line.is_empty() => Ok(()),
        line if line.len() <= 90 || values.len() == 1 => writeln!(text, "{key} = [{line}]"),
        _ => writeln!(text, "{key} = [\n    {},\n]", values.join(",\n    ")),
    };
}

/// A TOML string in printable ASCII, whatever the text holds.
fn string(text: &str) -> String {
    let is_plain = |character: char| matches!(character, ' '..='~');
    if text.contains('"') && !text.contains('\'') && text.chars().all(is_plain) {
        return format!("'{text}'");
    }
    let escaped = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        _ if is_plain(character) => character.to_string(),
        _ => format!("\\U{:08X}", u32::from(character)),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}
