//! `learn --exact` on tables whose smallest definitions are known from a MaxSAT solver.

use crate::common::{find_public_data, run_ruleout_with_input};

/// Runs `learn --exact` with only `=` and `!=`, every column nominal, and `?` as an ordinary value.
fn run_exact_learn(table: &str, positive: &str, threads: &str) -> serde_json::Value {
    let (columns, _) = table.lines().next().unwrap().rsplit_once(',').unwrap();
    let language = ["--conditions", "equal,not-equal", "--nominal", columns];
    let flags = ["learn", "-", "--exact", "--json", "--positive", positive, "--threads", threads];
    run_ruleout_with_input(&[&flags[..], &language].concat(), table.replace('?', "unknown")).parse_json()
}

#[test]
fn proves_the_known_optima_on_any_thread_count() {
    let optima = [
        ("monk1-train", "1", 7),
        ("monk2-train", "1", 71),
        ("monk3-train", "1", 23),
        ("votes", "republican", 27),
        ("kr-vs-kp", "nowin", 77),
        ("mushroom", "p", 8),
        ("tic-tac-toe", "positive", 24),
    ];
    for (name, positive, size) in optima {
        let Some(path) = find_public_data(&format!("uci/{name}.csv")) else { return };
        let table = std::fs::read_to_string(path).unwrap();
        let learned = run_exact_learn(&table, positive, "1");
        let rules = learned["definition"].as_array().unwrap();
        assert_eq!(rules.iter().map(|rule| rule.as_array().unwrap().len()).sum::<usize>(), size, "{name}");
        assert_eq!(learned["smallest"], true, "{name}");
        assert_eq!(learned["false_positives"], serde_json::json!([]), "{name}");
        assert_eq!(learned["false_negatives"], serde_json::json!([]), "{name}");
        assert_eq!(run_exact_learn(&table, positive, "3"), learned, "{name}");
    }
}
