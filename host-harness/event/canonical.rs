//! One spelling for equal JSON, whatever a shipper did to its key order, escapes and numbers.

use serde_json::Value;

/// JSON that is too deep to parse stands for itself.
pub fn canonical(json: &str) -> String {
    serde_json::from_str(json).map_or_else(|_| json.into(), spelled)
}

pub(super) fn spelled(mut value: Value) -> String {
    value.sort_all_objects();
    spell_whole_numbers_alike(&mut value);
    value.to_string()
}

fn spell_whole_numbers_alike(value: &mut Value) {
    match value {
        Value::Array(entries) => entries.iter_mut().for_each(spell_whole_numbers_alike),
        Value::Object(members) => members.values_mut().for_each(spell_whole_numbers_alike),
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|it| it.fract() == 0.0 && it.abs() < 9e15) {
                *value = (whole as i64).into();
            }
        }
        _ => {}
    }
}
