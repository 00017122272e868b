//! The text of a rule list: the base rates, then each rule's rows, rate and lift.

use unicode_width::UnicodeWidthStr;

use super::evaluation::{MAX_ALIGNED_RULE_WIDTH, truncate_rule_lines};
use super::metrics::{align_columns, format_percentage, format_weight};
use super::{Style, escape_control_characters, format_list};
use crate::logic::Target;
use crate::rule_list::{ListRule, RuleList};

const MAX_PRINTED_CLASSES: usize = 12;
/// The width of the keyword before each rule.
const KEYWORD_WIDTH: usize = "else if".len();

/// States the share of yes, or of each class: "Class = bad in 5.2 % of 9,857 rows."
pub(crate) fn describe_base_rates(target: &Target, list: &RuleList) -> String {
    let totals = list.count_classes();
    let total: f64 = totals.iter().sum();
    let format_share = |class: usize| format_percentage(totals[class] / total);
    let rows = format!("{} row{}", format_weight(total), if total == 1.0 { "" } else { "s" });
    if list.is_binary() {
        return format!("{target} in {} of {rows}.", format_share(1));
    }
    let mut classes = Vec::from_iter(0..totals.len());
    classes.sort_by(|&a, &b| totals[b].total_cmp(&totals[a]));
    let shares = classes
        .into_iter()
        .map(|class| format!("{} {}", escape_control_characters(&list.classes[class]), format_share(class)));
    format!("{target} has {} classes in {rows}: {}.", totals.len(), format_list(shares, MAX_PRINTED_CLASSES))
}

/// Formats a heading and a line for each rule. The rate is that of yes or, with several classes, of the prediction.
pub(crate) fn format_rule_table(target: &Target, list: &RuleList, style: Style) -> Vec<String> {
    let totals = list.count_classes();
    let total: f64 = totals.iter().sum();
    let is_constant = list.rules.iter().all(|rule| rule.prediction == list.rules[0].prediction);
    let rate_name = if list.is_binary() && !target.is_formula { &target.positive } else { "rate" };
    let mut cells =
        vec![["predicts", "rows", &escape_control_characters(rate_name), "lift"].map(str::to_owned).to_vec()];
    for rule in &list.rules {
        let class = if list.is_binary() { 1 } else { rule.prediction };
        let rate = rule.counts[class] / rule.count_rows();
        let lift = rate * total / totals[class];
        cells.push(vec![
            escape_control_characters(&list.classes[rule.prediction]),
            format_weight(rule.count_rows()),
            if rate.is_nan() { "-".to_owned() } else { format_percentage(rate) },
            if lift.is_nan() {
                "-".to_owned()
            } else {
                format!("{lift:.*}", if lift > 0.0 && lift < 0.1 { 2 } else { 1 })
            },
        ]);
    }
    if is_constant && list.is_binary() {
        cells.iter_mut().for_each(|row| drop(row.remove(0)));
    }
    let mut figures = align_columns(&cells, cells[0].len() - 3).into_iter();

    let format_formula = |rule: &ListRule| match rule.conditions.size() {
        0 => String::new(),
        _ => rule.conditions.to_string(),
    };
    let formulas = Vec::from_iter(list.rules.iter().map(format_formula));
    let widths = formulas.iter().map(|formula| formula.width());
    let width = widths.filter(|&width| width <= MAX_ALIGNED_RULE_WIDTH).max().unwrap_or(0);
    let indent = " ".repeat(KEYWORD_WIDTH + width + 4);
    let heading = style.paint_dimmed(format!("{indent}{}", figures.next().unwrap_or_default()));
    let format_line = |(index, (formula, figures)): (usize, (&String, String))| {
        let keyword = match index {
            _ if formula.is_empty() => "else",
            0 => "if",
            _ => "else if",
        };
        // A long rule has its figures on the next line, so that the columns stay aligned.
        let padding =
            width.checked_sub(formula.width()).map_or(format!("\n{indent}"), |width| " ".repeat(width));
        format!("  {keyword:KEYWORD_WIDTH$}  {}{padding}{figures}", style.paint_bold(formula))
    };
    [vec![heading], truncate_rule_lines(formulas.iter().zip(figures).enumerate().map(format_line), style)]
        .concat()
}
