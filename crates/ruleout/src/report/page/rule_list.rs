//! The page sections of a rule list: its rates and its confusion matrix.

use maud::{Html, html};

use super::layout::{render_figure, render_section};
use crate::metrics::ConfusionMatrix;
use crate::report::drawing::rates;
use crate::report::strings::sanitize_text;
use crate::report::text::metrics::{format_percentage, format_weight};
use crate::rule_list::RuleList;

/// With more classes, only each class's totals are shown. The matrix has a quadratic number of cells.
const MAX_MATRIX_CLASSES: usize = 40;

/// Renders the rate of each rule. `expected` has a model's probabilities, if `list` was counted on other rows.
pub fn render_rate_section(list: &RuleList, expected: Option<&[Vec<f64>]>) -> Html {
    let content = html! {
        p.aside {
            "A row belongs to the first rule that covers it. Each dot is a rule's rate, and its bar the 95 % Wilson interval. "
            @if expected.is_some() {
                "A ring marks the probability that the model gives."
            } @else {
                "The rules were chosen on these rows, so on new rows the rates tend to lie nearer the base rate."
            }
        }
        (render_figure("The rate of each rule against the base rate", |width| rates::draw_chart(list, expected, width)))
    };
    render_section("The rate of each rule", content)
}

/// Renders `matrix` as a table under `title`, with each cell shaded by its share of the true class.
pub fn render_confusion_section(title: &str, matrix: &ConfusionMatrix) -> Html {
    let shown_count = if matrix.classes.len() <= MAX_MATRIX_CLASSES { matrix.classes.len() } else { 0 };
    let format_share = |share: Option<f64>| share.map_or("–".to_owned(), format_percentage);
    let format_shading = |actual: usize, predicted: usize| {
        let share = matrix.counts[actual][predicted] / matrix.count_actual(actual);
        let colour = if actual == predicted { "positive" } else { "error" };
        (share > 0.0).then(|| {
            format!("background:color-mix(in srgb,var(--{colour}) {:.0}%,transparent)", 6.0 + 30.0 * share)
        })
    };
    let content = html! {
        .scroll.confusion tabindex="0" {
            table {
                thead { tr {
                    th { @if shown_count > 0 { "Actual ↓ Predicted →" } @else { "Class" } }
                    @for name in &matrix.classes[..shown_count] { th.number scope="col" { bdi { (sanitize_text(name)) } } }
                    th.number { "Rows" } th.number { "Recall" } th.number { "Precision" }
                } }
                tbody {
                    @for (actual, name) in matrix.classes.iter().enumerate() {
                        tr {
                            th scope="row" { bdi { (sanitize_text(name)) } }
                            @for predicted in 0..shown_count {
                                td.number style=[format_shading(actual, predicted)] { (format_weight(matrix.counts[actual][predicted])) }
                            }
                            td.number { (format_weight(matrix.count_actual(actual))) }
                            td.number { (format_share(matrix.compute_recall(actual))) }
                            td.number { (format_share(matrix.compute_precision(actual))) }
                        }
                    }
                }
            }
        }
    };
    render_section(title, content)
}
