//! Tables that are slow to process naively: the indexed paths give the plain answers, and stop on request.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use fastrand::Rng;
use ruleout::logic::{Definition, Language};
use ruleout::revise::{ReviseOutcome, repair, revise};
use ruleout::search::{Budget, StopReason};
use ruleout::space::{Answer, Space};
use ruleout::table::Examples;
use ruleout::tree::{TreeOptions, tree};

/// A budget that is interrupted by the first progress report whose stage is `stage`.
fn interrupt_at_stage(stage: &'static str) -> Budget {
    let flag = Arc::new(AtomicBool::new(false));
    Budget::default().with_interrupt(flag.clone()).with_progress(move |progress| {
        flag.fetch_or(progress.stage == stage, Relaxed);
    })
}

fn generate_points(rng: &mut Rng, row_count: usize, column_count: usize) -> Vec<Vec<u32>> {
    (0..row_count).map(|_| (0..column_count).map(|_| rng.u32(10..110)).collect()).collect()
}

fn build_examples(points: &[Vec<u32>], is_positive: impl Fn(usize) -> bool) -> Examples {
    let mut csv: String = (0..points[0].len()).map(|column| format!("c{column},")).collect();
    csv += "label\n";
    for (row, point) in points.iter().enumerate() {
        csv.extend(point.iter().map(|value| format!("{value}.5,")));
        csv += if is_positive(row) { "yes\n" } else { "no\n" };
    }
    Examples::from_csv(&csv).unwrap()
}

/// Two positives at opposite corners of a box, and negatives outside that box.
fn generate_two_positives(rng: &mut Rng, row_count: usize, column_count: usize) -> Vec<Vec<u32>> {
    let mut negatives = generate_points(rng, row_count, column_count);
    negatives.retain(|point| point.iter().any(|value| !(50..=65).contains(value)));
    [vec![vec![50; column_count], vec![65; column_count]], negatives].concat()
}

#[test]
fn a_space_with_many_negatives_classifies_as_bounding_boxes_do() {
    // 36 columns have more variables than a signature has bits.
    for column_count in [3, 7, 36] {
        let mut rng = Rng::with_seed(column_count as u64);
        let points = generate_two_positives(&mut rng, 500, column_count);
        let space = Space::new(&build_examples(&points, |row| row < 2), &Language::default()).unwrap();
        let new_points = [generate_points(&mut rng, 700, column_count), points.clone()].concat();
        let classify_point = |point: &Vec<u32>| {
            let is_in_box = |negative: &Vec<u32>| {
                negative
                    .iter()
                    .zip(point)
                    .all(|(value, &bound)| (bound.min(50)..=bound.max(65)).contains(value))
            };
            if point.iter().all(|value| (50..=65).contains(value)) {
                Answer::Yes
            } else if points[2..].iter().any(is_in_box) {
                Answer::No
            } else {
                Answer::Undecided
            }
        };
        let expected = Vec::from_iter(new_points.iter().map(classify_point));
        assert!(expected.contains(&Answer::No) && expected.contains(&Answer::Undecided));
        let new_examples = build_examples(&new_points, |row| row < 2);
        assert_eq!(space.classify(new_examples.table()).unwrap(), expected, "{column_count} columns");
    }
}

#[test]
fn a_stopped_prediction_has_exact_answers_or_none() {
    let mut rng = Rng::with_seed(1);
    let expired = Budget::default().with_time_limit(Duration::ZERO);
    let large = build_examples(&generate_two_positives(&mut rng, 2000, 40), |row| row < 2);
    let error =
        Space::new(&large, &Language::default()).unwrap().count_votes(large.table(), &expired).unwrap_err();
    assert!(error.to_string().contains("time limit"), "{error}");

    let small = build_examples(&generate_two_positives(&mut rng, 10, 4), |row| row < 2);
    let space = Space::new(&small, &Language::default()).unwrap();
    let new_examples = build_examples(&generate_points(&mut rng, 50, 4), |row| row < 2);
    let votes = space.count_votes(new_examples.table(), &interrupt_at_stage("counting votes")).unwrap();
    assert_eq!(votes.stopped, Some(StopReason::Interrupted));
    assert_eq!(votes.answers, space.classify(new_examples.table()).unwrap());
}

fn limit_depth(max_depth: usize) -> TreeOptions {
    TreeOptions { language: Language { max_conditions: Some(max_depth), ..Language::default() } }
}

#[test]
fn a_chain_of_splits_is_the_same_with_and_without_an_index() {
    for seed in 0..4 {
        let mut rng = Rng::with_seed(seed);
        let mut csv = "x,y,group,label\n".to_owned();
        for row in 0..1400 {
            // Both classes share each other value, except in a few rows, so that most splits remove one row.
            let y = if row / 2 % 50 == 7 { String::new() } else { format!("{}.5", row / 2 * 37 % 101) };
            let is_positive = (row % 2 == 0) != (rng.u64(..1400) < seed);
            csv += &format!(
                "{row}.5,{y},{},{}\n",
                ["a", "b", "c"][row / 2 % 3],
                if is_positive { "yes" } else { "no" }
            );
        }
        let examples = Examples::from_csv(&csv).unwrap();
        // Weighted rows are never indexed, and equal weights do not change a gain.
        let weighted = examples.clone().with_weights(Some(vec![2.0; 1400]));
        let [indexed, scanned] = [examples, weighted].map(|examples| {
            let nodes = tree(&examples, &limit_depth(60), &Budget::default()).unwrap().nodes;
            Vec::from_iter(nodes.into_iter().map(|node| (node.condition, node.rows, node.positives)))
        });
        assert!(indexed.len() > 100);
        assert_eq!(indexed, scanned, "seed {seed}");
    }
}

#[test]
fn a_chain_of_splits_does_not_scan_all_rows_at_each() {
    let (row_count, depth) = (20_000, 200);
    let examples = build_examples(&Vec::from_iter((0..row_count).map(|row| vec![row])), |row| row % 2 == 0);
    let budget = Budget::default().with_work_limit(u64::from(row_count) * depth as u64 / 3);
    let chain = tree(&examples, &limit_depth(depth), &budget).unwrap();
    assert_eq!(chain.stopped, None);
    assert!(chain.nodes.len() >= 2 * depth - 1);
    let interrupted = tree(&examples, &limit_depth(depth), &interrupt_at_stage("growing the tree")).unwrap();
    assert_eq!(interrupted.stopped, Some(StopReason::Interrupted));
}

#[test]
fn revise_and_repair_stop_at_an_interrupt() {
    let points = generate_points(&mut Rng::with_seed(1), 200, 3);
    let examples = build_examples(&points, |row| points[row].iter().sum::<u32>() > 180);
    let revised = revise(&examples, &Default::default(), &interrupt_at_stage("revising")).unwrap();
    assert_eq!(revised.outcome, ReviseOutcome::Stopped(StopReason::Interrupted));

    let original = Definition::parse("c0 > 60", examples.schema()).unwrap();
    let repaired =
        repair(&examples, &original, &Language::default(), &interrupt_at_stage("repairing")).unwrap();
    assert_eq!(repaired.stopped, Some(StopReason::Interrupted));
    assert!(repaired.fit.errors() <= repaired.original_errors);
}
