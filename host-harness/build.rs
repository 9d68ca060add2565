//! Compiles the prebuilt modules to machine code, so that the command starts in milliseconds.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use wasmtime::{Config, Engine, OptLevel};

#[path = "filter/memory_layout.rs"]
mod memory_layout;

const COMPONENT: &str = "guest/prebuilt/auditfold.component.wasm";
const FLUENT_BIT_MODULE: &str = "guest/prebuilt/auditfold.wasm";

/// Names a folder from `release/compile`.
const COMPILED: &str = "AUDITFOLD_COMPILED";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={COMPONENT}");
    println!("cargo::rerun-if-changed={FLUENT_BIT_MODULE}");
    let out = PathBuf::from(env::var("OUT_DIR")?);

    let component = Engine::new(&settings()?)?.precompile_component(&fs::read(COMPONENT)?)?;
    fs::write(out.join("component.cwasm"), component)?;

    // This module only runs here to be checked, so it can afford to count fuel and to be compiled in haste.
    let compiler = Engine::new(settings()?.consume_fuel(true).cranelift_opt_level(OptLevel::None))?;
    let module = compiler.precompile_module(&fs::read(FLUENT_BIT_MODULE)?)?;
    fs::write(out.join("fluent-bit.cwasm"), module)?;
    copy_code_for_fluent_bit(&out)
}

/// What `init fluent-bit --aot` writes. Without the variable the files are empty, and that command needs `wamrc`.
fn copy_code_for_fluent_bit(out: &Path) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed={COMPILED}");
    let folder = env::var_os(COMPILED).filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let read = |name: &str| {
        let Some(file) = folder.as_ref().map(|folder| folder.join(name)) else { return Ok(Vec::new()) };
        println!("cargo::rerun-if-changed={}", file.display());
        fs::read(&file).map_err(|error| format!("{COMPILED}: {}: {error}", file.display()))
    };
    if folder.is_some() && read("auditfold.wasm")? != fs::read(FLUENT_BIT_MODULE)? {
        return Err(format!("{COMPILED}: it was made from another module; run release/compile again").into());
    }
    for name in ["x86_64.aot", "aarch64.aot"] {
        fs::write(out.join(name), read(name)?)?;
    }
    Ok(())
}

fn settings() -> Result<Config, Box<dyn Error>> {
    let mut config = memory_layout::config();
    // Naming the target keeps out instructions that only the building machine has.
    config.target(&env::var("TARGET")?)?;
    // SAFETY: bounds are still checked. This only leaves out a guard against a hostile guest, and ours are embedded.
    unsafe { config.cranelift_flag_set("enable_heap_access_spectre_mitigation", "false") };
    if env::var("CARGO_CFG_TARGET_ARCH")? == "x86_64" {
        for flag in ["has_sse3", "has_ssse3", "has_sse41", "has_sse42", "has_popcnt"] {
            // SAFETY: these make up x86-64-v2, and wasmtime refuses to load the code on a CPU without them.
            unsafe { config.cranelift_flag_enable(flag) };
        }
    }
    Ok(config)
}
