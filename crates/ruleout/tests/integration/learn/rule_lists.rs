//! Rule lists on seeded tables: segments, several classes, weights and decision thresholds.

use fastrand::Rng;
use ruleout::learn::{LearnOptions, LearnResult, learn};
use ruleout::logic::{Language, OperatorSet};
use ruleout::report::text::{Style, Text};
use ruleout::search::Budget;
use ruleout::table::Examples;

use super::{build_examples, generate_members, generate_mixed_table, learn_with_defaults};

fn learn_with_options(examples: &Examples, options: LearnOptions) -> LearnResult {
    learn(examples, &options, &Budget::default()).unwrap()
}

fn list_formulas(result: &LearnResult) -> Vec<String> {
    result.rule_list.rules.iter().map(|rule| rule.conditions.to_string()).collect()
}

/// The label is yes at `inside_rate` in a segment of three conditions with 10 % of the rows.
fn generate_segment(row_count: usize, inside_rate: f64, outside_rate: f64, seed: u64) -> Examples {
    let mut rng = Rng::with_seed(seed);
    let generate_row = |_| {
        let (channel, amount, age) = (["app", "web", "phone"][rng.usize(..3)], rng.u32(..10), rng.u32(..10));
        let rate = if channel == "app" && amount >= 4 && age < 5 { inside_rate } else { outside_rate };
        (format!("{channel},{amount},{age},{:.3},{:.3}", rng.f64(), rng.f64()), rng.f64() < rate)
    };
    build_examples("channel,amount,age,x,y", (0..row_count).map(generate_row))
}

/// The probability of yes equals `risk`, in percent.
fn generate_risks(row_count: usize, seed: u64) -> Examples {
    let mut rng = Rng::with_seed(seed);
    let generate_row = |_| {
        let risk = rng.u32(..100).pow(2) / 100;
        (format!("{risk},{}", rng.u32(..1000)), rng.u32(..100) < risk)
    };
    build_examples("risk,noise", (0..row_count).map(generate_row))
}

/// Three classes that follow a rule list, of which a share `noise_rate` is replaced at random.
fn generate_classes(row_count: usize, noise_rate: f64, seed: u64) -> Examples {
    let mut rng = Rng::with_seed(seed);
    let generate_line = |_| {
        let (size, colour) = (rng.u32(..20), ["red", "green", "blue"][rng.usize(..3)]);
        let class = if size >= 15 { 0 } else { 1 + usize::from(colour == "red" && size >= 3) };
        let class = if rng.f64() < noise_rate { rng.usize(..3) } else { class };
        format!("{size},{colour},{},{}\n", rng.u32(..50), ["melon", "lime", "apple"][class])
    };
    Examples::from_csv(&format!(
        "size,colour,noise,fruit\n{}",
        String::from_iter((0..row_count).map(generate_line))
    ))
    .unwrap()
}

#[test]
fn finds_only_the_planted_segment() {
    // The rates, the miss cost, and the expected predictions inside and outside the segment.
    let cases = [
        (0.3, 0.01, 1.0, [0, 0]),
        (0.65, 0.05, 1.0, [1, 0]),
        (0.3, 0.01, 10.0, [1, 0]),
        (0.3, 0.01, 500.0, [1, 1]),
        (0.7, 0.99, 1.0, [1, 1]),
    ];
    for (seed, (inside_rate, outside_rate, miss_cost, expected)) in (0..).zip(cases) {
        let examples = generate_segment(4000, inside_rate, outside_rate, seed);
        let result = learn_with_options(&examples, LearnOptions { miss_cost, ..Default::default() });
        assert_eq!(
            list_formulas(&result),
            ["channel = app and amount >= 4 and age < 5", "true"],
            "seed {seed}"
        );
        assert_eq!(Vec::from_iter(result.rule_list.rules.iter().map(|rule| rule.prediction)), expected);
        assert!(result.supported && result.size == 3);
    }
}

#[test]
fn random_labels_rarely_get_a_rule() {
    for (rate, miss_cost) in [(0.5, 1.0), (0.05, 1.0), (0.05, 20.0)] {
        let has_rule = |&seed: &u64| {
            let options = LearnOptions { miss_cost, ..Default::default() };
            learn_with_options(&generate_segment(300, rate, rate, seed), options).size > 0
        };
        assert!((0..20).filter(has_rule).count() <= 1, "rate {rate}, miss cost {miss_cost}");
    }
}

#[test]
fn labels_that_follow_a_rule_have_no_segments() {
    let result = learn_with_defaults(&generate_members(3000, 100, 1));
    assert_eq!((result.size, result.fit.definition.size(), result.fit.errors()), (6, 6, 30));
}

