//! The contract, with each case run through the native engine, the component and the Fluent Bit module.

mod batches;
mod bounds;
mod classes;
mod compact;
mod cost;
mod floods;
mod forms;
mod hosts;
mod journal;
mod log_lines;
mod module;
mod module_faults;
mod module_mistakes;
mod properties;
mod protected;
mod recordings;
mod records;
mod robustness;
mod rules;
mod run;
mod shipper;
mod stamps;
mod strategies;
mod traps;
mod updates;
mod windows;
