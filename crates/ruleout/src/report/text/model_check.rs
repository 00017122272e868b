//! The text report of `check --model`.

use super::metrics::{
    align_columns, describe_metrics, format_confusion_matrix, format_percentage, format_weight,
};
use super::{Style, Text, escape_control_characters, evaluation, format_count, join_lines, truncate_text};
use crate::model::ModelCheck;
use crate::report::strings::format_row_numbers;

const MAX_PRINTED_RULES: usize = 100;
const MAX_RULE_CHARACTERS: usize = 100;
/// If more rows than this are misclassified, only their count is printed.
const MAX_PRINTED_ERRORS: usize = 10;

impl Text for ModelCheck {
    fn text(&self, style: Style) -> String {
        let mut rows = format_count(self.summary.rows, "row");
        if let Some(weight) = &self.summary.target.weight {
            rows += &format!(", weighted by {}", escape_control_characters(weight));
        }
        let mut lines = vec![format!("{} on {rows}:\n", style.paint_bold(&self.summary.target))];
        lines.extend(format_rules(self, style));
        lines.push(String::new());
        lines.extend(describe_metrics(&self.metrics));
        if let Some(matrix) = self.metrics.confusion_matrix.as_ref().filter(|_| !self.passed()) {
            lines.push(String::new());
            lines.extend(format_confusion_matrix(matrix, style));
            lines.push(String::new());
        }
        match (&self.fit, self.misclassified_rows.len()) {
            (_, 0) => {}
            (Some(fit), ..=MAX_PRINTED_ERRORS) => {
                lines.extend(evaluation::format_misclassifications(fit, style))
            }
            (None, ..=MAX_PRINTED_ERRORS) => lines.push(format!(
                "Misclassified: {}.",
                format_row_numbers(&self.misclassified_rows, MAX_PRINTED_ERRORS)
            )),
            (_, count) => lines.push(format!(
                "{} disagree; {} lists them.",
                format_count(count, "row"),
                style.render_json_option()
            )),
        }
        lines.extend(evaluation::format_ignored_input(&self.summary, style));
        join_lines(&lines)
    }
}

/// Each rule with the rate that the model expects and the rate in this table: of yes, or of the predicted class.
fn format_rules(result: &ModelCheck, style: Style) -> Vec<String> {
    let list = &result.rule_list;
    let mut rows = vec![["", "", "predicts", "rows"].map(str::to_owned).to_vec()];
    rows[0].extend(result.rule_probabilities.is_some().then(|| "expected".to_owned()));
    rows[0].push("observed".to_owned());
    for (index, rule) in list.rules.iter().enumerate().take(MAX_PRINTED_RULES) {
        let (keyword, conditions) = match (index, index + 1 == list.rules.len()) {
            (0, true) => ("always", String::new()),
            (_, true) => ("else", String::new()),
            (0, false) => ("if", rule.conditions.to_string()),
            (_, false) => ("else if", rule.conditions.to_string()),
        };
        let (class, row_count) = (list.get_reported_class(index), rule.count_rows());
        let prediction = escape_control_characters(&list.classes[rule.prediction]);
        let mut row = vec![
            keyword.to_owned(),
            truncate_text(&conditions, MAX_RULE_CHARACTERS),
            prediction,
            format_weight(row_count),
        ];
        row.extend(result.rule_probabilities.as_ref().map(|rules| format_percentage(rules[index][class])));
        row.push(if row_count > 0.0 {
            format_percentage(rule.counts[class] / row_count)
        } else {
            "-".to_owned()
        });
        rows.push(row);
    }
    let mut lines = align_columns(&rows, 3);
    lines[0] = style.paint_dimmed(&lines[0]);
    lines.extend(style.format_omission_note(list.rules.len().saturating_sub(MAX_PRINTED_RULES)));
    lines
}
