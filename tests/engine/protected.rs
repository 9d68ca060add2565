//! What is never folded unless a rule names it.

use super::hosts::{component, folding_rule};
use crate::support::events::Event;
use crate::support::protected::{Row, rows};

const FOLD_ALL: &str = "[[rule]]\nname = \"all\"\naction = \"fold\"\nwrites = \"any\"\n";

#[test]
fn each_event_of_the_table_has_its_protections_and_passes_even_a_rule_that_folds_everything() {
    let mut component = component(FOLD_ALL);
    for Row { protections, event } in rows() {
        let line = event.line(0, 0.0);
        assert_eq!(component.inspect(line.as_bytes()).unwrap().unwrap().protections, protections, "{line}");
        let reason = protections.first().map_or("first".into(), |name| format!("protected:{name}"));
        assert_eq!(component.handle_traced(line.as_bytes()).unwrap().verdicts[0].reason, reason, "{line}");
    }
}

#[test]
fn a_rule_reaches_the_protections_that_it_names_and_no_others() {
    let policy = format!("{FOLD_ALL}reach_protected = [\"forbidden\"]");
    assert_eq!(folding_rule(&policy, &Event::read().code(403)).unwrap(), "all");
    assert_eq!(folding_rule(&policy, &Event::read().code(403).by("someone@example.com")), None);
    assert_eq!(folding_rule(&policy, &Event::new("get", "/secrets", "key").code(403)), None);
    let person = Event::read().by("someone@example.com");
    assert_eq!(folding_rule(&format!("{FOLD_ALL}reach_protected = true"), &person).unwrap(), "all");
}

#[test]
fn a_resumed_watch_of_secrets_folds() {
    let watch = Event::new("watch", "/secrets", "").query("resourceVersion=5&watch=true");
    assert_eq!(folding_rule("", &watch).unwrap(), "watch");
}

#[test]
fn a_policy_can_name_more_machines() {
    assert_eq!(folding_rule("machines = [\"bot:*\"]", &Event::read().by("bot:deploy")).unwrap(), "read");
}
