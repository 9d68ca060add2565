//! The paths of fields, as a rule's `ignore` takes them.

/// Whether the path can go into a rule as it is. Keys that needed escapes are left alone.
pub fn is_nameable(path: &str) -> bool {
    !path.contains('\\') && !path.contains("\"\"")
}

/// The keys and `[index]` steps of a nameable path. Keys keep their quotes.
pub fn steps(path: &str) -> Vec<&str> {
    let (mut steps, mut start, mut quoted) = (Vec::new(), 0, false);
    for (at, byte) in path.bytes().enumerate() {
        quoted ^= byte == b'"';
        if !quoted && matches!(byte, b'.' | b'[') {
            steps.push(&path[start..at]);
            start = at + usize::from(byte == b'.');
        }
    }
    steps.push(&path[start..]);
    steps
}

pub fn joined(steps: &[&str]) -> String {
    let mut path = String::new();
    for step in steps {
        if !path.is_empty() && !step.starts_with('[') {
            path.push('.');
        }
        path.push_str(step);
    }
    path
}

/// Whether ignoring `pattern`, in which a whole step may be `*` or `[*]`, ignores `path`.
pub fn covers(pattern: &str, path: &str) -> bool {
    let (pattern, path) = (steps(pattern), steps(path));
    pattern.len() <= path.len()
        && pattern.iter().zip(path).all(|(&wanted, step)| wanted == step || wanted == wildcard_for(step))
}

pub fn wildcard_for(step: &str) -> &'static str {
    if step.starts_with('[') { "[*]" } else { "*" }
}
