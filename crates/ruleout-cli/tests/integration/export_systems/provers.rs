//! Prolog in SWI-Prolog, and TPTP in the E prover.

use ruleout::export::{self, Format};
use ruleout::logic::Definition;
use ruleout::model::Model;
use ruleout::table::{Examples, RawTable, TableOptions};

use super::fixture::{Case, FIXTURE, ROW_COUNT};
use super::{capture_stdout, is_installed};
use crate::common::{TempDirectory, run_ruleout};

fn run_export(arguments: &[&str]) -> String {
    let run = run_ruleout(&[&["export"], arguments].concat());
    assert_eq!(run.status, 0, "{}", run.stderr);
    run.stdout
}

fn export_descriptions(format: Format) -> String {
    let model = &FIXTURE.cases[0].model;
    let table = RawTable::from_csv(&FIXTURE.new_csv).unwrap().apply_schema(&model.schema).unwrap();
    export::descriptions(&table, &model.target, format).unwrap().to_string()
}

/// The cases that `format` can express, with their exports. Any other must be refused with `phrase`.
fn export_cases(format: Format, phrase: &str) -> Vec<(&'static Case, String)> {
    let export_case = |case: &'static Case| {
        let exported = case.export(format, Default::default());
        Some((
            case,
            exported.inspect_err(|error| assert!(error.to_string().contains(phrase), "{error}")).ok()?,
        ))
    };
    FIXTURE.cases.iter().filter_map(export_case).collect()
}

/// The symbol that `case` defines, if it has a value and is not a predicate.
fn find_function_symbol(case: &Case) -> Option<&'static str> {
    match (case.probability, case.model.target.classes.is_empty()) {
        (true, _) => Some("'is it_probability'"),
        (false, is_binary) => (!is_binary).then_some("'is it'"),
    }
}

fn run_prolog(files: [&str; 2], goal: &str) -> String {
    capture_stdout(&["swipl", "-q", "-g", goal, "-t", "halt", files[0], files[1]])
}

#[test]
fn prolog_agrees_with_predict() {
    if !is_installed(&["swipl", "--version"]) {
        return;
    }
    let scratch = TempDirectory::new();
    let facts = scratch.write_file("facts.pl", export_descriptions(Format::Prolog));
    let cases = export_cases(Format::Prolog, "duration");
    assert!(cases.len() + 5 > FIXTURE.cases.len());
    for (case, rules) in cases {
        // Each row is queried with its name bound, and then found with it unbound.
        let goal = match find_function_symbol(case) {
            Some(symbol) => format!(
                "forall((example(X), {symbol}(X, V)), writeln(V)), forall({symbol}(_, V), writeln(V))"
            ),
            None => {
                "forall(example(X), ('is it'(X) -> writeln(1) ; writeln(0))), findall(X, 'is it'(X), Found), \
                     forall(example(X), (memberchk(X, Found) -> writeln(1) ; writeln(0)))"
                    .to_owned()
            }
        };
        let output = run_prolog([&scratch.write_file("rules.pl", rules), &facts], &goal);
        super::fixture::assert_all_agree(&[case, case], &output, "Prolog");
    }
}

/// Saves a model of `formula` over `table`, and returns its path.
fn save_model(scratch: &TempDirectory, table: &str, formula: &str) -> String {
    let examples =
        Examples::read(crate::common::get_repository_root().join(table), &TableOptions::default()).unwrap();
    let definition = Definition::parse(formula, examples.schema()).unwrap();
    Model::of_definition(&examples, &definition).save(scratch.get_path("model.json")).unwrap();
    scratch.get_path("model.json")
}

#[test]
fn prolog_rules_override_label_facts_in_either_load_order() {
    if !is_installed(&["swipl", "--version"]) {
        return;
    }
    let (scratch, table) = (TempDirectory::new(), "examples/shapes-current-best.csv");
    let rules = scratch.write_file(
        "rules.pl",
        run_export(&[&save_model(&scratch, table, "Shape = Square"), "--to", "prolog"]),
    );
    let facts = scratch.write_file("facts.pl", run_export(&[table, "--to", "prolog"]));
    for files in [[&rules, &facts], [&facts, &rules]] {
        assert_eq!(run_prolog(files.map(String::as_str), "findall(X, q(X), Found), write(Found)"), "[x2,x3]");
    }
}

