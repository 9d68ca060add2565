//! How wasmtime lays out a guest's memory. The build script compiles for it, and the command runs with it.

use wasmtime::Config;

/// wasmtime would reserve over 4 GB of addresses for each instance, which `ulimit -v` can refuse. So the code
/// checks its bounds instead. A memory that outgrows this room is moved; with the default policy none does.
const ROOM_BYTES: u64 = 384 << 20;

pub fn config() -> Config {
    let mut config = Config::new();
    config.memory_reservation(0).memory_reservation_for_growth(ROOM_BYTES).memory_guard_size(64 << 10);
    config
}
