//! Respells a module so that Fluent Bit's interpreter, WAMR, takes fewer steps for the same meaning.

use anyhow::Result;
use wasm_encoder::reencode::{Error, Reencode};
use wasm_encoder::{CodeSection, Module};
use wasmparser::{CustomSectionReader, FunctionBody, Operator, Parser};

pub fn for_the_interpreter(module: &[u8]) -> Result<Vec<u8>> {
    let mut tuned = Module::new();
    Tuner.parse_core_module(&mut tuned, Parser::new(0), module)?;
    Ok(tuned.finish())
}

struct Tuner;

impl Reencode for Tuner {
    type Error = std::convert::Infallible;

    fn parse_function_body(&mut self, code: &mut CodeSection, body: FunctionBody) -> Result<(), Error> {
        let mut function = self.new_function_with_parsed_locals(&body)?;
        for operator in body.get_operators_reader()? {
            match operator? {
                // WAMR's loader merges a set into the instruction before it, and a get into the one that uses
                // it. A tee stays a step of its own.
                Operator::LocalTee { local_index } => {
                    function.instructions().local_set(local_index).local_get(local_index);
                }
                other => _ = function.instruction(&self.instruction(other)?),
            }
        }
        code.function(&function);
        Ok(())
    }

    /// Names are needed for the check of panics, but would only fill a ConfigMap.
    fn parse_custom_section(&mut self, _: &mut Module, _: CustomSectionReader) -> Result<(), Error> {
        Ok(())
    }
}
