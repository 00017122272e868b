//! `learn`, `space` and `revise` with expressions, on seeded tables whose policy is known.

use fastrand::Rng;
use ruleout::learn::{LearnOptions, LearnResult, learn};
use ruleout::logic::{Definition, Language, Relation, compare};
use ruleout::model::{Answer, Model};
use ruleout::report::Page;
use ruleout::revise::{ReviseOptions, repair, revise_from_start};
use ruleout::space::Space;
use ruleout::table::{Examples, RawTable, TableOptions};

/// A table of orders without a label. Every `memo` is different.
fn generate_orders(row_count: usize, rng: &mut Rng) -> Vec<String> {
    let draw_row = |row| {
        let [ship, bill] = [(); 2].map(|()| ["de", "fr", "it"][rng.usize(..3)]);
        let (month, day) = (rng.u8(1..13), rng.u8(1..20));
        let words =
            [(); 2].map(|()| ["call", "gift", "urgent", "door", "later", "box"][rng.usize(..6)]).join(" ");
        let flags = [(); 5].map(|()| if rng.bool() { "yes" } else { "no" }).join(",");
        let code = format!("{}{}-{}", rng.char('J'..='L'), rng.char('X'..='Z'), rng.u8(..50));
        let (placed, delivered) = (
            format!("2024-{month:02}-{:02} {:02}:30", rng.u8(1..29), rng.u8(..24)),
            format!("2025-{month:02}-{:02}", day + rng.u8(..9)),
        );
        let (spent, budget) = (rng.u16(1..500), rng.u16(1..500));
        format!(
            "{ship},{bill},{spent},{budget},{placed},2025-{month:02}-{day:02},{delivered},{code},no. {row}: {words},{flags}"
        )
    };
    ["ship,bill,spent,budget,placed,due,delivered,sku,memo,f1,f2,f3,f4,f5".to_owned()]
        .into_iter()
        .chain((0..row_count).map(draw_row))
        .collect()
}

/// The CSV text with a label that follows `policy`, except in a share `noise_rate` of the rows.
fn add_labels(lines: &[String], policy: &str, noise_rate: f64, rng: &mut Rng) -> String {
    let options = TableOptions { label_formula: Some(policy.into()), ..Default::default() };
    let labelled = RawTable::from_csv(&lines.join("\n")).unwrap().examples(&options).unwrap();
    let format_row =
        |(row, line)| format!("{line},{}\n", labelled.labels().contains(row) != (rng.f64() < noise_rate));
    format!("{},label\n{}", lines[0], String::from_iter(lines[1..].iter().enumerate().map(format_row)))
}

fn build_language(kinds: &str) -> Language {
    Language { kinds: Some(kinds.parse().unwrap()), ..Default::default() }
}

fn learn_with(examples: &Examples, options: LearnOptions) -> LearnResult {
    learn(examples, &options, &Default::default()).unwrap()
}

#[test]
fn each_kind_is_recovered_and_predicts_after_saving() {
    let mut rng = Rng::with_seed(1);
    let lines = generate_orders(1000, &mut rng);
    for policy in [
        "ship != bill and f1 = yes",
        "spent > 0.7 * budget",
        "delivered - due > 3 days",
        "weekday(placed) in {Sat, Sun} and hour(placed) >= 15",
        "sku starts with \"KX\"",
        "memo contains \"urgent\"",
        "count(f1 = yes, f2 = yes, f4 = yes, f5 = yes) >= 2",
    ] {
        let csv = add_labels(&lines, policy, 0.01, &mut rng);
        let examples = Examples::from_csv(&csv).unwrap();
        let learned = learn_with(&examples, LearnOptions::default());
        let model = Model::from_json(Model::of_learned(&examples, &learned).to_json()).unwrap();
        let planted = Definition::parse(policy, &model.schema).unwrap();
        let relation = compare(&learned.fit.definition, &planted, &model.schema).unwrap().relation;
        assert_eq!(
            (relation, learned.size),
            (Relation::Equivalent, planted.size()),
            "{}",
            learned.fit.formula
        );
        assert!(learned.supported && learned.lower_bound <= 1 && learned.restating.is_none());
        let predicted =
            model.predict(&RawTable::from_csv(&csv).unwrap(), &Default::default()).unwrap().predictions;
        let is_wrong = |&row: &usize| (predicted[row] == Answer::Yes) != examples.labels().contains(row);
        assert_eq!((0..predicted.len()).filter(is_wrong).count(), learned.fit.errors());
        assert!(learned.html(Some(&examples)).is_ok() && learned.picture(Some(&examples)).is_ok());
    }
}

#[test]
fn noise_and_plain_policies_get_no_expression() {
    let mut rng = Rng::with_seed(2);
    for (policy, noise_rate, size) in [("f1 = yes", 0.5, 0), ("spent > 300 and ship = de", 0.02, 2)] {
        for _ in 0..4 {
            let lines = generate_orders(200, &mut rng);
            let learned = learn_with(
                &Examples::from_csv(&add_labels(&lines, policy, noise_rate, &mut rng)).unwrap(),
                LearnOptions::default(),
            );
            assert!(
                learned.size == size && !learned.fit.definition.has_expressions(),
                "{}",
                learned.fit.formula
            );
        }
    }
}

