//! The filters of a query.

use anyhow::{Result, ensure};

use super::field::Field;
use super::pattern::Pattern;
use super::spread::Period;
use crate::event::{Event, Time, format_time, parse_moment};

#[derive(clap::Args)]
#[command(next_help_heading = "Filters (* is any text; a comma or a repeated flag means \"or\")")]
pub struct Selection {
    /// The caller's name, such as 'system:serviceaccount:kube-system:*'. A comma is part of the name
    #[arg(long, value_parser = Pattern::parse)]
    user: Vec<Pattern>,
    /// Such as get, list or patch
    #[arg(long, value_delimiter = ',', value_parser = Pattern::parse_word)]
    verb: Vec<Pattern>,
    /// Such as pods (with its subresources), pods/exec, apps/deployments, deployments.apps or /healthz
    #[arg(long, value_delimiter = ',', value_parser = Pattern::parse_word)]
    resource: Vec<Pattern>,
    /// The object's namespace
    #[arg(long, short, value_delimiter = ',', value_parser = Pattern::parse)]
    namespace: Vec<Pattern>,
    /// The object's name
    #[arg(long, value_delimiter = ',', value_parser = Pattern::parse)]
    name: Vec<Pattern>,
    /// A response code such as 404, or a class such as 4xx
    #[arg(long, value_delimiter = ',', value_parser = Pattern::parse_code)]
    code: Vec<Pattern>,
    /// From this time on: 2026-03-01T10:05:00Z, "2026-03-01 10:05" in UTC, or 90m for so long ago
    #[arg(long, value_name = "TIME", value_parser = parse_moment)]
    since: Option<Time>,
    /// Up to this time, which is left out
    #[arg(long, value_name = "TIME", value_parser = parse_moment)]
    until: Option<Time>,
}

fn allows(patterns: &[Pattern], text: &str) -> bool {
    patterns.is_empty() || patterns.iter().any(|pattern| pattern.matches(text))
}

impl Selection {
    pub fn period(&self) -> Result<Period> {
        let period =
            Period { since: self.since.unwrap_or(Time::MIN), until: self.until.unwrap_or(Time::MAX) };
        let [since, until] = [period.since, period.until].map(format_time);
        ensure!(period.since < period.until, "--since ({since}) must be before --until ({until})");
        Ok(period)
    }

    /// The fields by which it selects, but for the time.
    pub fn fields(&self) -> Vec<Field> {
        let filters = [
            (Field::User, &self.user),
            (Field::Verb, &self.verb),
            (Field::Resource, &self.resource),
            (Field::Namespace, &self.namespace),
            (Field::Name, &self.name),
            (Field::Code, &self.code),
        ];
        filters.into_iter().filter(|(_, patterns)| !patterns.is_empty()).map(|(field, _)| field).collect()
    }

    /// By all but its time.
    pub fn takes(&self, event: &Event) -> bool {
        self.takes_request(event) && self.takes_name(&event.object_ref.name) && self.takes_collection(event)
    }

    /// By who asked, for what, and with which answer.
    pub fn takes_request(&self, event: &Event) -> bool {
        allows(&self.user, &event.user.username)
            && allows(&self.verb, &event.verb)
            && (self.code.is_empty() || allows(&self.code, &Field::Code.of(event)))
    }

    pub fn takes_name(&self, name: &str) -> bool {
        allows(&self.name, name)
    }

    /// By its namespace and its resource.
    pub fn takes_collection(&self, event: &Event) -> bool {
        allows(&self.namespace, &event.object_ref.namespace)
            && (self.resource.is_empty() || self.takes_resource(event))
    }

    fn takes_resource(&self, event: &Event) -> bool {
        let target = &event.object_ref;
        let (resource, subresource) = (&*target.resource, &*target.subresource);
        if resource.is_empty() {
            return allows(&self.resource, event.path());
        }
        let group = if target.api_group.is_empty() { "core" } else { &target.api_group };
        let spellings: [&[&str]; 3] = [&[resource], &[group, "/", resource], &[resource, ".", group]];
        let mut text = String::with_capacity(group.len() + resource.len() + subresource.len() + 2);
        spellings.into_iter().any(|parts| {
            text.clear();
            text.extend(parts.iter().copied());
            allows(&self.resource, &text) || {
                text.extend(["/", subresource]);
                !subresource.is_empty() && allows(&self.resource, &text)
            }
        })
    }
}
