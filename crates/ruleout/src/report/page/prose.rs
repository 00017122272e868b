//! Renders a rule set as English sentences.

use maud::{Html, html};

use super::formula::{MAX_CONDITION_GROUPS, MAX_LISTED_RULES, render_omitted_rule_note};
use crate::logic::{Condition, Definition, Predicate, Rule, Scale, Schema, Target, Value};
use crate::report::conditions::group_conditions;
use crate::report::strings::{format_count, format_value, sanitize_text};

const MAX_VALUES_PER_CONDITION: usize = 20;

/// Renders, for example, "eligible is yes when age is at least 65". Several rules become a numbered list.
pub fn render_definition_as_prose(target: &Target, definition: &Definition, schema: Option<&Schema>) -> Html {
    let head =
        html! { (render_column_name(&target.label)) " is " b { bdi { (sanitize_text(&target.positive)) } } };
    html! {
        .answer {
            @match definition.rules.as_slice() {
                [] => p { "There is no rule: it never says that " (head) "." },
                [rule] if rule.conditions.is_empty() => p { "There is no condition: it always says that " (head) "." },
                [rule] => p { (head) " when " (render_rule_body(rule, schema)) "." },
                rules => {
                    p { (head) " when " (if rules.len() == 2 { "either" } else { "any" }) " of these holds:" }
                    ol { @for rule in rules.iter().take(MAX_LISTED_RULES) { li { (render_rule_body(rule, schema)) } } }
                    (render_omitted_rule_note(rules.len(), MAX_LISTED_RULES))
                }
            }
        }
    }
}

fn render_column_name(column: &str) -> Html {
    html! { var { bdi { (sanitize_text(column)) } } }
}

fn render_rule_body(rule: &Rule, schema: Option<&Schema>) -> Html {
    // A comma after a value list limits the scope of its "or": "a is x or y, and b is z".
    let has_inner_value_list = rule.conditions.iter().rev().skip(1).any(|condition| condition.size() > 1);
    let separator = if has_inner_value_list { ", and " } else { " and " };
    html! {
        @if rule.conditions.is_empty() { "always" }
        @for (group_index, group) in group_conditions(rule).take(MAX_CONDITION_GROUPS).enumerate() {
            @if group_index > 0 { (separator) }
            @if group[0].expression.is_some() {
                code { bdi { (sanitize_text(&Rule::from_iter(group.iter().cloned()).to_string())) } }
            } @else {
                (render_column_name(&group[0].column)) " is "
                @for (condition_index, condition) in group.iter().enumerate() {
                    @if condition_index > 0 { " but " }
                    (render_predicate(condition, schema))
                }
            }
        }
        @if group_conditions(rule).count() > MAX_CONDITION_GROUPS { ", and more" }
    }
}

fn render_predicate(condition: &Condition, schema: Option<&Schema>) -> Html {
    let predicate = &condition.test;
    let attribute = schema.and_then(|schema| schema.attribute(&condition.column).ok());
    let is_date = attribute.is_some_and(|attribute| matches!(attribute.scale, Scale::Date { .. }));
    let values = match predicate {
        Predicate::Is(group_name) => &[Value::from(group_name.as_str())],
        _ => predicate.values(),
    };
    let last_separator = match predicate {
        Predicate::NotIn(_) if values.len() == 2 => " nor ",
        _ => " or ",
    };
    html! {
        (describe_operator(predicate, is_date))
        @for (index, value) in values.iter().take(MAX_VALUES_PER_CONDITION).enumerate() {
            @if index > 0 { (if index + 1 == values.len() { last_separator } else { ", " }) }
            b { bdi { (sanitize_text(&format_value(value))) } }
        }
        @if values.len() > MAX_VALUES_PER_CONDITION {
            " or " (format_count(values.len() - MAX_VALUES_PER_CONDITION, "other value"))
        }
    }
}

/// The words between "is" and the values of `predicate`.
fn describe_operator(predicate: &Predicate, is_date: bool) -> &'static str {
    match predicate {
        Predicate::Equal(_) | Predicate::In(_) => "",
        Predicate::NotEqual(_) => "not ",
        Predicate::NotIn(values) if values.len() == 2 => "neither ",
        Predicate::NotIn(_) => "none of ",
        Predicate::Below(_) if is_date => "before ",
        Predicate::AtMost(_) if is_date => "no later than ",
        Predicate::Above(_) if is_date => "after ",
        Predicate::AtLeast(_) if is_date => "no earlier than ",
        Predicate::Below(_) => "under ",
        Predicate::AtMost(_) => "at most ",
        Predicate::Above(_) => "over ",
        Predicate::AtLeast(_) => "at least ",
        Predicate::Is(_) => "a kind of ",
        Predicate::Missing => "blank",
        Predicate::Known => "not blank",
    }
}
