//! The run counts of `ask`, compared with simulations of ddmin and QuickXplain.
//!
//! `cargo bench --bench ask [-- SEARCH_COUNT [TABLE...]]`, where a table is one of `flags`, `matrix`, `flaky`,
//! `items`, `pool` and `time`. `pool` needs `RULEOUT_POOL`, the path of a table of nominal columns.

#[path = "../tests/integration/ask_support/mod.rs"]
mod ask_support;

use std::collections::HashSet;
use std::time::{Duration, Instant};

use ask_support::{
    BUILD_MATRIX, create_flag_session, create_session, measure_searches, plant_causes, search_flaky_cause,
    search_items,
};
use fastrand::Rng;
use rayon::prelude::*;
use ruleout::ask::{AskOptions, AskResult, Session, State, ask};
use ruleout::logic::{Condition, Definition, Predicate, Row, Rule};
use ruleout::search::Budget;
use ruleout::table::RawTable;

const ON_OFF: &str = r#"["off", "on"]"#;

/// A test that fails when all `required_flags` are set. A subset that is tested twice counts as one run.
struct FailureOracle {
    required_flags: Vec<usize>,
    tested_subsets: HashSet<Vec<usize>>,
}

impl FailureOracle {
    fn test_subset(&mut self, flags: &[usize]) -> bool {
        let mut flags = flags.to_vec();
        flags.sort_unstable();
        let fails = self.required_flags.iter().all(|flag| flags.contains(flag));
        self.tested_subsets.insert(flags);
        fails
    }
}

/// Zeller and Hildebrandt's delta debugging: tests each subset, then each complement, then doubles the granularity.
fn run_ddmin(oracle: &mut FailureOracle, mut flags: Vec<usize>) -> Vec<usize> {
    let mut granularity = 2;
    while flags.len() > 1 {
        let compute_offset = |part: usize| part * flags.len() / granularity;
        let mut subsets =
            (0..granularity).map(|part| (flags[compute_offset(part)..compute_offset(part + 1)].to_vec(), 2));
        let mut complements = (0..granularity).map(|part| {
            ([&flags[..compute_offset(part)], &flags[compute_offset(part + 1)..]].concat(), granularity - 1)
        });
        match subsets.by_ref().chain(&mut complements).find(|(flags, _)| oracle.test_subset(flags)) {
            Some((subset, next_granularity)) => (flags, granularity) = (subset, next_granularity.max(2)),
            None if granularity < flags.len() => granularity = (2 * granularity).min(flags.len()),
            None => break,
        }
    }
    flags
}

/// Junker's QuickXplain: returns the `candidates` that a failure requires in addition to `background`.
fn run_quickxplain(
    oracle: &mut FailureOracle,
    background: &[usize],
    background_changed: bool,
    candidates: &[usize],
) -> Vec<usize> {
    if background_changed && oracle.test_subset(background) {
        return Vec::new();
    }
    if candidates.len() == 1 {
        return candidates.to_vec();
    }
    let (first, second) = candidates.split_at(candidates.len() / 2);
    let second_conflict = run_quickxplain(oracle, &[background, first].concat(), true, second);
    let first_conflict =
        run_quickxplain(oracle, &[background, &second_conflict].concat(), !second_conflict.is_empty(), first);
    [first_conflict, second_conflict].concat()
}

fn measure_mean_runs(
    flag_count: usize,
    cause_length: usize,
    method: fn(&mut FailureOracle, Vec<usize>) -> Vec<usize>,
) -> f64 {
    const SEARCH_COUNT: u64 = 1_000;
    let runs = (0..SEARCH_COUNT).map(|seed| {
        let mut required_flags = Rng::with_seed(seed).choose_multiple(0..flag_count, cause_length);
        required_flags.sort_unstable();
        let mut oracle = FailureOracle { required_flags, tested_subsets: HashSet::new() };
        assert_eq!(method(&mut oracle, (0..flag_count).collect()), oracle.required_flags);
        oracle.tested_subsets.len()
    });
    runs.sum::<usize>() as f64 / SEARCH_COUNT as f64
}

/// The mean and the maximum time to select an experiment among 1,000 options.
fn measure_selection_time(cause_count: usize) -> (Duration, Duration) {
    let mut session = create_flag_session(1_000, ON_OFF);
    let planted = plant_causes(&mut session, cause_count, 3, &mut Rng::with_seed(1));
    let mut times = Vec::new();
    loop {
        let start = Instant::now();
        let next = session.next(&AskOptions::default(), 1).pop();
        times.push(start.elapsed());
        let Some(next) = next else { break };
        let fails = planted.covers(session.schema(), &next.configuration).unwrap();
        session.record(&next.configuration, fails.into()).unwrap();
    }
    (times.iter().sum::<Duration>() / times.len() as u32, times.into_iter().max().unwrap())
}

/// Plants two rules that each cover 5 % to 40 % of `pool`, and asks for at most 150 labels.
/// Returns whether the answer labels 99 % of the pool correctly, and the result.
fn search_pool(pool: &RawTable, seed: u64) -> (bool, AskResult) {
    let (mut session, mut rng) =
        (Session::open(None, Some(pool), &Default::default()).unwrap(), Rng::with_seed(seed));
    let schema = session.schema().clone();
    let table = pool.apply_schema(&schema).unwrap();
    let sample_rule = || {
        let settings = table.row(rng.usize(..table.row_count())).into_iter();
        let conditions =
            settings.filter_map(|(name, value)| Some(Condition::new(&name, Predicate::Equal(value?))));
        let length = rng.usize(1..=3);
        Rule::from_iter(rng.choose_multiple(conditions, length))
    };
    let compute_share =
        |rule: &Rule| table.evaluate_rule(rule).unwrap().count() as f64 / table.row_count() as f64;
    let rules = std::iter::repeat_with(sample_rule).filter(|rule| (0.05..0.4).contains(&compute_share(rule)));
    let planted = Definition::from_iter(rules.take(2));
    let options = AskOptions { max_runs: 150, ..AskOptions::default() };
    let label_row = |row: &Row| Ok(planted.covers(&schema, row)?.into());
    let result = ask(&mut session, &options, &Budget::default(), label_row).unwrap();
    let errors = &table.evaluate_definition(&planted).unwrap()
        ^ &table.evaluate_definition(&result.fit.definition).unwrap();
    (100 * errors.count() <= table.row_count(), result)
}

