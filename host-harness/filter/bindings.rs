//! The types and calls of `wit/auditfold.wit`.

wasmtime::component::bindgen!({ path: "wit", world: "filter" });

pub use exports::auditfold::filter::folding::*;
