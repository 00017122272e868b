//! Renders examples as HTML tables, which `script.js` makes sortable and searchable.

use foldhash::HashSet;
use maud::{Html, html};

use super::layout::render_section;
use crate::Result;
use crate::logic::{Definition, Scale};
use crate::report::strings::{format_count, format_integer, format_label, sanitize_text};
use crate::rule_list::RuleList;
use crate::table::{Examples, Fit};

/// Maximum length of a table of rows selected by number, such as the misclassified rows.
const MAX_SELECTED_ROWS: usize = 1000;
/// Maximum length of the table of the first examples.
const MAX_PREVIEW_ROWS: usize = 100;
pub const MAX_COLUMNS: usize = 30;
/// With more columns than this, those that the rules use are moved to the front.
const MAX_COLUMNS_IN_INPUT_ORDER: usize = 12;
/// Maximum total size of the `tr` elements of one table.
const MAX_TABLE_BYTES: usize = 400_000;

/// The rules that a table's "Covered by" column names.
#[derive(Clone, Copy)]
struct Classifier<'a> {
    /// The rules that predict yes.
    definition: &'a Definition,
    /// The ordered list that `definition` starts, if the page shows one. A row belongs to its first covering rule.
    rule_list: Option<&'a RuleList>,
}

impl<'a> Classifier<'a> {
    fn from_definition(definition: &'a Definition) -> Self {
        Self { definition, rule_list: None }
    }

    /// Returns, for each example, whether it is predicted yes and the indices of the rules that it belongs to.
    fn classify(self, examples: &Examples) -> Result<Vec<(bool, Vec<usize>)>> {
        let positive_rules = find_covering_rules(self.definition, examples)?;
        let predictions = Vec::from_iter(positive_rules.iter().map(|indices| !indices.is_empty()));
        let Some(list) = self.rule_list else {
            return Ok(predictions.into_iter().zip(positive_rules).collect());
        };
        let mut first_rules = find_covering_rules(&list.list_conditions(), examples)?;
        first_rules.iter_mut().for_each(|indices| indices.truncate(1));
        Ok(predictions.into_iter().zip(first_rules).collect())
    }
}

/// Renders the first examples, unless they are too many to show whole and the page lists misclassified rows.
pub fn render_training_section(evaluation: &Fit, examples: Option<&Examples>) -> Result<Html> {
    match examples {
        Some(examples) if evaluation.errors() == 0 || examples.row_count() <= MAX_PREVIEW_ROWS => {
            render_preview_section(examples, Some(&evaluation.definition))
        }
        _ => Ok(Html::default()),
    }
}

/// Renders the first `MAX_PREVIEW_ROWS` examples.
pub fn render_preview_section(examples: &Examples, definition: Option<&Definition>) -> Result<Html> {
    let indices = Vec::from_iter(0..examples.row_count().min(MAX_PREVIEW_ROWS));
    Ok(render_section(
        "The examples",
        render_example_table(
            &examples.select(&indices),
            examples.row_count(),
            definition.map(Classifier::from_definition),
        )?,
    ))
}

/// Renders the rows with `row_numbers`, which no hypothesis is consistent with.
pub fn render_contradiction_section(row_numbers: &[usize], examples: &Examples) -> Result<Html> {
    Ok(render_section("Rows that contradict each other", render_selected_rows(row_numbers, examples, None)?))
}

/// Renders a table of the rows with the first `MAX_SELECTED_ROWS` of `row_numbers`.
pub fn render_selected_rows(
    row_numbers: &[usize],
    examples: &Examples,
    definition: Option<&Definition>,
) -> Result<Html> {
    let indices = find_example_indices(row_numbers.iter().take(MAX_SELECTED_ROWS), examples);
    render_example_table(
        &examples.select(&indices),
        row_numbers.len(),
        definition.map(Classifier::from_definition),
    )
}