const SUMMARY_HEADER: &str =
    "| Mean runs | Max runs | Right | Settled and wrong |\n| --- | --- | --- | --- | --- |";

/// Prints one table row for `search`, which takes a seed and returns whether its result is right.
fn print_summary(title: &str, search_count: u64, search: impl Fn(u64) -> (bool, AskResult) + Sync) {
    let first_seed = std::env::var("RULEOUT_FIRST_SEED").map_or(0, |seed| seed.parse().unwrap());
    let results: Vec<_> = (first_seed..first_seed + search_count).into_par_iter().map(&search).collect();
    let runs = results.iter().map(|(_, result)| result.runs);
    println!(
        "| {title} | {:.1} | {} | {} of {search_count} | {} |",
        runs.clone().sum::<usize>() as f64 / search_count as f64,
        runs.max().unwrap_or(0),
        results.iter().filter(|(is_right, _)| *is_right).count(),
        results.iter().filter(|(is_right, result)| !is_right && result.state == State::Settled).count(),
    );
}

fn print_flaky_table(search_count: u64) {
    println!("`lto = on and threads >= k` among five options, from one failure, with defaults\n");
    println!("| Failure rate {SUMMARY_HEADER}");
    for percent in [100, 90, 70, 50, 30] {
        print_summary(&format!("{percent} %"), search_count, |seed| {
            search_flaky_cause(f64::from(percent) / 100.0, seed)
        });
    }
}

fn print_item_table(search_count: u64) {
    println!("Lists of items, from no runs, with defaults\n\n| Causes {SUMMARY_HEADER}");
    for (title, item_count, shapes) in [
        ("1 item of 300", 300, &[(1, 0)][..]),
        ("A polluting test and its victim, of 300", 300, &[(2, 0)]),
        ("1 present and 1 absent item, of 100", 100, &[(1, 1)]),
        ("8 separate items of 100", 100, &[(1, 0); 8]),
    ] {
        print_summary(title, search_count, |seed| search_items(item_count, shapes, seed));
    }
}

fn print_pool_table(search_count: u64) {
    let Some(path) = std::env::var_os("RULEOUT_POOL") else { return };
    let pool = RawTable::read(std::path::Path::new(&path), &Default::default()).unwrap();
    println!("A pool with two planted rules; right means 99 % of its rows\n\n| Pool {SUMMARY_HEADER}");
    print_summary(&format!("{} rows", pool.row_count()), search_count, |seed| search_pool(&pool, seed));
}

fn main() {
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|argument| !argument.starts_with('-')));
    let search_count = arguments.first().map_or(100, |count| count.parse().unwrap());
    for (name, print_table) in [
        ("flags", print_flag_table as fn(u64)),
        ("matrix", print_matrix_table),
        ("flaky", print_flaky_table),
        ("items", print_item_table),
        ("pool", print_pool_table),
        ("time", |_| print_selection_times()),
    ] {
        if arguments.len() < 2 || arguments.iter().any(|argument| argument == name) {
            print_table(search_count);
            println!();
        }
    }
}

fn print_flag_table(search_count: u64) {
    println!("Mean runs to find k required flags of n, from one failure, with no spot checks");
    println!("{:>7} {:>7} {:>12} {:>8} {:>6}", "n, k", "ddmin", "QuickXplain", "ruleout", "exact");
    for (flag_count, cause_length) in [(20, 2), (100, 3), (200, 4)] {
        let options = AskOptions { spot_checks: Some(0), ..AskOptions::default() };
        let (runs, exact) = measure_searches(
            &create_flag_session(flag_count, ON_OFF),
            (1, cause_length),
            &options,
            0.0,
            0..search_count,
        );
        let ddmin_runs = measure_mean_runs(flag_count, cause_length, run_ddmin);
        let quickxplain_runs = measure_mean_runs(flag_count, cause_length, |oracle, flags| {
            run_quickxplain(oracle, &[], false, &flags)
        });
        println!(
            "{flag_count:>4}, {cause_length} {ddmin_runs:>7.1} {quickxplain_runs:>12.1} {runs:>8.1} {:>5.1}%",
            100.0 * exact
        );
    }
}

fn print_matrix_table(search_count: u64) {
    println!("Two causes of two settings in a matrix of 8 options, from one failure, with defaults");
    for flake_rate in [0.0, 0.05] {
        let (runs, exact) = measure_searches(
            &create_session(BUILD_MATRIX),
            (2, 2),
            &AskOptions::default(),
            flake_rate,
            0..search_count,
        );
        println!(
            "{:.0}% of passing runs fail anyway: {runs:.1} runs, {:.1}% exact",
            100.0 * flake_rate,
            100.0 * exact
        );
    }
}

fn print_selection_times() {
    println!("Choosing an experiment among 1,000 options, with defaults");
    for cause_count in [1, 2] {
        let (mean, max_time) = measure_selection_time(cause_count);
        println!("{cause_count} of three settings to find: {mean:.1?} on average, {max_time:.1?} at most");
    }
}
