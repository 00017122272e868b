//! `learn` on seeded tables, checked against planted rules and a row-by-row evaluation.

mod rule_lists;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use fastrand::Rng;
use ruleout::learn::{LearnOptions, LearnResult, learn};
use ruleout::logic::{Definition, Language, OperatorSet, Predicate, Relation, Value, compare};
use ruleout::search::{Budget, StopReason};
use ruleout::table::Examples;

const OPTIONS: [(&str, &[&str]); 8] = [
    ("os", &["linux", "mac", "windows"]),
    ("arch", &["x64", "arm"]),
    ("compiler", &["gcc", "clang", "icx"]),
    ("profile", &["debug", "release"]),
    ("lto", &["thin", "fat"]),
    ("allocator", &["system", "jemalloc", "mimalloc"]),
    ("tls", &["openssl", "rustls"]),
    ("cache", &["cold", "warm"]),
];

fn build_examples(header: &str, rows: impl IntoIterator<Item = (String, bool)>) -> Examples {
    let format_line =
        |(cells, label): (String, bool)| format!("{cells},{}\n", if label { "yes" } else { "no" });
    Examples::from_csv(&format!("{header},label\n{}", String::from_iter(rows.into_iter().map(format_line))))
        .unwrap()
}

fn learn_with_defaults(examples: &Examples) -> LearnResult {
    learn(examples, &LearnOptions::default(), &Budget::default()).unwrap()
}

/// `run_count` runs of a build matrix with `cause_count` failing pairs of settings and `flake_count`
/// spurious failures, and the whole matrix with its true labels.
fn generate_builds(
    run_count: usize,
    cause_count: usize,
    flake_count: usize,
    seed: u64,
) -> (Examples, Examples) {
    let mut rng = Rng::with_seed(seed);
    let mut cause_settings =
        Vec::from_iter((0..8).map(|option| (option, rng.usize(..OPTIONS[option].1.len()))));
    rng.shuffle(&mut cause_settings);
    let build_configuration = |mut number: usize| {
        let value_indices = OPTIONS.map(|(_, values)| {
            let value_index = number % values.len();
            number /= values.len();
            value_index
        });
        let fails = cause_settings
            .chunks(2)
            .take(cause_count)
            .any(|pair| pair.iter().all(|&(option, value_index)| value_indices[option] == value_index));
        (Vec::from_iter((0..8).map(|option| OPTIONS[option].1[value_indices[option]])).join(","), fails)
    };
    let all = Vec::from_iter((0..864).map(build_configuration));
    let mut rows = Vec::from_iter((0..run_count).map(|_| all[rng.usize(..all.len())].clone()));
    rows.iter_mut().filter(|row| !row.1).take(flake_count).for_each(|row| row.1 = true);
    rng.shuffle(&mut rows);
    let add_timestamp = |(run, (cells, fails)): (usize, (String, bool))| {
        (format!("{cells},2026-03-{:02}T{:02}:00:00", 1 + run / 24, run % 24), fails)
    };
    let header = OPTIONS.map(|(name, _)| name).join(",");
    (
        build_examples(&format!("{header},started"), rows.into_iter().enumerate().map(add_timestamp)),
        build_examples(&header, all),
    )
}

fn matches_ground_truth(definition: &Definition, ground_truth: &Examples) -> bool {
    ground_truth
        .table()
        .evaluate_definition(definition)
        .is_ok_and(|covered| covered == *ground_truth.labels())
}

#[test]
fn finds_the_causes_of_failed_builds() {
    for (run_count, cause_count, flake_count, accepts_rivals, min_recovered) in
        [(60, 1, 0, false, 29), (60, 2, 1, false, 27), (40, 2, 1, true, 27)]
    {
        let is_recovered = |&seed: &u64| {
            let (examples, ground_truth) = generate_builds(run_count, cause_count, flake_count, seed);
            let result = learn_with_defaults(&examples);
            assert!(!result.fit.formula.contains("started"), "{}", result.fit.formula);
            matches_ground_truth(&result.fit.definition, &ground_truth)
                || accepts_rivals
                    && result
                        .rivals
                        .iter()
                        .any(|rival| matches_ground_truth(&rival.definition, &ground_truth))
        };
        let recovered_count = (0..30).filter(is_recovered).count();
        assert!(
            recovered_count >= min_recovered,
            "{recovered_count} of 30 with {run_count} runs and {cause_count} causes"
        );
    }
}

