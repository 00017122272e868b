//! `scorecard` on seeded tables with planted weights, and against closed-form answers.

use std::time::Duration;

use ruleout::logic::Language;
use ruleout::model::Model;
use ruleout::report::Page;
use ruleout::report::text::{Style, Text};
use ruleout::scorecard::{ScorecardOptions, ScorecardResult, scorecard};
use ruleout::search::{Budget, StopReason};
use ruleout::table::{Examples, RawTable, TableOptions};

fn train(examples: &Examples, options: &ScorecardOptions) -> ScorecardResult {
    scorecard(examples, options, &Budget::default()).unwrap()
}

/// Three numeric columns and a nominal one. `compute_label` gets their values.
fn generate_table(
    row_count: usize,
    seed: u64,
    compute_label: impl Fn([u32; 4], &mut fastrand::Rng) -> String,
) -> Examples {
    let mut rng = fastrand::Rng::with_seed(seed);
    let rows = (0..row_count).map(|_| {
        let values @ [load, age, noise, site] = [1000, 50, 100, 6].map(|count| rng.u32(..count));
        format!("{load},{age},{noise},s{site},{}\n", compute_label(values, &mut rng))
    });
    Examples::from_csv(&format!("load,age,noise,site,label\n{}", String::from_iter(rows))).unwrap()
}

fn generate_planted_table(row_count: usize) -> Examples {
    generate_table(row_count, 1, |[load, age, _, site], rng| {
        let score = -1.0 + 2.0 * f64::from(load >= 700) - 1.5 * f64::from(age < 20 && site == 2)
            + f64::from(age >= 40);
        (rng.f64() < 1.0 / (1.0 + (-score).exp())).to_string()
    })
}

#[test]
fn one_rule_has_the_odds_ratio_and_standard_error_of_its_contingency_table() {
    let table =
        RawTable::from_csv("exposed,cases,label\nyes,3000,yes\nyes,7000,no\nno,2000,yes\nno,18000,no\n")
            .unwrap();
    let examples =
        table.examples(&TableOptions { weight: Some("cases".into()), ..Default::default() }).unwrap();
    let card = train(&examples, &Default::default()).scorecard;
    let [term] = &card.terms[..] else { panic!("{card:?}") };
    assert_eq!((term.formula.as_str(), term.rows), ("exposed = yes", 10_000.0));
    assert!((term.weight - (3.0 * 18.0 / (7.0 * 2.0f64)).ln()).abs() < 0.005, "{term:?}");
    // Woolf's formula.
    let standard_error = [3000.0, 7000.0, 2000.0, 18_000.0].map(f64::recip).iter().sum::<f64>().sqrt();
    assert!(
        (term.standard_error - standard_error).abs() < 1e-4
            && (card.intercept.exp() - 1.0 / 9.0).abs() < 1e-3
    );
}

#[test]
fn recovers_planted_rules_within_their_intervals() {
    let card = train(&generate_planted_table(10_000), &Default::default()).scorecard;
    let expected = [("load >= 700", 2.0), ("age >= 40", 1.0), ("age < 20 and site = s2", -1.5)];
    assert_eq!(Vec::from_iter(card.terms.iter().map(|term| &term.formula)), expected.map(|term| term.0));
    for (term, (_, weight)) in card.terms.iter().zip(expected) {
        assert!((term.weight - weight).abs() < 3.0 * term.standard_error, "{term:?}");
    }
}

#[test]
fn finds_a_threshold_between_the_initial_bins_and_fits_a_noiseless_number_exactly() {
    let examples = generate_table(4000, 2, |[load, _, _, site], _| {
        format!("{}", 1e9 + 12.5 * f64::from(load >= 637) - 3.0 * f64::from(site == 1))
    });
    let result = train(&examples, &Default::default());
    let terms = Vec::from_iter(
        result.scorecard.terms.iter().map(|term| (&*term.formula, (term.weight * 1e4).round() / 1e4)),
    );
    assert_eq!(terms, [("load >= 637", 12.5), ("site = s1", -3.0)]);
    assert!(result.metrics.r2.unwrap() > 0.999_999);
}

#[test]
fn random_labels_rarely_get_a_term() {
    let generate_labels: [fn(&mut fastrand::Rng) -> String; 3] = [
        |rng| rng.bool().to_string(),
        |rng| (rng.u32(..20) == 0).to_string(),
        |rng| format!("{:.3}", -rng.f64().ln()),
    ];
    for generate_label in generate_labels {
        let has_term = |&seed: &u64| {
            train(&generate_table(400, seed, |_, rng| generate_label(rng)), &Default::default()).supported
        };
        assert!((0..100).filter(has_term).count() <= 5);
    }
}

#[test]
fn a_separable_label_has_finite_weights_and_points_to_learn() {
    let result =
        train(&generate_table(500, 3, |[_, age, ..], _| (age >= 30).to_string()), &Default::default());
    let [term] = &result.scorecard.terms[..] else { panic!("{result:?}") };
    assert!(result.separable && term.weight < 15.0 && term.formula == "age >= 30");
    assert!(result.text(Style::Plain).contains("`learn`"));
}

