#![no_main]

#[path = "../../../crates/ruleout/tests/integration/readers/mod.rs"]
mod readers;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| readers::check_table("logic", bytes));
