//! Mutation fuzzing with fixed seeds: each reader satisfies its properties on corrupted input.

use crate::readers;
use std::path::Path;

use fastrand::Rng;

const ITERATION_COUNT: u64 = 1000;
const INSERTED_TOKENS: &[&str] = &[
    "\"",
    "'",
    "\\",
    ",",
    ";",
    "\n",
    "\r",
    " ",
    "(",
    ")",
    "{",
    "}",
    "[",
    "-",
    ".",
    "0",
    "?",
    "é",
    "∧",
    "¬",
    "1e999",
    "18446744073709551616",
];

fn mutate_bytes(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let start = rng.usize(..=bytes.len());
    let end = bytes.len().min(start + rng.usize(..12));
    match rng.u8(..6) {
        0 => drop(bytes.drain(start..end)),
        1 => drop(bytes.splice(start..start, INSERTED_TOKENS[rng.usize(..INSERTED_TOKENS.len())].bytes())),
        2 => drop(bytes.splice(start..end.min(start + 1), [rng.u8(..128)])),
        3 => drop(bytes.splice(start..end.min(start + 1), [rng.u8(b'0'..=b'9')])),
        4 if rng.bool() => bytes.truncate(start),
        _ => {
            let (fragment, destination) = (bytes[start..end].to_vec(), rng.usize(..=bytes.len()));
            bytes.splice(destination..destination, fragment);
        }
    }
}

fn run_mutations(corpus_name: &str, check_input: fn(&[u8])) {
    let corpus_directory =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/integration/readers/seeds").join(corpus_name);
    let seed_inputs: Vec<_> = corpus_directory
        .read_dir()
        .unwrap()
        .map(|entry| std::fs::read(entry.unwrap().path()).unwrap())
        .collect();
    assert!(!seed_inputs.is_empty());
    for (seed_input, iteration) in seed_inputs
        .iter()
        .flat_map(|seed_input| (0..ITERATION_COUNT).map(move |iteration| (seed_input, iteration)))
    {
        let (mut bytes, mut rng) = (seed_input.clone(), Rng::with_seed(iteration));
        (0..iteration % 5).for_each(|_| mutate_bytes(&mut bytes, &mut rng));
        assert!(
            std::panic::catch_unwind(|| check_input(&bytes)).is_ok(),
            "failed on input {:?}",
            String::from_utf8_lossy(&bytes)
        );
    }
}

#[test]
fn formula_reader_handles_mutated_input() {
    run_mutations("formula", readers::check_formula);
}

#[test]
fn logic_reader_handles_mutated_input() {
    run_mutations("logic", |bytes| readers::check_table("logic", bytes));
}

#[test]
fn prolog_reader_handles_mutated_input() {
    run_mutations("prolog", |bytes| readers::check_table("pl", bytes));
}

#[test]
fn arff_reader_handles_mutated_input() {
    run_mutations("arff", |bytes| readers::check_table("arff", bytes));
}

#[test]
fn delimited_reader_handles_mutated_input() {
    run_mutations("delimited", |bytes| readers::check_table("csv", bytes));
}

#[test]
fn json_reader_handles_mutated_input() {
    run_mutations("json", |bytes| readers::check_table("jsonl", bytes));
}

#[test]
fn knowledge_reader_handles_mutated_input() {
    run_mutations("knowledge", readers::check_knowledge);
}

#[test]
fn model_reader_handles_mutated_input() {
    run_mutations("model", readers::check_model);
}