#[test]
fn prolog_rules_run_on_the_training_facts() {
    if !is_installed(&["swipl", "--version"]) {
        return;
    }
    let scratch = TempDirectory::new();
    let facts = scratch
        .write_file("facts.pl", "color(x1, red). color(x2, red). color(x3, blue).\nfri(x2).\nq(x1).\n");
    let model = save_model(&scratch, &facts, "color = red and fri = no");
    let rules = scratch.write_file("rules.pl", run_export(&[&model, "--to", "prolog"]));
    assert_eq!(run_prolog([&facts, &rules], "findall(X, q(X), Found), write(Found)"), "[x1]");
}

/// The SZS status that the E prover gives `conjecture`, such as `Theorem`.
fn run_prover(scratch: &TempDirectory, axioms: &str, conjecture: &str) -> String {
    let problem = scratch.write_file("problem.p", format!("{axioms}fof(goal, conjecture, {conjecture}).\n"));
    let output = capture_stdout(&["eprover", "--auto", "-s", "--cpu-limit=20", &problem]);
    output.split_once("SZS status ").map_or("", |(_, rest)| rest).lines().next().unwrap_or("").to_owned()
}

#[test]
fn the_prover_derives_each_prediction_and_not_its_negation() {
    if !is_installed(&["eprover", "--version"]) {
        return;
    }
    let (scratch, descriptions) = (TempDirectory::new(), export_descriptions(Format::Tptp));
    let cases = export_cases(Format::Tptp, "cannot express");
    assert!(cases.len() > FIXTURE.cases.len() / 3);
    for (case, axioms) in cases {
        let format_claim = |row: usize| {
            // The first two rows share their names with columns.
            let name = if row < 2 { format!("'row x{}'", row + 1) } else { format!("x{}", row + 1) };
            let expected = case.expected[row].replace('\'', "%27").replace('\\', "%5C");
            match find_function_symbol(case) {
                Some(symbol) => format!("{symbol}({name}) = \"{expected}\""),
                None => format!("{}'is it'({name})", if expected == "1" { "" } else { "~" }),
            }
        };
        let (axioms, claims) = (axioms + &descriptions, Vec::from_iter((0..ROW_COUNT).map(format_claim)));
        assert_eq!(run_prover(&scratch, &axioms, &claims.join(" & ")), "Theorem", "{}", case.describe());
        let negation = format!("~({})", claims[1]);
        assert_eq!(run_prover(&scratch, &axioms, &negation), "CounterSatisfiable", "{}", case.describe());
    }
}

#[test]
fn the_prover_finds_a_wrong_label() {
    if !is_installed(&["eprover", "--version"]) {
        return;
    }
    let (scratch, table) = (TempDirectory::new(), "examples/shapes-current-best.csv");
    for (formula, status) in
        [("Shape = Circle", "CounterSatisfiable"), ("Color = Red", "ContradictoryAxioms")]
    {
        let axioms = run_export(&[&save_model(&scratch, table, formula), "--to", "tptp"])
            + &run_export(&[table, "--to", "tptp"]);
        assert_eq!(run_prover(&scratch, &axioms, "unrelated"), status, "{formula}");
    }
}

#[test]
fn the_prover_handles_many_rows_and_thresholds() {
    if !is_installed(&["eprover", "--version"]) {
        return;
    }
    let (scratch, table) = (TempDirectory::new(), "examples/members.csv");
    let formula = "age >= 65 or plan = gold and tenure >= 10 or income < 24000 and region in {east, north}";
    let model = run_export(&[&save_model(&scratch, table, formula), "--to", "tptp"]);
    let rows = run_export(&[table, "--to", "tptp"]);
    let descriptions: String =
        rows.split_inclusive('\n').filter(|line| line.contains("description")).take(100).collect();
    for conjecture in ["eligible(m0000000)", "~eligible(m0000004)"] {
        assert_eq!(run_prover(&scratch, &(model.clone() + &descriptions), conjecture), "Theorem");
    }
}