#[test]
fn distant_columns_of_a_wide_table_are_paired() {
    let mut rng = Rng::with_seed(3);
    for (policy, value_count) in [("c3 = c140", 3), ("c3 > c140", 1000)] {
        let header = Vec::from_iter((0..150).map(|column| format!("c{column}"))).join(",");
        let draw_row = |_| Vec::from_iter((0..150).map(|_| rng.u16(..value_count).to_string())).join(",");
        let lines = Vec::from_iter([header].into_iter().chain((0..300).map(draw_row)));
        let examples = Examples::from_csv(&add_labels(&lines, policy, 0.0, &mut rng)).unwrap();
        assert_eq!(learn_with(&examples, LearnOptions::default()).fit.formula, policy);
    }
}

#[test]
fn limits_and_named_kinds_restrict_expressions() {
    let mut rng = Rng::with_seed(4);
    let lines = generate_orders(300, &mut rng);
    let examples = Examples::from_csv(&add_labels(
        &lines,
        "count(f1 = yes, f2 = yes, f3 = yes, f4 = yes) >= 2",
        0.0,
        &mut rng,
    ))
    .unwrap();
    for language in
        [Language { max_conditions: Some(2), ..Default::default() }, build_language("equal,compare,text")]
    {
        let definition =
            learn_with(&examples, LearnOptions { language, ..Default::default() }).fit.definition;
        assert!(language.allows(&definition) && !definition.has_expressions(), "{definition}");
    }
    let only_counts =
        learn_with(&examples, LearnOptions { language: build_language("count"), ..Default::default() });
    assert_eq!((only_counts.size, only_counts.fit.errors()), (4, 0));
}

#[test]
fn exact_and_space_use_expressions_only_when_they_are_named() {
    let examples =
        Examples::from_csv("a,b,q\nx,x,yes\ny,y,yes\nz,z,yes\nx,y,no\ny,z,no\nz,x,no\ny,x,no\n").unwrap();
    let learn_exact =
        |language| learn_with(&examples, LearnOptions { language, exact: true, ..Default::default() });
    assert!(!learn_exact(Language::default()).fit.definition.has_expressions());
    let named = learn_exact(build_language("compare"));
    assert_eq!((named.fit.formula.as_str(), named.smallest), ("a = b", true));
    // Seven rows do not justify the comparison, but the longer answer must not be called the smallest.
    let default = learn_with(&examples, LearnOptions::default());
    assert!(default.size == 1 || !default.smallest);

    assert_eq!(Space::new(&examples, &Language::default()).unwrap().specific(), None);
    let space = Space::new(&examples, &build_language("equal,compare")).unwrap();
    assert_eq!(space.specific().unwrap().to_string(), "a = b");
    let model = Model::from_json(Model::of_space(space).to_json()).unwrap();
    let predicted =
        model.predict(&RawTable::from_csv("a,b\nw,w\nw,x\n").unwrap(), &Default::default()).unwrap();
    assert_eq!(predicted.predictions, [Answer::Yes, Answer::No]);
}

#[test]
fn a_repair_moves_the_threshold_of_an_expression() {
    let mut rng = Rng::with_seed(5);
    let lines = generate_orders(300, &mut rng);
    let examples =
        Examples::from_csv(&add_labels(&lines, "hour(placed) >= 20 or ship = bill", 0.0, &mut rng)).unwrap();
    let original = Definition::parse("hour(placed) >= 18 or ship = bill", examples.schema()).unwrap();
    let repaired = repair(&examples, &original, &Default::default(), &Default::default()).unwrap();
    assert_eq!((repaired.fit.formula.as_str(), repaired.distance), ("hour(placed) >= 20 or ship = bill", 1));
    assert!(repaired.html(Some(&examples)).is_ok());
}

#[test]
fn current_best_search_fits_from_any_start() {
    let examples =
        Examples::from_csv("color,size,q\nred,5,yes\nblue,5,no\nred,1,no\ngreen,7,yes\nblue,9,no\n").unwrap();
    let options = ReviseOptions { trace: true, ..Default::default() };
    for text in [
        "false",
        "color = pink",
        "size > 4.5",
        "color != blue or size < 0",
        "color in {red, blue}",
        "count(size > 2, color = red) >= 1",
    ] {
        let start = Definition::parse(text, examples.schema()).unwrap();
        let revised = revise_from_start(&examples, &start, &options, &Default::default()).unwrap();
        assert_eq!((revised.fit.errors(), &revised.start), (0, &start), "{text}");
        // A start that covers the first row is kept as it was written.
        let is_kept = revised.steps.unwrap()[0].hypothesis == start;
        assert_eq!(is_kept, start.covers(examples.schema(), &examples.table().row(0)).unwrap(), "{text}");
    }
}