/// Returns the indices of the examples with `row_numbers`, in ascending order.
fn find_example_indices<'a>(row_numbers: impl Iterator<Item = &'a usize>, examples: &Examples) -> Vec<usize> {
    let requested: HashSet<usize> = row_numbers.copied().collect();
    (0..examples.row_count())
        .filter(|&index| requested.contains(&examples.row_number(index)))
        .take(requested.len())
        .collect()
}

/// Renders the misclassified rows. It is empty if there are none, or `examples` is `None`.
pub fn render_misclassification_section(evaluation: &Fit, examples: Option<&Examples>) -> Result<Html> {
    render_errors(evaluation, None, examples)
}

/// Like `render_misclassification_section`, but names the rule of `rule_list` that each row belongs to.
pub fn render_errors(
    evaluation: &Fit,
    rule_list: Option<&RuleList>,
    examples: Option<&Examples>,
) -> Result<Html> {
    let Some(examples) = examples.filter(|_| evaluation.errors() > 0) else { return Ok(Html::default()) };
    let (false_positives, false_negatives) = (&evaluation.false_positives, &evaluation.false_negatives);
    let row_numbers =
        false_positives.iter().take(MAX_SELECTED_ROWS).chain(false_negatives.iter().take(MAX_SELECTED_ROWS));
    let mut indices = find_example_indices(row_numbers, examples);
    indices.truncate(MAX_SELECTED_ROWS);
    let classifier = Classifier { definition: &evaluation.definition, rule_list };
    let content = html! {
        p {
            (format_count(false_positives.len(), "false positive")) " (labelled no, but predicted yes) and "
            (format_count(false_negatives.len(), "false negative")) " (labelled yes, but predicted no)."
        }
        (render_example_table(&examples.select(&indices), evaluation.errors(), Some(classifier))?)
    };
    Ok(render_section("Rows that disagree", content))
}

/// Renders `examples`, the first of `total_count` rows, each with the rules of `classifier` that cover it.
fn render_example_table(
    examples: &Examples,
    total_count: usize,
    classifier: Option<Classifier>,
) -> Result<Html> {
    let attributes = &examples.schema().columns;
    let used_columns: HashSet<&str> = classifier
        .iter()
        .flat_map(|classifier| classifier.definition.conditions())
        .map(|condition| &*condition.column)
        .collect();
    let mut column_indices = Vec::from_iter(0..attributes.len());
    if column_indices.len() > MAX_COLUMNS_IN_INPUT_ORDER || total_count > MAX_PREVIEW_ROWS {
        column_indices.sort_by_key(|&index| !used_columns.contains(&*attributes[index].name));
    }
    column_indices.truncate(MAX_COLUMNS);
    let is_numeric = |column_index: usize| attributes[column_index].scale == Scale::Number;
    let has_row_names = (0..examples.row_count()).any(|row| examples.row_name(row).is_some());
    let predictions = classifier.map(|classifier| classifier.classify(examples)).transpose()?;

    let render_row = |row: usize| {
        let is_positive = examples.labels().contains(row);
        html! {
            tr {
                td.number data-sort-key=(examples.row_number(row)) { (examples.row_number(row)) }
                @if has_row_names { td { (sanitize_text(&examples.row_name(row).unwrap_or_default())) } }
                td { (render_label(is_positive)) }
                @if let Some(predictions) = &predictions { (render_prediction_cell(is_positive, &predictions[row])) }
                @for &column_index in &column_indices {
                    @let column = &examples.table().columns()[column_index];
                    // Dictionary codes are in value order, which for dates and versions differs from text order.
                    @let sort_key = attributes[column_index].is_ordered().then(|| column.codes.get(row));
                    td.number[is_numeric(column_index)] data-sort-key=[sort_key] {
                        @if let Some(value) = column.cell(row) { (sanitize_text(&value.text())) }
                    }
                }
            }
        }
    };
    let body_rows = collect_within_size_limit((0..examples.row_count()).map(render_row));
    let header_cells = html! {
        (render_header_cell("Row", true))
        @if has_row_names { (render_header_cell("Name", false)) }
        (render_header_cell("Label", false))
        @if classifier.is_some() { (render_header_cell("Covered by", false)) }
        @for &index in &column_indices { (render_header_cell(&attributes[index].name, is_numeric(index))) }
    };
    let caption = describe_shown_items(body_rows.len(), total_count, "row")
        + &describe_shown_columns(column_indices.len(), attributes.len());
    Ok(render_sortable_table(&caption, header_cells, &body_rows))
}

