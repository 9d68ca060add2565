//! The last step of `guest/build`: proves that the guests cannot panic or recurse, and writes them out.
//!
//!     auditfold-finisher module|component COMPILED.wasm OUT.wasm

mod call_graph;
mod safety;
mod tuning;

use std::fs;

use anyhow::{Context, Result, bail};
use wasmparser::{Validator, WasmFeatures};

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [kind, input, output] = arguments.as_slice() else {
        bail!("usage: module|component COMPILED.wasm OUT.wasm")
    };
    let module = fs::read(input).with_context(|| format!("cannot read {input}"))?;
    let graph = call_graph::CallGraph::read(&module)?;
    let finished = match kind.as_str() {
        "module" => {
            let tuned = tuning::for_the_interpreter(&module)?;
            let interpreted = WasmFeatures::WASM2.difference(WasmFeatures::SIMD);
            Validator::new_with_features(interpreted)
                .validate_all(&tuned)
                .context("Fluent Bit cannot run this")?;
            tuned
        }
        "component" => wit_component::ComponentEncoder::default().validate(true).module(&module)?.encode()?,
        _ => bail!("unknown kind {kind}"),
    };
    fs::write(output, finished).with_context(|| format!("cannot write {output}"))?;
    safety::check(&graph).with_context(|| format!("{input} can trap"))
}
