//! The hitting-set method, candidate elimination and list-then-eliminate, against brute force.

mod oracle;

use std::collections::BTreeSet;

use fastrand::Rng;
use oracle::{Hypothesis, TestCase, covers, find_most_general};
use ruleout::logic::Rule;
use ruleout::search::Budget;
use ruleout::space::{
    Answer, HypothesisCount, Part, Space, SpaceInput, SpaceMethod, SpaceOptions, SpaceResult, State, space,
};
use ruleout::table::{Examples, Table};

fn generate_cases(seeds: std::ops::Range<u64>) -> impl Iterator<Item = (TestCase, Rng)> {
    seeds.map(|seed| {
        let mut rng = Rng::with_seed(seed);
        (TestCase::generate(&mut rng), rng)
    })
}

fn compute_space(case: &TestCase, method: SpaceMethod, trace: bool) -> (Space, SpaceResult) {
    let options = SpaceOptions { language: case.language(), method, trace };
    space(&[SpaceInput::Table(case.build_examples())], &options, &Budget::default()).unwrap()
}

fn compute_extensions(case: &TestCase, space: &Space, rules: &[Rule]) -> BTreeSet<Hypothesis> {
    let extensions =
        BTreeSet::from_iter(rules.iter().map(|rule| case.compute_extension(rule, space.schema())));
    assert_eq!(extensions.len(), rules.len(), "two rules are equivalent in {case:?}");
    extensions
}

/// Asserts that `actual` is S, G and the size after the first `row_count` rows.
fn assert_boundaries(
    case: &TestCase,
    space: &Space,
    row_count: usize,
    actual: (&[Rule], &[Rule], &Option<HypothesisCount>),
) {
    let consistent = case.list_consistent_with(&Vec::from_iter(0..row_count), &[]);
    let has_positive = case.rows[..row_count].iter().any(|row| row.1);
    let specific = BTreeSet::from_iter(consistent.first().filter(|_| has_positive).cloned());
    assert_eq!(compute_extensions(case, space, actual.0), specific, "S after {row_count} rows of {case:?}");
    assert_eq!(
        compute_extensions(case, space, actual.1),
        find_most_general(&consistent),
        "G after {row_count} rows of {case:?}"
    );
    assert!(actual.1.is_sorted_by_key(Rule::size));
    let size = consistent.len() + usize::from(!has_positive);
    assert_eq!(*actual.2, Some(HypothesisCount(size.into())), "the size after {row_count} rows of {case:?}");
}

/// Asserts that the conflict is inconsistent exactly if the space collapsed, and that it is minimal.
fn assert_conflict(case: &TestCase, result: &SpaceResult) {
    let rows: Vec<usize> = result.conflict.iter().map(|row| row - 1).collect();
    let is_satisfiable = |rows: &[usize]| {
        rows.iter().all(|&row| !case.rows[row].1) || !case.list_consistent_with(rows, &[]).is_empty()
    };
    assert_eq!(is_satisfiable(&rows), result.state != State::Collapsed, "{rows:?} of {case:?}");
    for removed_index in 0..rows.len() {
        assert!(
            is_satisfiable(&[&rows[..removed_index], &rows[removed_index + 1..]].concat()),
            "{rows:?} of {case:?}"
        );
    }
}

#[test]
fn all_three_algorithms_match_brute_force() {
    let mut states = Vec::new();
    for (case, _) in generate_cases(0..600) {
        let (space, traced_result) = compute_space(&case, SpaceMethod::Evidence, true);
        assert_boundaries(
            &case,
            &space,
            case.rows.len(),
            (&traced_result.specific, &traced_result.general, &traced_result.size),
        );
        for step in traced_result.steps.as_ref().unwrap() {
            assert_boundaries(&case, &space, step.example.row, (&step.specific, &step.general, &step.size));
        }
        assert_eq!(compute_space(&case, SpaceMethod::List, true).1, traced_result, "{case:?}");
        let state = match traced_result.size.as_ref().unwrap().to_string().as_str() {
            "0" => State::Collapsed,
            "1" if case.has_positive() || !case.can_constrain_open_column() => State::Converged,
            _ => State::Open,
        };
        assert_eq!(traced_result.state, state, "{case:?}");
        assert_conflict(&case, &traced_result);
        if state == State::Collapsed {
            assert_eq!(
                traced_result.conflict.last(),
                traced_result.steps.unwrap().last().map(|step| &step.example.row)
            );
        }
        states.push(state);
    }
    for state in [State::Open, State::Converged, State::Collapsed] {
        assert!(states.iter().filter(|&&actual| actual == state).count() > 30);
    }
}

#[test]
fn lists_and_counts_match_brute_force() {
    let budget = Budget::default();
    for (case, _) in generate_cases(1000..1300) {
        let (space, _) = compute_space(&case, SpaceMethod::Evidence, false);
        let all = case.list_consistent(&[]);
        for (part, expected) in [(Part::General, find_most_general(&all)), (Part::All, all)] {
            let members: Vec<_> = space.members(part, &budget).unwrap().map(Result::unwrap).collect();
            let rules: Vec<Rule> = members.iter().flat_map(|member| member.rules.clone()).collect();
            assert_eq!(compute_extensions(&case, &space, &rules), expected, "{case:?}");
            let has_false = !case.has_positive() && (part == Part::All || expected.is_empty());
            assert_eq!(members.len(), rules.len() + usize::from(has_false));
            assert_eq!(space.count(part, &budget), Ok(HypothesisCount(members.len().into())), "{case:?}");
            let mut written = Vec::new();
            space.members(part, &budget).unwrap().write_to(&mut written).unwrap();
            assert_eq!(
                String::from_utf8(written).unwrap(),
                String::from_iter(members.iter().map(|member| format!("{member}\n")))
            );
        }
    }
}

