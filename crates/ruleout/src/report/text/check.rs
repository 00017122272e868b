//! The text report of `check`.

use super::{Style, Text, evaluation, format_count, join_lines, truncate_text};
use crate::check::{CheckResult, FormulaComparison};
use crate::logic::{Condition, Predicate, Relation};
use crate::report::strings::format_row_numbers;

/// If more rows than this are covered, only their count is printed.
const MAX_PRINTED_ROW_NUMBERS: usize = 12;
const MAX_OTHER_FORMULA_CHARACTERS: usize = 300;

impl Text for CheckResult {
    fn text(&self, style: Style) -> String {
        let mut lines = evaluation::format_rules_with_coverage(&self.summary, &self.fit, style);
        let covered_rows = match self.covered.len() {
            ..=MAX_PRINTED_ROW_NUMBERS => format_row_numbers(&self.covered, MAX_PRINTED_ROW_NUMBERS),
            row_count => format_count(row_count, "row"),
        };
        let accuracy = evaluation::describe_accuracy(&self.summary, &self.fit, style);
        lines.push(format!("\nCovers {covered_rows}. {accuracy}"));
        lines.extend(evaluation::format_misclassifications(&self.fit, style));
        lines.extend(evaluation::format_ignored_input(&self.summary, style));
        if let Some(comparison) = &self.against {
            lines.push(String::new());
            lines.extend(describe_comparison(comparison, style));
        }
        join_lines(&lines)
    }
}

/// States the subsumption relation between the two formulas and, if they differ, a witness row.
pub(crate) fn describe_comparison(comparison: &FormulaComparison, style: Style) -> Vec<String> {
    let other_formula = truncate_text(&comparison.formula, MAX_OTHER_FORMULA_CHARACTERS);
    let (relation, explanation) = match comparison.relation {
        Relation::Equivalent => (style.paint_success("Equivalent to"), "They agree on every possible row."),
        Relation::MoreGeneral => {
            (style.paint_warning("More general than"), "It covers all that the other does, and more.")
        }
        Relation::MoreSpecific => {
            (style.paint_warning("More specific than"), "The other covers all that it does, and more.")
        }
        Relation::Incomparable => {
            (style.paint_warning("Incomparable with"), "Each covers rows that the other does not.")
        }
        Relation::Undecided if comparison.witness.is_some() => (
            style.paint_warning("Not equivalent to"),
            "It is undecided whether one covers all that the other does.",
        ),
        Relation::Undecided => (
            style.paint_warning("Undecided against"),
            "No row was found that tells them apart, but their expressions could not be proved equivalent.",
        ),
    };
    let mut lines = vec![format!("{relation}   {}", style.paint_bold(other_formula))];
    let Some(witness) = &comparison.witness else {
        lines.push(explanation.to_owned());
        return lines;
    };
    lines.push(match comparison.rows_differing {
        0 => format!("{explanation} No row of the table tells them apart."),
        row_count => format!("{explanation} They differ on {} of the table.", format_count(row_count, "row")),
    });
    let format_witness_cell = |column: &String| {
        let predicate = witness.get(column).cloned().flatten().map_or(Predicate::Missing, Predicate::Equal);
        Condition::new(column, predicate).to_string()
    };
    let cells = Vec::from_iter(comparison.witness_columns.iter().map(format_witness_cell)).join(", ");
    let covering_formula = if comparison.is_other_covering { "the other" } else { "the first" };
    lines.push(match comparison.witness_row {
        _ if cells.is_empty() => format!("Only {covering_formula} covers any row."),
        Some(row_number) => format!("Only {covering_formula} covers row {row_number}: {cells}"),
        None => format!("Only {covering_formula} would cover: {cells}"),
    });
    lines
}
