//! Reads a Policy's YAML, and refuses what the API server refuses or only warns of.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde::de::{Error, IgnoredAny};
use serde_norway::Value;

use super::checked::{FromWord, Keys, Mapping, Switch, Word};
use super::language::{
    AuditPolicy, GroupResources, Keyword, Level, Rule, Selector, Setting, Stage, is_group_name,
};

pub fn parse(text: &str) -> Result<AuditPolicy, serde_norway::Error> {
    let mut documents = serde_norway::Deserializer::from_str(text);
    let first = documents.next().ok_or_else(|| serde_norway::Error::custom("the file is empty"))?;
    let Mapping(policy) = match Mapping::<PolicyKeys>::deserialize(first) {
        // Merge keys are resolved on a tree, which no longer knows its lines.
        Err(error) if error.to_string().contains("unknown field `<<`") => {
            let mut tree: Value = serde_norway::from_str(text)?;
            tree.apply_merge()?;
            Mapping::deserialize(tree)?
        }
        parsed => parsed?,
    };
    for document in documents {
        Option::<Mapping<SecondDocument>>::deserialize(document)?;
    }
    Ok(policy.into())
}

impl<T: Keyword> FromWord for T {
    fn read(word: &str) -> Result<Self, String> {
        let names: Vec<&str> = T::ALL.iter().map(|keyword| keyword.name()).collect();
        let problem = || format!("`{word}` is no {}; write one of {}", T::WHAT, names.join(", "));
        T::named(word).ok_or_else(problem)
    }
}

macro_rules! checked_words {
    ($($name:ident: $is_valid:expr, $problem:literal;)+) => {$(
        #[derive(Default)]
        struct $name(#[allow(dead_code)] String);

        impl FromWord for $name {
            fn read(word: &str) -> Result<Self, String> {
                let is_valid: fn(&str) -> bool = $is_valid;
                if is_valid(word) { Ok(Self(word.into())) } else { Err(format!("`{word}` {}", $problem)) }
            }
        }
    )+};
}

checked_words! {
    Version: |word| word == "audit.k8s.io/v1", "is not audit.k8s.io/v1, the only version since Kubernetes 1.24";
    Kind: |word| word == "Policy", "is not Policy; this must be the API server's --audit-policy-file";
    Group: |word| word == "*" || is_group_name(word),
        "is no API group: write its name in lower case and without a version, or \"\" for the core group";
    Url: |word| word == "*" || (word.starts_with('/') && !word.strip_suffix('*').unwrap_or(word).contains('*')),
        "is no URL pattern: it must start with /, and may have a * only at its end";
}

type Words<T> = Option<Vec<Word<T>>>;

fn each<T>(words: Words<T>) -> impl Iterator<Item = T> {
    words.into_iter().flatten().map(|word| word.0)
}

fn has_any<T>(list: &Option<Vec<T>>) -> bool {
    list.as_ref().is_some_and(|list| !list.is_empty())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct PolicyKeys {
    api_version: Option<Word<Version>>,
    kind: Option<Word<Kind>>,
    #[serde(rename = "metadata")]
    _metadata: Option<IgnoredAny>,
    omit_stages: Words<Stage>,
    omit_managed_fields: Option<Switch>,
    rules: Option<Vec<Mapping<RuleKeys>>>,
}

impl Keys for PolicyKeys {
    const WHAT: &str = "an audit Policy, which starts with `apiVersion: audit.k8s.io/v1`";

    fn check(&self) -> Result<(), &'static str> {
        self.api_version.as_ref().ok_or("the Policy lacks `apiVersion: audit.k8s.io/v1`")?;
        self.kind.as_ref().ok_or("the Policy lacks `kind: Policy`")?;
        has_any(&self.rules).then_some(()).ok_or("the Policy has no rules")
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct RuleKeys {
    level: Option<Word<Level>>,
    users: Words<String>,
    user_groups: Words<String>,
    verbs: Words<String>,
    namespaces: Words<String>,
    resources: Option<Vec<Mapping<ResourceKeys>>>,
    #[serde(rename = "nonResourceURLs")]
    non_resource_urls: Words<Url>,
    omit_stages: Words<Stage>,
    omit_managed_fields: Option<Switch>,
}

impl Keys for RuleKeys {
    const WHAT: &str = "a rule, such as `level: Metadata`";

    fn check(&self) -> Result<(), &'static str> {
        self.level.as_ref().ok_or("the rule has no level")?;
        if has_any(&self.non_resource_urls) && (has_any(&self.resources) || has_any(&self.namespaces)) {
            return Err("a rule cannot have nonResourceURLs beside resources or namespaces; make two rules");
        }
        Ok(())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ResourceKeys {
    group: Option<Word<Group>>,
    resources: Words<String>,
    resource_names: Words<String>,
}

impl Keys for ResourceKeys {
    const WHAT: &str = "a group with its resources, such as `{group: \"\", resources: [pods]}`";

    fn check(&self) -> Result<(), &'static str> {
        let is_valid = !has_any(&self.resource_names) || has_any(&self.resources);
        is_valid.then_some(()).ok_or("resourceNames needs resources beside it")
    }
}

#[derive(Deserialize)]
struct SecondDocument {}

impl Keys for SecondDocument {
    const WHAT: &str = "the end of the file";

    fn check(&self) -> Result<(), &'static str> {
        Err("the API server reads only the first YAML document of the file; remove this one")
    }
}

impl From<PolicyKeys> for AuditPolicy {
    fn from(policy: PolicyKeys) -> Self {
        let omit_stages: BTreeSet<Stage> = each(policy.omit_stages).collect();
        let omit_managed_fields = policy.omit_managed_fields.is_some_and(|switch| switch.0);
        let group = |Mapping(keys): Mapping<ResourceKeys>| GroupResources {
            group: keys.group.map(|Word(Group(name))| name).unwrap_or_default(),
            resources: each(keys.resources).collect(),
            resource_names: each(keys.resource_names).collect(),
        };
        let rule = |Mapping(keys): Mapping<RuleKeys>| Rule {
            selector: Selector {
                users: each(keys.users).collect(),
                user_groups: each(keys.user_groups).collect(),
                verbs: each(keys.verbs).collect(),
                namespaces: each(keys.namespaces).collect(),
                resources: keys.resources.into_iter().flatten().map(group).collect(),
                non_resource_urls: each(keys.non_resource_urls).map(|Url(url)| url).collect(),
            },
            setting: Setting {
                level: keys.level.map(|level| level.0).unwrap_or_default(),
                omit_stages: each(keys.omit_stages).chain(omit_stages.iter().copied()).collect(),
                omit_managed_fields: keys.omit_managed_fields.map_or(omit_managed_fields, |switch| switch.0),
            },
        };
        let rules = policy.rules.into_iter().flatten().map(rule).collect();
        Self { rules, omit_stages, omit_managed_fields }
    }
}
