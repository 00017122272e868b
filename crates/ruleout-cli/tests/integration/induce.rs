//! `ruleout induce`, against SWI-Prolog, SQLite and published sizes.

use std::collections::BTreeSet;
use std::process::Command;

use crate::common::{TempDirectory, find_public_data, report_skip, run_ruleout};

/// The lines that a program prints, or `None` if it is not installed.
fn run_program(program: &str, arguments: &[&str]) -> Option<BTreeSet<String>> {
    let output = Command::new(program)
        .args(arguments)
        .output()
        .inspect_err(|_| report_skip(&format!("{program} is absent")))
        .ok()?;
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Some(String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned).collect())
}

#[test]
fn coverage_and_exports_agree_with_swi_prolog_and_sqlite() {
    let definitions = [
        "t(A,B) :- p(A,C), q(C,B). t(A,B) :- q(B,A).",
        "t(A,B) :- p(A,B). t(A,B) :- p(A,C), t(C,B).",
        "t(A,B) :- p(A,B). t(A,B) :- q(A,B). t(A,B) :- t(A,C), t(C,B).",
    ];
    for (seed, definition) in (0..).zip(definitions.iter().cycle().take(6)) {
        let (scratch, mut rng) = (TempDirectory::new(), fastrand::Rng::with_seed(seed));
        let (mut facts, mut tables) = (String::new(), String::new());
        for name in ["p", "q"] {
            tables += &format!("CREATE TABLE {name}(arg1, arg2);");
            for (from, to) in (0..9).map(|_| (rng.u8(..12), rng.u8(..12))) {
                facts += &format!("{name}('N''{from}','N''{to}').\n");
                tables += &format!("INSERT INTO {name} VALUES ('N''{from}', 'N''{to}');");
            }
        }
        let facts = scratch.write_file("facts.pl", facts);
        let query = |rules: &str, goal: &str| {
            let goal = format!("forall(t(A,B), ({goal}, nl))");
            run_program(
                "swipl",
                &["-q", "-g", &goal, "-t", "halt", &facts, &scratch.write_file("rules.pl", rules)],
            )
        };
        let Some(truth) = query(&format!(":- table t/2.\n{definition}"), "writeq(t(A,B))") else { return };
        // The last worlds have one wrong label.
        let positives = BTreeSet::from_iter(truth.into_iter().skip(usize::from(seed >= 3)));
        let examples = scratch
            .write_file("examples.pl", String::from_iter(positives.iter().map(|atom| format!("{atom}.\n"))));
        let (model, page) = (scratch.get_path("model.json"), scratch.get_path("page.html"));
        let arguments =
            ["induce", &facts, &examples, "--target", "t/2", "--max-body", "2", "--max-clauses", "3"];
        let result =
            run_ruleout(&[&arguments[..], &["--json", "--save", &model, "--report", &page]].concat())
                .parse_json();
        let list_atoms = |key: &str| {
            BTreeSet::from_iter(
                result[key].as_array().unwrap().iter().map(|atom| atom.as_str().unwrap().to_owned()),
            )
        };

        let derived = query(&run_ruleout(&arguments).stdout, "writeq(t(A,B))").unwrap();
        assert_eq!(
            (list_atoms("false_positives"), list_atoms("false_negatives")),
            (&derived - &positives, &positives - &derived)
        );
        let predicted = run_ruleout(&["predict", &model, &facts]).stdout;
        assert_eq!(
            BTreeSet::from_iter(predicted.lines().map(|line| line.trim_end_matches('.').to_owned())),
            derived
        );
        let pairs = query(
            &run_ruleout(&["export", &model, "--to", "prolog"]).stdout,
            "write(A), write('|'), write(B)",
        )
        .unwrap();
        assert_eq!(pairs.len(), derived.len());
        let sql = run_ruleout(&["export", &model, "--to", "sql"]).stdout;
        assert!(
            run_program("sqlite3", &[":memory:", &format!("{tables}{sql}")]).is_none_or(|rows| rows == pairs),
            "{sql}"
        );
        let page = std::fs::read_to_string(page).unwrap();
        assert!(
            (1..=result["rules"].as_array().unwrap().len())
                .all(|number| page.contains(&format!("by rule {number}")))
        );
    }
}

#[test]
fn popper_tasks_have_their_published_sizes() {
    for (name, size) in
        [("trains2", 11), ("zendo1", 6), ("iggp-minimal-decay-next-value", 9), ("iggp-buttons-next", 52)]
    {
        let Some(directory) = find_public_data(&format!("relational/{name}")) else { return };
        let result = run_ruleout(&["induce", &directory, "--exact", "--json"]).parse_json();
        assert_eq!(
            (result["size"].as_u64(), result["smallest"].as_bool()),
            (Some(size), Some(true)),
            "{name}"
        );
    }
}

#[test]
fn learn_refuses_relational_facts_and_gives_the_command() {
    let scratch = TempDirectory::new();
    let cases = [
        ("parent(a,b). parent(b,c).\ngrandparent(a,c).\n", " --target grandparent/2"),
        ("has_car(t1,c1). has_car(t1,c2). short(c1).\neast(t1).\n", " --target east/1"),
        ("colour(1,r).\npos(f(1)).\n", "\n"),
    ];
    for (facts, suffix) in cases {
        let path = scratch.write_file("facts.pl", facts);
        run_ruleout(&["learn", &path]).assert_refused(&[&format!("ruleout induce {path}{suffix}")]);
    }
}
