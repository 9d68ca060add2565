//! A policy as `verify` reads it: the same TOML files as the filter's, with none of its code.

mod matcher;
mod path;
pub mod pattern;
mod rule;
mod table;
mod timing;
mod trails;

use anyhow::Result;
use toml_edit::DocumentMut;

pub use path::Step;
pub use rule::{Action, Rule, Sample, Writes};
use table::Table;
pub use timing::Timing;
pub use trails::Trails;

use crate::event::{MINUTE, Time};

macro_rules! configs {
    ($folder:literal: $($name:literal),+) => {
        [$(($name, include_str!(concat!("../../../configs/", $folder, "/", $name, ".toml")))),+]
    };
}

const BUILT_IN: [(&str, &str); 3] = configs!("builtin": "known-loops", "classes", "machines");

const PRESETS: [(&str, &str); 7] = configs!("presets":
    "forbidden-loops", "secret-polling", "argo-cd", "flux", "cert-manager", "keda", "cluster-autoscaler");

const RELEASED: &str = include_str!("released.toml");

pub const LOG_LINES: &str = "log-lines";

pub struct Policy {
    /// In the order in which they are tried.
    pub rules: Vec<Rule>,
    /// They stand beside the built-in rules of the same name, for counts that an earlier release wrote.
    pub released_rules: Vec<Rule>,
    pub machines: Vec<String>,
    pub folds_log_lines: bool,
    pub ignored_log_fields: Vec<String>,
    pub is_dry_run: bool,
    pub timing: Timing,
    pub full_body_every: Time,
}

impl Policy {
    /// The empty text is the default policy.
    pub fn read(text: &str) -> Result<Self> {
        let document: DocumentMut = text.parse()?;
        let settings = Table(document.as_table());
        let presets = settings.words("presets");
        let mut policy = Self {
            rules: Vec::new(),
            released_rules: rules_in(Table(RELEASED.parse::<DocumentMut>()?.as_table()), false, settings)?,
            machines: Vec::new(),
            folds_log_lines: presets.iter().any(|name| name == LOG_LINES),
            ignored_log_fields: settings.texts("ignore_log_fields"),
            is_dry_run: settings.is_on("dry_run"),
            timing: Timing::read(None, settings)?,
            full_body_every: settings.duration("full_body_every")?.unwrap_or(60 * MINUTE),
        };
        policy.add(settings, true, settings)?;
        let chosen = PRESETS.iter().filter(|(name, _)| presets.iter().any(|preset| preset == name));
        let built_in =
            BUILT_IN.iter().filter(|(name, _)| *name != "known-loops" || !settings.is_on("strict"));
        for (_, text) in chosen.chain(built_in) {
            policy.add(Table(text.parse::<DocumentMut>()?.as_table()), false, settings)?;
        }
        Ok(policy)
    }

    fn add(&mut self, file: Table, is_users: bool, settings: Table) -> Result<()> {
        self.machines.extend(file.texts("machines"));
        self.rules.extend(rules_in(file, is_users, settings)?);
        Ok(())
    }
}

fn rules_in(file: Table, is_users: bool, settings: Table) -> Result<Vec<Rule>> {
    (1..)
        .zip(file.tables("rule"))
        .map(|(number, table)| Rule::read(table, number, is_users, settings))
        .collect()
}