#[test]
fn votes_match_brute_force() {
    for (case, mut rng) in generate_cases(2000..2400) {
        let (space, result) = compute_space(&case, SpaceMethod::Evidence, false);
        let new_rows: Vec<_> = (0..8).map(|_| case.generate_new_row(&mut rng)).collect();
        let table = Table::from_rows(
            space.schema(),
            &Vec::from_iter(new_rows.iter().map(|cells| case.to_row(cells))),
        )
        .unwrap();
        let votes = space.count_votes(&table, &Budget::default()).unwrap();
        for (row, cells) in new_rows.iter().enumerate() {
            let all = case.list_consistent(&[cells]);
            let (covering_count, size) = (
                all.iter().filter(|hypothesis| covers(hypothesis, cells)).count(),
                all.len() + usize::from(!case.has_positive()),
            );
            let answer = if covering_count == 0 {
                Answer::No
            } else if covering_count == size {
                Answer::Yes
            } else {
                Answer::Undecided
            };
            let share = (result.state != State::Collapsed).then(|| covering_count as f64 / size as f64);
            assert_eq!((votes.answers[row], votes.shares[row]), (answer, share), "{cells:?} in {case:?}");
        }
    }
}

#[test]
fn resuming_and_merging_in_any_order_match_a_single_pass() {
    let budget = Budget::default();
    let round_trip =
        |space: &Space| serde_json::from_str::<Space>(&serde_json::to_string(space).unwrap()).unwrap();
    for (mut case, mut rng) in generate_cases(3000..3600) {
        let (whole, expected) = compute_space(&case, SpaceMethod::Evidence, false);
        rng.shuffle(&mut case.rows);
        let mut schema = whole.schema().clone();
        schema.columns.iter_mut().for_each(|column| column.has_blanks = false);
        let read_rows =
            |rows| case.build_raw_table(rows).examples_with_schema(&schema, &whole.summary().target).unwrap();
        let (start, rest) = case.rows.split_at(rng.usize(..=case.rows.len()));
        let (middle, end) = rest.split_at(rng.usize(..=rest.len()));
        let [first, second, third] =
            [start, middle, end].map(|rows| Space::new(&read_rows(rows), &case.language()).unwrap());
        let new_rows: Vec<_> = (0..4).map(|_| case.to_row(&case.generate_new_row(&mut rng))).collect();
        let table = Table::from_rows(whole.schema(), &new_rows).unwrap();
        let resumed = round_trip(&round_trip(&first).update(&read_rows(middle)).unwrap())
            .update(&read_rows(end))
            .unwrap();
        for space in [resumed, first.merge(&round_trip(&second.merge(&third).unwrap())).unwrap()] {
            let actual = space.describe(&budget);
            let get_comparable_fields = |result: &SpaceResult| {
                (
                    result.state,
                    result.specific.clone(),
                    result.general.clone(),
                    result.size.clone(),
                    result.gaps.clone(),
                    result.summary.rows,
                )
            };
            assert_eq!(get_comparable_fields(&actual), get_comparable_fields(&expected), "{case:?}");
            assert_eq!(space.count_votes(&table, &budget), whole.count_votes(&table, &budget), "{case:?}");
            assert_conflict(&case, &actual);
        }
    }
}

/// The whole table is large enough for the sampled example reduction, and its partitions are not.
#[test]
fn a_large_table_matches_the_merge_of_its_partitions() {
    let budget = Budget::default();
    for seed in 0..4 {
        let mut rng = Rng::with_seed(seed);
        let mut csv = String::from("x,y,z,colour,label\n");
        for _ in 0..12_000 {
            let [x, y, z, colour] = [5000, 300, 40, 3].map(|values| rng.u32(..values));
            let is_positive = (900..1400 + 900 * seed as u32).contains(&x) && y < 30 && z > 20 && colour == 1;
            csv += &format!("{x},{y},{z},c{colour},{}\n", if is_positive { "yes" } else { "no" });
        }
        let examples = Examples::from_csv(&csv).unwrap();
        let build_partition_space = |index: usize| {
            Space::new(
                &examples.select(&Vec::from_iter(index * 1000..(index + 1) * 1000)),
                &Default::default(),
            )
            .unwrap()
        };
        let merged = (1..12).fold(build_partition_space(0), |merged, next| {
            merged.merge(&build_partition_space(next)).unwrap()
        });
        let whole = Space::new(&examples, &Default::default()).unwrap();
        assert_eq!(whole.describe(&budget), merged.describe(&budget));
        assert!(serde_json::to_string(&whole).unwrap().len() < csv.len() / 5);
        let labels = (0..examples.row_count())
            .map(|row| if examples.labels().contains(row) { Answer::Yes } else { Answer::No });
        assert!(whole.classify(examples.table()).unwrap().into_iter().eq(labels));
    }
}
