//! `ruleout tree` on published and synthetic tables.

use crate::common::{find_public_data, run_ruleout, run_ruleout_with_input};
use serde_json::json;

#[test]
fn the_restaurant_tree_has_the_textbook_positive_leaves() {
    let Some(table) = find_public_data("uci/restaurant.csv") else { return };
    let result = run_ruleout(&["tree", &table, "--json"]).parse_json();
    assert_eq!(
        result["formula"],
        "Pat = Some or Pat = Full and Hun = Yes and Type = French \
         or Pat = Full and Hun = Yes and Type = Thai and Fri = Yes \
         or Pat = Full and Hun = Yes and Type = Burger"
    );
    // Russell and Norvig give 0.541 bits for Patrons.
    assert!((result["nodes"][0]["gain"].as_f64().unwrap() - 0.541).abs() < 5e-4);
}

#[test]
fn bounds_on_a_path_are_merged_and_missing_values_get_a_branch() {
    let table = "x,q\n1,no\n2,no\n3,no\n4,yes\n5,yes\n6,no\n?,yes\n";
    let result = run_ruleout_with_input(&["tree", "-", "--json"], table).parse_json();
    assert_eq!(result["formula"], "4 <= x < 6 or x is missing");
}

#[test]
fn a_split_with_zero_gain_is_still_made() {
    let table = "a,b,q\nx,u,yes\nx,v,no\nz,u,no\nz,v,yes\n";
    let result = run_ruleout_with_input(&["tree", "-", "--json"], table).parse_json();
    assert_eq!(result["formula"], "a = x and b = u or a = z and b = v");
}

#[test]
fn equal_rows_take_the_majority_class_and_a_tie_is_positive() {
    let table = "a,q\nx,yes\nx,no\nz,no\nz,no\nz,yes\n";
    let result = run_ruleout_with_input(&["tree", "-", "--json"], table).parse_json();
    assert_eq!(
        [&result["formula"], &result["false_positives"], &result["false_negatives"]],
        [&json!("a = x"), &json!([2]), &json!([5])]
    );
}

#[test]
fn refuses_operators_that_no_branch_can_use() {
    for (operators, unsupported) in [("one-of", "one-of"), ("not-equal,range", "not-equal")] {
        run_ruleout(&["tree", "examples/members.csv", "--conditions", operators])
            .assert_refused(&[unsupported, "add equal to --conditions"]);
    }
}

#[test]
fn each_language_flag_changes_the_tree() {
    let table = "x,q\n1,no\n2,no\n3,yes\n4,yes\n4,yes\n?,yes\n1,no\n2,no\n3,yes\n";
    let grow_tree = |flags: &[&str]| {
        run_ruleout_with_input(&[&["tree", "-", "--json"], flags].concat(), table).parse_json()
    };
    assert_eq!(grow_tree(&[])["formula"], "x >= 3 or x is missing");
    assert_eq!(grow_tree(&["--conditions", "range"])["formula"], "x >= 3");
    assert_eq!(grow_tree(&["--conditions", "equal"])["formula"], "x = 3 or x = 4");
    assert_eq!(grow_tree(&["--max-conditions", "0"])["formula"], "true");
    assert_eq!(grow_tree(&["--max-rules", "0"])["formula"], "false");
    assert_eq!(grow_tree(&["--time-limit", "0"])["stopped"], "time_limit");
}

#[test]
fn splits_on_missingness_when_only_that_is_allowed() {
    let table = "a,q\nx,no\nz,no\nx,no\n?,yes\n";
    let result =
        run_ruleout_with_input(&["tree", "-", "--json", "--conditions", "missing"], table).parse_json();
    assert_eq!(result["formula"], "a is missing");
}