/// Returns, for each example, the indices of all rules that cover it.
fn find_covering_rules(definition: &Definition, examples: &Examples) -> Result<Vec<Vec<usize>>> {
    let mut rule_indices = vec![Vec::new(); examples.row_count()];
    for (rule_index, rule) in definition.rules.iter().enumerate() {
        examples.table().evaluate_rule(rule)?.iter().for_each(|row| rule_indices[row].push(rule_index));
    }
    Ok(rule_indices)
}

fn render_prediction_cell(is_positive: bool, (prediction, rule_indices): &(bool, Vec<usize>)) -> Html {
    let rule_names = Vec::from_iter(rule_indices.iter().map(|index| format!("rule {}", index + 1)));
    html! {
        td {
            @if rule_names.is_empty() { "no rule" } @else { (rule_names.join(", ")) }
            @if *prediction != is_positive {
                span.misclassified { @if is_positive { " false negative" } @else { " false positive" } }
            }
        }
    }
}

/// Collects the longest prefix of `fragments` whose total size is at most `MAX_TABLE_BYTES`.
pub fn collect_within_size_limit(fragments: impl Iterator<Item = Html>) -> Vec<Html> {
    let mut total_bytes = 0;
    let is_within_limit = |markup: &String| {
        total_bytes += markup.len();
        total_bytes <= MAX_TABLE_BYTES
    };
    // XSS-SAFETY: each string is moved out of an `Html`, which has no `len`, and back unchanged.
    fragments.map(Html::into_string).take_while(is_within_limit).map(Html::from_already_escaped).collect()
}

/// Renders "yes" with a filled circle or "no" with a hollow one.
pub fn render_label(is_positive: bool) -> Html {
    html! { span class=(format_label(is_positive)) { (format_label(is_positive)) } }
}

/// Formats, for example, "Showing the first 100 of 8,124 rows".
pub fn describe_shown_items(shown_count: usize, total_count: usize, noun: &str) -> String {
    match (shown_count, total_count) {
        (1, 1) => format!("Showing the one {noun}"),
        _ if shown_count == total_count => format!("Showing all {}", format_count(total_count, noun)),
        _ => format!(
            "Showing the first {} of {}",
            format_integer(shown_count),
            format_count(total_count, noun)
        ),
    }
}

/// The suffix of `describe_shown_items` for a table with omitted columns. It is empty if none are omitted.
pub fn describe_shown_columns(shown_count: usize, total_count: usize) -> String {
    match shown_count < total_count {
        true => format!(", and {shown_count} of {}", format_count(total_count, "column")),
        false => String::new(),
    }
}

pub fn render_header_cell(name: &str, is_numeric: bool) -> Html {
    html! { th.number[is_numeric] scope="col" { button type="button" { (sanitize_text(name)) } } }
}

/// Renders a table with a search box. A cell sorts by its `data-sort-key` if it has one, otherwise by its text.
pub fn render_sortable_table(caption: &str, header_cells: Html, body_rows: &[Html]) -> Html {
    html! {
        .rows {
            .toolbar {
                p.aside { (caption) "." span.scroll-hint hidden { " Scroll sideways for more." } output {} }
                input type="search" placeholder="Search these rows" aria-label="Search these rows";
            }
            .scroll tabindex="0" { table { thead { tr { (header_cells) } } tbody { @for row in body_rows { (row) } } } }
        }
    }
}
