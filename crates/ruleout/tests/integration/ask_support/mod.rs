//! Simulated failures for `ask` to find, shared by its tests and its benchmark.

use fastrand::Rng;
use ruleout::ask::{AskOptions, AskResult, Outcome, Session, State, ask, ask_in_batches};
use ruleout::logic::{Condition, Definition, Predicate, Relation, Row, Rule, Value, compare};
use ruleout::search::Budget;
use ruleout::table::Knowledge;

/// A build matrix of 864 configurations.
pub const BUILD_MATRIX: &str = r#"
[columns]
os.values = ["linux", "mac", "windows"]
arch.values = ["x64", "arm"]
compiler.values = ["gcc", "clang", "icx"]
profile.values = ["debug", "release"]
lto.values = ["on", "off"]
allocator.values = ["system", "jemalloc", "mimalloc"]
tls.values = ["openssl", "rustls"]
cache.values = ["cold", "warm"]
"#;

pub fn create_session(knowledge: &str) -> Session {
    Session::new(Knowledge::parse(knowledge).unwrap()).unwrap()
}

/// A session over `count` options that each have `values`, a TOML array.
pub fn create_flag_session(flag_count: usize, values: &str) -> Session {
    create_session(&String::from_iter(
        (0..flag_count).map(|flag| format!("columns.f{flag}.values = {values}\n")),
    ))
}

pub fn sample_row(session: &Session, rng: &mut Rng) -> Row {
    let options = session.schema().columns.iter().filter(|column| column.defined_as.is_none());
    let sample_value = |column: &ruleout::logic::Attribute| match (&column.declared, column.range) {
        (Some(values), _) => rng.choice(values).cloned(),
        (None, range) => range.map(|(min, max)| Value::Number(rng.i64(min..=max) as f64)),
    };
    options.clone().map(|column| column.name.clone()).zip(options.map(sample_value)).collect()
}

/// Plants `cause_count` conjunctions of `condition_count` settings, on disjoint options, and records one failure.
pub fn plant_causes(
    session: &mut Session,
    cause_count: usize,
    condition_count: usize,
    rng: &mut Rng,
) -> Definition {
    let row = sample_row(session, rng);
    let mut settings = Vec::from_iter(row);
    rng.shuffle(&mut settings);
    let build_condition = |(name, value): &(String, Option<Value>)| {
        Condition::new(name, Predicate::Equal(value.clone().unwrap()))
    };
    let rules = settings
        .chunks(condition_count)
        .take(cause_count)
        .map(|cause| Rule::from_iter(cause.iter().map(build_condition)));
    let planted = Definition::from_iter(rules);
    let mut rows = std::iter::repeat_with(|| sample_row(session, rng));
    let failure = rows.find(|row| planted.covers(session.schema(), row).unwrap()).unwrap();
    session.record(&failure, Outcome::Yes).unwrap();
    planted
}

/// Searches for `planted`. A run that it does not cover fails with probability `flake_rate`.
pub fn run_search(
    session: &mut Session,
    planted: &Definition,
    options: &AskOptions,
    flake_rate: f64,
    rng: &mut Rng,
) -> AskResult {
    let schema = session.schema().clone();
    let experiment = |row: &Row| Ok((planted.covers(&schema, row)? || rng.f64() < flake_rate).into());
    ask(session, options, &Budget::default(), experiment).unwrap()
}

pub fn is_exact_answer(session: &Session, result: &AskResult, planted: &Definition) -> bool {
    let relation = compare(&result.fit.definition, planted, session.schema()).unwrap().relation;
    result.next.is_none() && relation == Relation::Equivalent
}

/// Returns the mean run count and the fraction of exact answers, over one search for planted causes per seed.
pub fn measure_searches(
    empty_session: &Session,
    (cause_count, condition_count): (usize, usize),
    options: &AskOptions,
    flake_rate: f64,
    seeds: std::ops::Range<u64>,
) -> (f64, f64) {
    let (mut run_count, mut exact_count) = (0, 0);
    for seed in seeds.clone() {
        let (mut session, mut rng) = (empty_session.clone(), Rng::with_seed(seed));
        let planted = plant_causes(&mut session, cause_count, condition_count, &mut rng);
        let result = run_search(&mut session, &planted, options, flake_rate, &mut rng);
        run_count += result.runs;
        exact_count += usize::from(is_exact_answer(&session, &result, &planted));
    }
    let search_count = seeds.count() as f64;
    (run_count as f64 / search_count, exact_count as f64 / search_count)
}

/// Five options, of which `lto` and `threads` cause the flaky failure.
pub const FLAKY_OPTIONS: &str = r#"
[columns]
os.values = ["linux", "mac", "windows"]
compiler.values = ["gcc", "clang", "msvc"]
lto.values = ["off", "on"]
cache.values = ["cold", "warm"]
threads.range = [1, 64]
"#;

/// Searches from one known failure for `lto = on and threads >= k`, which fails at `failure_rate`.
/// Returns whether the answer is exact, and the result.
pub fn search_flaky_cause(failure_rate: f64, seed: u64) -> (bool, AskResult) {
    let (mut session, mut rng) = (create_session(FLAKY_OPTIONS), Rng::with_seed(seed));
    let schema = session.schema().clone();
    let planted =
        Definition::parse(&format!("lto = on and threads >= {}", rng.u32(2..=62)), &schema).unwrap();
    let mut rows = std::iter::repeat_with(|| sample_row(&session, &mut rng));
    let failure = rows.find(|row| planted.covers(&schema, row).unwrap()).unwrap();
    session.record(&failure, Outcome::Yes).unwrap();
    let experiment = |row: &Row| Ok((planted.covers(&schema, row)? && rng.f64() < failure_rate).into());
    let result = ask(&mut session, &AskOptions::default(), &Budget::default(), experiment).unwrap();
    (is_exact_answer(&session, &result, &planted), result)
}

/// Searches among `item_count` items for causes on disjoint items, each with the given numbers of present and
/// absent items. Returns whether exactly those are found, and the result.
pub fn search_items(item_count: usize, shapes: &[(usize, usize)], seed: u64) -> (bool, AskResult) {
    let items = Vec::from_iter((0..item_count).map(|index| format!("test_{index:04}")));
    let mut unused = items.clone();
    Rng::with_seed(seed).shuffle(&mut unused);
    let mut take_items = |count: usize| {
        let mut taken = unused.split_off(unused.len() - count);
        taken.sort();
        taken
    };
    let mut planted =
        Vec::from_iter(shapes.iter().map(|&(present, absent)| (take_items(present), take_items(absent))));
    let mut session = Session::open_items(items, None, &Default::default()).unwrap();
    let result =
        ask_in_batches(&mut session, &AskOptions::default(), &Budget::default(), |session, batch| {
            batch.into_iter().try_for_each(|experiment| {
                let chosen = experiment.items.as_ref().unwrap();
                assert!(chosen.is_sorted());
                let is_chosen = |item: &String| chosen.binary_search(item).is_ok();
                let fails = planted
                    .iter()
                    .any(|(present, absent)| present.iter().all(is_chosen) && !absent.iter().any(is_chosen));
                session.answer(experiment, fails.into()).map(drop)
            })
        })
        .unwrap();
    let mut found = Vec::from_iter(
        result.item_causes.iter().flatten().map(|cause| (cause.present.clone(), cause.absent.clone())),
    );
    found.sort();
    planted.sort();
    (result.state == State::Settled && found == planted, result)
}