#[test]
fn probabilities_match_the_rates_of_held_out_rows() {
    let list = learn_with_defaults(&generate_risks(4000, 1)).rule_list;
    let held_out_counts = list.count_classes_per_rule(&generate_risks(20_000, 2)).unwrap();
    assert!(list.rules.len() >= 4);
    for ((rule, probabilities), counts) in
        list.rules.iter().zip(list.compute_probabilities()).zip(held_out_counts)
    {
        let rate = counts[1] / (counts[0] + counts[1]);
        let standard_error = (probabilities[0] * probabilities[1] / rule.count_rows()).sqrt();
        assert!((probabilities[1] - rate).abs() < 3.5 * standard_error, "{rule:?} has the rate {rate}");
    }
}

#[test]
fn the_cost_is_that_of_the_misclassified_rows() {
    let examples = generate_risks(3000, 3);
    let result =
        learn_with_options(&examples, LearnOptions { miss_cost: 9.0, validate: true, ..Default::default() });
    let cost = result.cost.unwrap();
    assert_eq!(cost.total, (result.fit.false_positives.len() + 9 * result.fit.false_negatives.len()) as f64);
    assert_eq!(cost.baseline, (3000 - examples.summary().positives) as f64);
    assert_eq!(result.fit.definition.size(), 1, "{}", result.fit.formula);
    assert!(result.validation.unwrap().cost.unwrap().total < 1.1 * cost.total);
}

#[test]
fn learns_several_classes() {
    let exact = learn_with_defaults(&generate_classes(300, 0.0, 1));
    assert_eq!((exact.size, exact.metrics.accuracy, exact.supported), (3, Some(1.0), true));

    let noisy = learn_with_options(
        &generate_classes(900, 0.3, 2),
        LearnOptions { validate: true, ..Default::default() },
    );
    assert_eq!(noisy.rule_list.evaluate(&generate_classes(500, 0.0, 3)).unwrap().accuracy, Some(1.0));
    assert_eq!(noisy.misclassified.len() as f64, noisy.metrics.confusion_matrix.unwrap().count_errors());
    assert!((noisy.validation.unwrap().accuracy - 0.8).abs() < 0.04);

    assert_eq!(learn_with_defaults(&generate_classes(300, 1.0, 4)).size, 0);
    assert_eq!(learn_with_defaults(&generate_classes(12, 0.0, 5)).metrics.accuracy, Some(1.0));
}

#[test]
fn whole_weights_give_the_answer_of_the_expanded_table() {
    let mut rng = Rng::with_seed(1);
    // The last table expands to more rows than a sample holds.
    let tables = [
        (generate_members(300, 40, 1), 4),
        (generate_segment(600, 0.4, 0.05, 2), 3),
        (generate_classes(200, 0.2, 3), 4),
        (generate_mixed_table(9, 0.2, &mut rng), 3),
        (generate_segment(20, 0.9, 0.2, 4), 5000),
    ];
    for (examples, max_weight) in tables {
        let weights = Vec::from_iter((0..examples.row_count()).map(|_| rng.usize(1..=max_weight)));
        let rows = weights.iter().enumerate().flat_map(|(row, &weight)| std::iter::repeat_n(row, weight));
        let expected = learn_with_defaults(&examples.select(&Vec::from_iter(rows)));
        let result = learn_with_defaults(
            &examples.with_weights(Some(weights.iter().map(|&weight| weight as f64).collect())),
        );
        assert!(expected.size > 0);
        assert_eq!((result.rule_list, result.chance), (expected.rule_list, expected.chance));
    }
}

#[test]
fn fractional_weights_scale_the_evidence() {
    let learn_size = |weight: f64| {
        learn_with_defaults(&generate_segment(2000, 0.4, 0.02, 1).with_weights(Some(vec![weight; 2000]))).size
    };
    assert_eq!((learn_size(0.7), learn_size(0.02)), (3, 0));
}

