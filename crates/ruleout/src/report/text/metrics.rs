//! The lines that report metrics, confusion matrices and weighted counts.

use unicode_width::UnicodeWidthStr;

use super::{Style, escape_control_characters, format_integer, truncate_text};
use crate::metrics::{ConfusionMatrix, Metrics};
use crate::report::strings::pad_to_width;

/// With more classes, a line for each class replaces the confusion matrix.
pub(crate) const MAX_MATRIX_CLASSES: usize = 12;
const MAX_CLASS_NAME_CHARACTERS: usize = 20;

/// Formats a share with one decimal, or with more below 1 % and above 99.9 %.
pub(crate) fn format_percentage(share: f64) -> String {
    let distance = 100.0 * share.min(1.0 - share);
    let decimals = if distance > 1e-9 && distance < if share < 0.5 { 1.0 } else { 0.1 } {
        1 - distance.log10().floor() as i32
    } else {
        1
    };
    format!("{:.*} %", decimals as usize, 100.0 * share)
}

/// Formats a weighted row count: `1,204`, or `3.25` if it is small and fractional.
pub(crate) fn format_weight(weight: f64) -> String {
    if weight >= 100.0 || weight.fract() == 0.0 {
        return format_integer(weight.round() + 0.0);
    }
    format!("{weight:.*}", (2 - weight.log10().floor() as i32).min(9) as usize)
}

/// Aligns `rows` in columns. The first `text_column_count` are left-aligned, and the rest right-aligned.
pub(crate) fn align_columns(rows: &[Vec<String>], text_column_count: usize) -> Vec<String> {
    let measure_column =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max();
    let widths = Vec::from_iter((0..).map_while(measure_column));
    let align_cell = |(column, (cell, &width)): (usize, (&String, &usize))| match column < text_column_count {
        true => pad_to_width(cell, width),
        false => " ".repeat(width + 1 - cell.width()) + cell,
    };
    let align_row = |row: &Vec<String>| {
        let cells = Vec::from_iter(row.iter().zip(&widths).enumerate().map(align_cell));
        format!("  {}", cells.join("  ").trim_end())
    };
    rows.iter().map(align_row).collect()
}

/// States each metric that applies, beside its constant baseline.
pub(crate) fn describe_metrics(metrics: &Metrics) -> Vec<String> {
    let mut lines = Vec::new();
    if let (Some(accuracy), Some(baseline)) = (metrics.accuracy, metrics.baseline_accuracy) {
        let [accuracy, baseline] = [accuracy, baseline].map(format_percentage);
        let mut line =
            format!("Accuracy {accuracy}, against {baseline} for always predicting the most frequent class.");
        let shares = [("precision", metrics.precision), ("recall", metrics.recall)];
        let parts = shares
            .iter()
            .filter_map(|(name, share)| Some(format!("{name} {}", format_percentage((*share)?))));
        if let Some((first, rest)) = Vec::from_iter(parts).join(", ").split_at_checked(1) {
            let is_averaged =
                metrics.confusion_matrix.as_ref().is_some_and(|matrix| matrix.classes.len() > 2);
            let scope = if is_averaged { ", as means over the classes" } else { "" };
            line += &format!("\n{}{rest}{scope}.", first.to_uppercase());
        }
        lines.extend(line.lines().map(str::to_owned));
    }
    if let (Some(loss), Some(baseline)) = (metrics.log_loss, metrics.baseline_log_loss) {
        let auc = metrics.auc.map(|auc| format!("AUC {auc:.3}. ")).unwrap_or_default();
        lines.push(format!("{auc}Log loss {loss:.3}, against {baseline:.3} for the base rates."));
    }
    lines
}

/// Formats the rows of each true class by predicted class, with each class's recall and precision.
pub(crate) fn format_confusion_matrix(matrix: &ConfusionMatrix, style: Style) -> Vec<String> {
    let format_name =
        |name: &String| truncate_text(&escape_control_characters(name), MAX_CLASS_NAME_CHARACTERS);
    let format_share = |share: Option<f64>| share.map_or("-".to_owned(), format_percentage);
    let shown_count = if matrix.classes.len() <= MAX_MATRIX_CLASSES { matrix.classes.len() } else { 0 };
    let corner = if shown_count > 0 { "actual \\ predicted" } else { "class" };
    let mut rows = vec![vec![corner.to_owned()]];
    rows[0].extend(matrix.classes[..shown_count].iter().map(format_name));
    rows[0].extend((shown_count == 0).then(|| "rows".to_owned()));
    rows[0].extend(["recall", "precision"].map(str::to_owned));
    for (class, name) in matrix.classes.iter().enumerate() {
        let mut row = vec![format_name(name)];
        row.extend(matrix.counts[class][..shown_count].iter().copied().map(format_weight));
        row.extend((shown_count == 0).then(|| format_weight(matrix.count_actual(class))));
        row.extend([matrix.compute_recall(class), matrix.compute_precision(class)].map(format_share));
        rows.push(row);
    }
    let mut lines = align_columns(&rows, 1);
    lines[0] = style.paint_dimmed(&lines[0]);
    lines
}