#[test]
fn a_timestamp_is_used_only_in_thresholds() {
    let learn_runs = |run_count: usize, fails: fn(usize) -> bool| {
        let format_run = |run: usize| {
            let setting = |remainder| if run == 7 || run % 3 == remainder { "on" } else { "off" };
            (format!("{},{},2026-03-01T{run:02}:00:00", setting(0), setting(1)), fails(run))
        };
        learn_with_defaults(&build_examples("lto,cache,started", (0..run_count).map(format_run)))
    };
    for run_count in [10, 18] {
        let lone_failure = learn_runs(run_count, |run| run == 7);
        assert_eq!(lone_failure.fit.formula, "lto = on and cache = on");
        assert!(!lone_failure.smallest);
    }
    assert_eq!(learn_runs(18, |run| run >= 11).fit.formula, r#"started >= "2026-03-01T11:00:00""#);
}

/// Members with missing values and an irrelevant column. Every `flip_period`th label is flipped.
fn generate_members(row_count: usize, flip_period: usize, seed: u64) -> Examples {
    let mut rng = Rng::with_seed(seed);
    let generate_member = |row: usize| {
        let (age, tenure) = (rng.u32(18..=90), rng.u32(..=25));
        let income = (rng.f64() > 0.03).then(|| 50 * rng.u32(160..3000));
        let region = ["north", "east", "south", "west", "centre"][rng.usize(..5)];
        let plan = ["basic", "silver", "gold"][rng.usize(..3)];
        let has_regional_subsidy =
            income.is_some_and(|income| income < 24_000) && matches!(region, "north" | "east");
        let is_eligible = age >= 65 || has_regional_subsidy || plan == "gold" && tenure >= 10;
        let income = income.map(|income| income.to_string()).unwrap_or_default();
        (
            format!("{age},{income},{region},{plan},{tenure},{:.4}", rng.f64()),
            is_eligible != row.is_multiple_of(flip_period),
        )
    };
    build_examples("age,income,region,plan,tenure,score", (1..=row_count).map(generate_member))
}

#[test]
fn reports_exactly_the_flipped_rows_of_a_large_table() {
    for seed in 0..3 {
        let result = learn_with_defaults(&generate_members(50_000, 2000, seed));
        let rule = "age >= 65 or plan = gold and tenure >= 10 or income < 24000 and region in {east, north}";
        assert_eq!(result.fit.formula, rule);
        let mut misclassified = [result.fit.false_positives, result.fit.false_negatives].concat();
        misclassified.sort_unstable();
        assert_eq!(misclassified, Vec::from_iter((2000..=50_000).step_by(2000)));
        assert!(result.supported && result.rivals.is_empty() && result.restating.is_none());
    }
}

#[test]
fn finds_one_positive_in_a_thousand() {
    let mut rng = Rng::with_seed(1);
    let generate_row = |_| {
        let [a, b, c, d] = [(); 4].map(|()| rng.u32(..1000));
        (format!("{a},{b},{c},{d}"), a >= 900 && b < 100 && d >= 900)
    };
    let result = learn_with_defaults(&build_examples("a,b,c,d", (0..100_000).map(generate_row)));
    assert_eq!((result.fit.errors(), result.fit.definition.size()), (0, 3), "{}", result.fit.formula);
}

#[test]
fn finds_narrow_ranges_and_rules_that_cover_most_rows() {
    type PlantedRuleAndSize = (fn([u32; 3]) -> bool, usize);
    let rules: [PlantedRuleAndSize; 2] = [
        (|[a, b, _]| (32..43).contains(&a) || (25..31).contains(&b), 4),
        (|[a, b, c]| a < 56 || b < 65 || c >= 60, 3),
    ];
    for (rule, size) in rules {
        let mut rng = Rng::with_seed(2);
        let cells = (0..400).map(|_| [(); 3].map(|()| rng.u32(..100)));
        let result = learn_with_defaults(&build_examples(
            "a,b,c",
            cells.map(|[a, b, c]| (format!("{a},{b},{c}"), rule([a, b, c]))),
        ));
        assert_eq!((result.fit.errors(), result.fit.definition.size()), (0, size), "{}", result.fit.formula);
    }
}

/// Columns of each type with missing values. The label is random in a share `noise_rate` of the rows.
fn generate_mixed_table(row_count: usize, noise_rate: f64, rng: &mut Rng) -> Examples {
    let generate_row = |_| {
        let [colour, grade, weight, day, minor] = [5, 3, 500, 28, 12].map(|values| rng.u32(..values));
        let cells = [
            format!("c{colour}"),
            grade.to_string(),
            format!("{}", f64::from(weight) / 10.0),
            format!("2024-02-{:02}", day + 1),
            format!("1.{minor}.0"),
        ];
        let cells = cells.map(|cell| if rng.f64() < 0.1 { String::new() } else { cell });
        let label = colour < 2 && weight > 200 || grade == 1 && day > 9 && minor < 10 || cells[2].is_empty();
        (cells.join(","), if rng.f64() < noise_rate { rng.bool() } else { label })
    };
    build_examples("colour,grade,weight,day,version", (0..row_count).map(generate_row))
}

#[test]
fn random_labels_are_rarely_significant() {
    for row_count in [15, 60, 400] {
        let supported = (0..40).filter(|&seed| {
            learn_with_defaults(&generate_mixed_table(row_count, 1.0, &mut Rng::with_seed(seed))).supported
        });
        assert!(supported.count() <= 2, "with {row_count} rows");
    }
}

/// Whether the definition covers each row, evaluated cell by cell.
fn predict_rows(definition: &Definition, examples: &Examples) -> Vec<bool> {
    let covers = |row| definition.covers(examples.schema(), &examples.table().row(row)).unwrap();
    (0..examples.row_count()).map(covers).collect()
}

fn count_errors(definition: &Definition, examples: &Examples) -> usize {
    let predicted = predict_rows(definition, examples);
    (0..examples.row_count()).filter(|&row| predicted[row] != examples.labels().contains(row)).count()
}

#[test]
fn results_match_a_recount_and_respect_the_language_bias() {
    let mut rng = Rng::with_seed(3);
    let mut rival_count = 0;
    for _ in 0..150 {
        let examples =
            generate_mixed_table([1, 6, 14, 40, 150][rng.usize(..5)], [0.0, 0.1][rng.usize(..2)], &mut rng);
        let [equal, not_equal, one_of, range, missing] = [(); 5].map(|()| rng.f64() < 0.7);
        let language = Language {
            kinds: Some(OperatorSet { equal, not_equal, one_of, range, missing, ..OperatorSet::default() }),
            max_rules: rng.bool().then(|| rng.usize(..4)),
            max_conditions: rng.bool().then(|| rng.usize(..4)),
        };
        let size = (rng.f64() < 0.2).then(|| rng.usize(..8));
        let options = LearnOptions { language, size, ..LearnOptions::default() };
        let result = learn(&examples, &options, &Budget::default()).unwrap();
        let (answer, schema) = (&result.fit.definition, examples.schema());

        assert!(size.is_none_or(|size| answer.size() <= size) && result.lower_bound <= answer.size());
        assert!(
            result.frontier.iter().any(|point| point.definition == *answer),
            "{answer} is on the frontier"
        );
        assert!(result.frontier.is_sorted_by(|a, b| a.size < b.size && a.errors > b.errors));
        let points = result.frontier.iter().map(|point| (&point.definition, point.errors));
        for (definition, reported_errors) in
            points.chain(result.rivals.iter().map(|rival| (&rival.definition, rival.errors)))
        {
            assert!(language.allows(definition), "{definition} violates {language:?}");
            assert_eq!(count_errors(definition, &examples), reported_errors, "{definition}");
        }
        for (index, rival) in result.rivals.iter().enumerate() {
            assert_eq!(rival.definition.covers(schema, &rival.witness), Ok(rival.covers_witness));
            assert_eq!(answer.covers(schema, &rival.witness), Ok(!rival.covers_witness));
            for earlier in &result.rivals[..index] {
                assert_ne!(
                    compare(&earlier.definition, &rival.definition, schema).unwrap().relation,
                    Relation::Equivalent
                );
            }
            rival_count += 1;
        }
        check_thresholds(&result, &examples);
    }
    assert!(rival_count > 50);
}

/// A threshold may move to either end of its interval, and no further.
fn check_thresholds(result: &LearnResult, examples: &Examples) {
    let expected = predict_rows(&result.fit.definition, examples);
    for threshold in &result.thresholds {
        let predict_with_threshold = |value: &Value, is_after: bool| {
            let mut moved = result.fit.definition.clone();
            let test = &mut moved.rules[threshold.rule].conditions[threshold.condition].test;
            *test = match (test.is_lower_bound(), is_after) {
                (true, true) => Predicate::Above(value.clone()),
                (true, false) => Predicate::AtLeast(value.clone()),
                (false, true) => Predicate::AtMost(value.clone()),
                (false, false) => Predicate::Below(value.clone()),
            };
            predict_rows(&moved, examples)
        };
        for (end, is_low_end) in [(&threshold.low, true), (&threshold.high, false)] {
            let Some(end) = end else { continue };
            assert_eq!(predict_with_threshold(end, is_low_end), expected, "{threshold:?}");
            assert_ne!(predict_with_threshold(end, !is_low_end), expected, "{threshold:?}");
        }
    }
}

#[test]
fn miss_cost_trades_false_negatives_for_false_positives() {
    let mut rng = Rng::with_seed(4);
    let generate_row = |_| {
        let risk = rng.u32(..100);
        (risk.to_string(), rng.u32(..100) < risk)
    };
    let examples = build_examples("risk", (0..20_000).map(generate_row));
    // Predicting positive is optimal where its probability is above 1 / (1 + miss cost).
    for (miss_cost, expected) in [(0.25, 80.0), (1.0, 50.0), (4.0, 20.0)] {
        let result =
            learn(&examples, &LearnOptions { miss_cost, ..LearnOptions::default() }, &Budget::default())
                .unwrap();
        let [threshold] = &result.thresholds[..] else { panic!("{}", result.fit.formula) };
        assert!(
            matches!(threshold.high, Some(Value::Number(value)) if (value - expected).abs() < 6.0),
            "{threshold:?}"
        );
    }
}

#[test]
fn cross_validation_detects_overfitting() {
    let options = LearnOptions { validate: true, ..LearnOptions::default() };
    let measure_accuracy =
        |examples| learn(&examples, &options, &Budget::default()).unwrap().validation.unwrap().accuracy;
    assert!(measure_accuracy(generate_members(3000, 1000, 5)) > 0.99);
    let tiny_table_accuracies =
        (0..10).map(|seed| measure_accuracy(generate_mixed_table(12, 1.0, &mut Rng::with_seed(seed))));
    assert!(tiny_table_accuracies.sum::<f64>() / 10.0 < 0.7);
}

#[test]
fn a_stopped_search_reports_the_reason_and_its_best_definition() {
    let examples = generate_members(2000, 500, 6);
    let learn_within = |budget: Budget| learn(&examples, &LearnOptions::default(), &budget).unwrap();
    let interrupted = learn_within(Budget::default().with_interrupt(Arc::new(AtomicBool::new(true))));
    assert_eq!((interrupted.stopped, interrupted.fit.definition.size()), (Some(StopReason::Interrupted), 0));
    let limited = learn_within(Budget::default().with_work_limit(1_000_000));
    assert_eq!((limited.stopped, limited.smallest), (Some(StopReason::WorkLimit), false));
    assert!(limited.fit.errors() < interrupted.fit.errors() / 2);
}