#[test]
fn lists_respect_their_limits_and_put_the_definition_first() {
    let mut rng = Rng::with_seed(5);
    for seed in 0..40 {
        let (row_count, noise_rate) = ([8, 40, 300][rng.usize(..3)], [0.0, 0.1, 0.5][rng.usize(..3)]);
        let is_binary = seed % 4 > 0;
        let examples = match is_binary {
            true => generate_mixed_table(row_count, noise_rate, &mut rng),
            false => generate_classes(row_count + 20, noise_rate, seed),
        };
        let options = LearnOptions {
            language: Language {
                max_rules: rng.bool().then(|| rng.usize(1..4)),
                max_conditions: rng.bool().then(|| rng.usize(..3)),
                ..Default::default()
            },
            size: (rng.f64() < 0.3).then(|| rng.usize(..6)),
            min_rows: [0, 5, 40][rng.usize(..3)],
            miss_cost: if is_binary { [1.0, 1.0, 0.2, 6.0][rng.usize(..4)] } else { 1.0 },
            ..Default::default()
        };
        let result = learn_with_options(&examples, options.clone());
        let (list, context) = (&result.rule_list, format!("{options:?}: {:?}", result.rule_list));
        assert!(options.language.allows(&list.list_conditions()), "{context}");
        assert!(options.size.is_none_or(|size| result.size <= size), "{context}");
        assert!(
            result.size == 0 || list.rules.iter().all(|rule| rule.count_rows() >= options.min_rows as f64),
            "{context}"
        );
        assert!(!is_binary || list.rules.is_sorted_by(|a, b| a.prediction >= b.prediction), "{context}");
        for rule in list.rules.iter().filter(|_| is_binary && options.miss_cost != 1.0) {
            assert_eq!(
                rule.prediction == 1,
                options.miss_cost * rule.counts[1] > rule.counts[0],
                "{context}"
            );
        }
        assert_eq!(list.to_definition(), result.fit.definition);
        assert!(!result.text(Style::Plain).is_empty());
    }
}

#[test]
fn a_requested_size_has_the_fewest_errors_by_brute_force() {
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let rows = Vec::from_iter((0..36).map(|_| {
            let cells = [(); 5].map(|()| rng.bool());
            (cells, (cells[0] && cells[1] || cells[2] && !cells[3]) != (rng.f64() < 0.15))
        }));
        let literals = || (0..5).flat_map(|column| [(column, false), (column, true)]);
        let pairs = literals().flat_map(|a| literals().flat_map(move |b| [(a, b, 1), (a, b, 2)]));
        let count_errors = |(a, b, min_matches): ((usize, bool), (usize, bool), usize)| {
            let covers = |cells: &[bool; 5]| {
                usize::from(cells[a.0] == a.1) + usize::from(cells[b.0] == b.1) >= min_matches
            };
            rows.iter().filter(|(cells, label)| covers(cells) != *label).count()
        };
        let examples = build_examples(
            "a,b,c,d,e",
            rows.iter()
                .map(|(cells, label)| (cells.map(|cell| if cell { "p" } else { "q" }).join(","), *label)),
        );
        let result = learn_with_options(&examples, LearnOptions { size: Some(2), ..Default::default() });
        assert_eq!(
            Some(result.fit.errors()),
            pairs.map(count_errors).min(),
            "seed {seed}: {:?}",
            list_formulas(&result)
        );
    }
}

#[test]
fn a_rival_differs_on_values_that_occur() {
    let examples =
        Examples::from_csv("retries,load,failed\n0,1,no\n0,2,no\n0,3,no\n1,7,yes\n2.5,8,yes\n40,9,yes\n")
            .unwrap();
    let result = learn_with_defaults(&examples);
    assert_eq!(result.rivals.len(), 1, "{:?}", result.rivals);
    for (attribute, column) in examples.schema().columns.iter().zip(examples.table().columns()) {
        assert!(column.values().any(|value| Some(value) == result.rivals[0].witness[&attribute.name]));
    }
}

#[test]
fn a_set_may_have_hundreds_of_values() {
    let rows = (0..6000).map(|row| (format!("v{}", row % 600), row % 600 % 5 < 2));
    // The last digit decides the label, so text expressions would replace the set.
    let language = Language { kinds: Some(OperatorSet::PLAIN), ..Default::default() };
    let result =
        learn_with_options(&build_examples("code", rows), LearnOptions { language, ..Default::default() });
    assert_eq!((result.size, result.fit.errors()), (240, 0));
}

#[test]
fn the_text_starts_with_the_base_rate_and_lists_no_rows() {
    let rows =
        (0..400).map(|row| (["monthly", "yearly"][row % 2].to_owned(), row % 10 == 0 || row % 20 == 2));
    let text = learn_with_defaults(&build_examples("plan", rows)).text(Style::Plain);
    let lines = Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
    assert!(lines[0].starts_with("label = yes in 15.0 % of 400 rows."), "{text}");
    assert_eq!(lines[3..5], ["if plan = monthly 200 30.0 % 2.0", "else 200 0.0 % 0.0"]);
    assert!(!text.contains("disagree"));
}