#[test]
fn integer_weights_give_the_scorecard_of_the_expanded_table() {
    let (mut rng, mut weighted, mut expanded) =
        (fastrand::Rng::with_seed(4), "a,b,w,label\n".to_owned(), "a,b,label\n".to_owned());
    for _ in 0..600 {
        let (a, b, weight) = (rng.u32(..80), rng.u32(..4), rng.usize(1..4));
        let label = rng.u32(..200) < a + 30 * b;
        weighted += &format!("{a},{b},{weight},{label}\n");
        expanded += &format!("{a},{b},{label}\n").repeat(weight);
    }
    let options = TableOptions { weight: Some("w".into()), ..Default::default() };
    let [weighted, expanded] =
        [RawTable::from_csv(&weighted).unwrap().examples(&options), Examples::from_csv(&expanded)]
            .map(|examples| train(&examples.unwrap(), &Default::default()).scorecard.terms);
    assert!(weighted.len() >= 2 && weighted.len() == expanded.len());
    for (left, right) in weighted.iter().zip(&expanded) {
        assert!(
            left.formula == right.formula
                && left.rows == right.rows
                && (left.weight - right.weight).abs() < 1e-5
        );
    }
}

#[test]
fn every_limit_holds() {
    let examples = generate_planted_table(3000);
    let train_terms = |options: ScorecardOptions| train(&examples, &options).scorecard;
    assert_eq!(train_terms(ScorecardOptions { size: Some(2), ..Default::default() }).size(), 2);
    assert_eq!(train_terms(ScorecardOptions { size: Some(0), ..Default::default() }).size(), 0);
    let large_terms = train_terms(ScorecardOptions { min_rows: 800, ..Default::default() }).terms;
    assert!(!large_terms.is_empty() && large_terms.iter().all(|term| term.rows >= 800.0));
    for language in [
        Language { max_rules: Some(1), ..Default::default() },
        Language { max_conditions: Some(1), ..Default::default() },
        Language { kinds: Some("not-equal".parse().unwrap()), ..Default::default() },
    ] {
        let terms = train_terms(ScorecardOptions { language, ..Default::default() }).terms;
        assert!(language.allows(&terms.into_iter().map(|term| term.conditions).collect()), "{language:?}");
    }
}

#[test]
fn a_stopped_search_says_so_and_does_not_blame_chance() {
    let budget = Budget::default().with_time_limit(Duration::ZERO);
    let options = ScorecardOptions { validate: true, ..Default::default() };
    let result = scorecard(&generate_planted_table(500), &options, &budget).unwrap();
    assert_eq!((result.stopped, &result.validation), (Some(StopReason::TimeLimit), &None));
    assert!(!result.text(Style::Plain).contains("chance"));
}

#[test]
fn degenerate_tables_get_a_constant_scorecard() {
    for table in [
        "a,label\n1,yes\n",
        "a,label\n1,yes\n2,yes\n",
        "a,b,label\n,x,1.5\n,x,2.5\n,x,4\n",
        "a,label\n1,1e150\n2,-1e150\n3,0.5\n",
    ] {
        let options = ScorecardOptions { validate: true, ..Default::default() };
        let result = train(&Examples::from_csv(table).unwrap(), &options);
        assert!(result.size == 0 && result.scorecard.intercept.is_finite(), "{table}");
        assert!(result.html(None).unwrap().contains("No rule was found"));
        Model::from_json(Model::of_scorecard(&result).to_json()).unwrap();
    }
}

#[test]
fn a_comparison_of_columns_is_found_saved_and_applied() {
    let mut rng = fastrand::Rng::with_seed(5);
    let rows = (0..2000).map(|_| {
        let (spent, budget, is_new) = (rng.u32(..1000), rng.u32(..1000), rng.bool());
        let delay = 3.0 * f64::from(spent > budget) + f64::from(is_new) + rng.f64();
        format!("{spent},{budget},{is_new},{delay:.3}\n")
    });
    let result = train(
        &Examples::from_csv(&format!("spent,budget,new,delay\n{}", String::from_iter(rows))).unwrap(),
        &Default::default(),
    );
    assert_eq!(result.size, 2, "{}", result.scorecard);
    let model = Model::from_json(Model::of_scorecard(&result).to_json()).unwrap();
    let new_rows = RawTable::from_csv("spent,budget,new\n5000,4000,false\n4000,5000,false\n").unwrap();
    let outputs = model.predict(&new_rows, &Budget::default()).unwrap().scorecard_outputs.unwrap();
    assert_eq!(Vec::from_iter(outputs.iter_values().map(|value| (2.0 * value).round())), [7.0, 1.0]);
}

#[test]
fn learn_points_to_scorecard_only_for_a_long_noisy_list() {
    let is_pointed = |examples: Examples| {
        let result = ruleout::learn::learn(&examples, &Default::default(), &Budget::default()).unwrap();
        result.text(Style::Plain).contains("`scorecard`")
    };
    assert!(is_pointed(generate_table(20_000, 4, |[load, age, noise, _], rng| {
        let score = f64::from(load) / 250.0 + f64::from(age) / 12.5 + f64::from(noise) / 25.0 - 6.0;
        (rng.f64() < 1.0 / (1.0 + (-score).exp())).to_string()
    })));
    assert!(!is_pointed(generate_table(500, 3, |[_, age, ..], _| (age >= 30).to_string())));
}
