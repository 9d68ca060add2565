// The command's readers, which refer to each other as modules of the crate's root.

#[allow(dead_code, unused_imports, reason = "the command uses the rest")]
#[path = "../../host-harness/envelope/mod.rs"]
mod envelope;
#[allow(dead_code, unused_imports, reason = "the command uses the rest")]
#[path = "../../host-harness/event/mod.rs"]
mod event;
#[allow(dead_code, unused_imports, reason = "the command uses the rest")]
#[path = "../../host-harness/expand/mod.rs"]
mod expand;
#[allow(dead_code, unused_imports, reason = "the command uses the rest")]
#[path = "../../host-harness/input/mod.rs"]
mod input;
#[allow(dead_code, unused_imports, reason = "the command uses the rest")]
#[path = "../../host-harness/stdio.rs"]
mod stdio;
