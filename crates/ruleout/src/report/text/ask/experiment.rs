//! The text of `ask`'s next experiment, and of the progress entry for each run.

use unicode_width::UnicodeWidthStr;

use super::MAX_LISTED_COUNT;
use crate::ask::{Experiment, Outcome, Purpose, Step};
use crate::logic::{QuotedName, Value};
use crate::report::text::{Style, escape_control_characters, format_count, format_list, truncate_text};

/// The width in columns at which a progress entry truncates a configuration or a formula.
const MAX_PROGRESS_WIDTH: usize = 100;

/// With more options than this, an experiment is shown as its difference from the last row, if that is shorter.
const MAX_COMPLETE_OPTION_COUNT: usize = 20;

impl Experiment {
    /// Formats the configuration to run, and what each outcome would rule out.
    pub fn text(&self, style: Style) -> String {
        let (title, implications) = self.describe_implications();
        let pool_suffix = self.pool_row.map_or(String::new(), |row| format!(" (row {row} of the pool)"));
        let mut lines = vec![style.paint_bold(format!("Next, {title}{pool_suffix}:"))];
        let option_count = self.configuration.len();
        let full_length = self.items.as_ref().map_or(option_count, Vec::len);
        let differing = (self.differs_from_last_row.as_ref())
            .filter(|differing| option_count > MAX_COMPLETE_OPTION_COUNT && differing.len() < full_length);
        let shown = match (differing, &self.items) {
            (Some(differing), _) => {
                lines.push(match differing.len() {
                    0 => "The same as the last row; answer \"all\" to list it.".to_owned(),
                    count => format!(
                        "As the last row, with {}; answer \"all\" to list the rest:",
                        format_count(count, "change")
                    ),
                });
                differing.iter().filter_map(|name| self.configuration.get_key_value(name)).collect()
            }
            (None, Some(items)) => {
                lines.push(format!(
                    "{} of {}{}",
                    items.len(),
                    format_count(option_count, "item"),
                    if items.is_empty() { "." } else { ":" }
                ));
                lines.extend(items.iter().map(|item| format!("  {}", escape_control_characters(item))));
                Vec::new()
            }
            (None, None) => Vec::from_iter(&self.configuration),
        };
        let width = shown.iter().map(|(name, _)| escape_control_characters(name).width()).max().unwrap_or(0);
        let changed = foldhash::HashSet::from_iter(self.changed.iter().filter(|_| self.items.is_none()));
        lines.extend(shown.into_iter().map(|(name, value)| {
            let value =
                value.as_ref().map_or("?".to_owned(), |value| escape_control_characters(&value.text()));
            let line = format!(
                "{}{}  {value}",
                escape_control_characters(name),
                " ".repeat(width - escape_control_characters(name).width())
            );
            if changed.contains(name) { format!("* {}", style.paint_bold(line)) } else { format!("  {line}") }
        }));
        lines.extend(implications);
        lines.into_iter().map(|line| line + "\n").collect()
    }

    /// The purpose, then sentences on what the outcomes would imply.
    pub(crate) fn describe_implications(&self) -> (&str, Vec<String>) {
        let describe_outcomes = |agrees: &str, differs: &str| {
            let [if_yes, if_no] =
                if self.expected == Some(true) { [agrees, differs] } else { [differs, agrees] };
            vec![format!("Yes {if_yes}."), format!("No {if_no}.")]
        };
        let is_pool = self.pool_row.is_some();
        match self.purpose {
            Purpose::Explore if is_pool => ("to look for a first yes", Vec::new()),
            Purpose::Explore => (
                "to look for a first yes",
                describe_outcomes(
                    "would rule out every cause made of these settings",
                    "would give a cause to narrow down",
                ),
            ),
            Purpose::Repeat => (
                "to repeat a run that may be flaky",
                vec!["A different outcome would show that the test is flaky.".to_owned()],
            ),
            Purpose::SpotCheck => (
                "to try to refute the answer",
                describe_outcomes("would agree with it", "would count against it"),
            ),
            Purpose::Narrow => {
                let percent = (100.0 * self.chance.unwrap_or(0.5)).round().clamp(1.0, 99.0);
                let mut sentences = vec![format!("The chance of yes is {percent} %.")];
                if !self.changed.is_empty() && self.items.is_none() {
                    sentences.push("Yes would suggest that a cause allows the settings marked *; no, that it excludes one.".to_owned());
                }
                (
                    if is_pool { "to choose between the likely rules" } else { "to narrow the cause" },
                    sentences,
                )
            }
        }
    }
}

impl Step {
    pub(crate) fn describe_purpose(&self) -> &'static str {
        match self.purpose {
            None => "given",
            Some(Purpose::Explore) => "explore",
            Some(Purpose::Narrow) => "narrow",
            Some(Purpose::Repeat) => "repeat",
            Some(Purpose::SpotCheck) => "spot check",
        }
    }

    /// The undecided values after this run or, if there are none, the current answer.
    pub(crate) fn describe_progress(&self) -> String {
        self.after.as_ref().map_or(String::new(), |after| match &after.suspects[..] {
            _ if after.causes == 0 => "no rule yet".to_owned(),
            [] => format!("answer so far: {}", truncate_text(&after.formula, MAX_PROGRESS_WIDTH)),
            suspects if self.item_count.is_some() => {
                format!("{} still suspect", format_count(suspects.len(), "item"))
            }
            suspects => {
                let names = format_list(suspects.iter().map(|name| QuotedName(name)), MAX_LISTED_COUNT);
                format!("{} still open, in {names}", format_count(after.open_values as usize, "value"))
            }
        })
    }

    /// Formats the run and the state after it as a progress entry, with no trailing newline.
    pub fn text(&self, style: Style) -> String {
        let outcome = match self.outcome {
            Outcome::Yes => style.paint_error("yes "),
            Outcome::No => style.paint_success("no  "),
            Outcome::Skip => style.paint_warning("skip"),
        };
        let (purpose, progress) = (self.describe_purpose(), self.describe_progress());
        let settings = match self.item_count {
            Some(item_count) => format!("{item_count} of {}", format_count(self.configuration.len(), "item")),
            None => Vec::from_iter(self.configuration.iter().map(format_setting)).join(" "),
        };
        let settings = style.paint_dimmed(truncate_text(&settings, MAX_PROGRESS_WIDTH));
        format!("{:>4}  {outcome}  {purpose:<10}  {progress}\n      {settings}", self.row)
    }
}

fn format_setting((name, value): (&String, &Option<Value>)) -> String {
    match value {
        Some(value) => format!("{}={value}", QuotedName(name)),
        None => format!("{}=?", QuotedName(name)),
    }
}
