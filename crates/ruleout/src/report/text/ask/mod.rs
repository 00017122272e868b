//! The text report of `ask`.

mod experiment;

use super::{Style, Text, escape_control_characters, evaluation, format_count, format_integer, format_list};
use crate::ask::{AskResult, Cause, CombinationCounts, SearchCoverage, State, format_variable_name};
use crate::logic::{Definition, QuotedName};
use crate::search::StopReason;
use crate::{Flag, quote_shell_word};

/// The maximum number of names, row numbers or conditions in one sentence.
const MAX_LISTED_COUNT: usize = 8;

/// The maximum number of untried combinations that are named.
const MAX_NAMED_COMBINATION_COUNT: usize = 3;

/// A less probable alternative is not named.
const MIN_ALTERNATIVE_PROBABILITY: f64 = 0.05;

impl Text for AskResult {
    fn text(&self, style: Style) -> String {
        let mut lines = match self.fit.definition.is_false() {
            true => {
                vec![format!("{}: {}.", style.paint_bold(&self.summary.target), self.describe_empty_answer())]
            }
            false => evaluation::format_rules_with_coverage(&self.summary, &self.fit, style),
        };
        lines.push(String::new());
        lines.push(self.describe_state(style));
        lines.extend(self.describe_open_questions(style));
        lines.extend(self.describe_failure_rates());
        for (title, source) in self.format_reproductions(style) {
            lines.extend([style.paint_bold(format!("{title}:")), format!("  {source}")]);
        }
        for (title, items) in self.covered.iter().flat_map(|covered| describe_coverage(self, covered)) {
            lines.extend((!items.is_empty()).then(|| style.paint_bold(format!("{title}:"))));
            lines.extend(items.iter().map(|item| format!("  {item}")));
        }
        lines.extend(self.collect_warnings().map(|warning| style.paint_warning(warning)));
        if self.is_pool {
            lines.extend(evaluation::format_misclassifications(&self.fit, style));
        }
        lines.extend(evaluation::format_ignored_input(&self.summary, style));
        let next = self.experiment.iter().map(|experiment| format!("\n{}", experiment.text(style)));
        lines.into_iter().map(|line| line + "\n").chain(next).collect()
    }
}

impl AskResult {
    /// Why the answer has no rule. Printing `false` would wrongly claim that no configuration fails.
    fn describe_empty_answer(&self) -> &'static str {
        match (self.causes.is_empty(), self.is_pool) {
            (true, true) => "no rule is known",
            (true, false) => "no cause is known",
            (false, true) => "no rule keeps within the limits",
            (false, false) => "no cause keeps within the limits",
        }
    }

    /// What is still open in an unsettled search, and how to continue it.
    pub(crate) fn describe_open_questions(&self, style: Style) -> Vec<String> {
        if self.state != State::Open {
            return Vec::new();
        }
        let unsettled = self
            .causes
            .iter()
            .filter(|cause| !cause.settled && !self.is_pool && cause.failures == cause.runs);
        let mut lines = Vec::from_iter(unsettled.map(describe_bounds));
        let alternatives =
            self.alternatives.iter().filter(|other| other.probability >= MIN_ALTERNATIVE_PROBABILITY);
        lines.extend(alternatives.map(|other| {
            format!("Also possible, at {}: {}.", format_percent(other.probability), other.formula)
        }));
        lines.extend(self.stopped.map(|_| match style {
            Style::Python => "To go on, call ask again with the same table file.".to_owned(),
            _ => "To go on, run the same command again: it resumes from the table.".to_owned(),
        }));
        lines
    }

    /// One sentence for each cause of a flaky test, and one for the failures outside all causes.
    pub(crate) fn describe_failure_rates(&self) -> Vec<String> {
        let is_flaky =
            self.causes.iter().any(|cause| cause.failures < cause.runs) || self.background_failure_rate > 0.0;
        if self.is_pool || !is_flaky {
            return Vec::new();
        }
        let causes = self.causes.iter().map(|Cause { formula, failure_rate, failures, runs, .. }| {
            format!(
                "With {formula}, {} of the runs fail ({failures} of {runs}).",
                format_percent(*failure_rate)
            )
        });
        let background = (self.background_failure_rate > 0.0).then(|| {
            let rows = &self.fit.false_negatives;
            format!(
                "With no cause, {} of the runs fail anyway ({} {}).",
                format_percent(self.background_failure_rate),
                if rows.len() == 1 { "row" } else { "rows" },
                format_list(rows, MAX_LISTED_COUNT)
            )
        });
        causes.chain(background).collect()
    }

    /// For each cause of a settled search, a title and a failing configuration in shell or Python syntax.
    pub(crate) fn format_reproductions(&self, style: Style) -> Vec<(String, String)> {
        let causes = self.causes.iter().enumerate().filter(|_| self.state == State::Settled && !self.is_pool);
        Vec::from_iter(causes.map(|(index, cause)| {
            let items = self.item_causes.as_ref().map(|causes| &causes[index].example);
            let source = match (items, style) {
                (Some(items), Style::Python) => serde_json::json!(items).to_string(),
                (None, Style::Python) => serde_json::json!(cause.example).to_string(),
                (Some(items), _) if items.is_empty() => "# no items".to_owned(),
                (Some(items), _) => Vec::from_iter(items.iter().map(|item| quote_shell_word(item))).join(" "),
                (None, _) => {
                    let assignments = cause.example.iter().map(|(name, value)| {
                        let value = value.as_ref().map(|value| value.text()).unwrap_or_default();
                        format!("{}={}", format_variable_name(name), quote_shell_word(&value))
                    });
                    Vec::from_iter(assignments).join(" ")
                }
            };
            let subject =
                if self.causes.len() == 1 { "it".to_owned() } else { format!("cause {}", index + 1) };
            (format!("To reproduce {subject}"), escape_control_characters(&source))
        }))
    }

    pub(crate) fn collect_warnings(&self) -> impl Iterator<Item = String> {
        let row_warnings = [
            ("The same values have both labels, in rows", if self.is_pool { &self.flaky[..] } else { &[] }),
            ("Not used, as an option's value is missing: rows", &self.incomplete[..]),
        ];
        let rows = row_warnings.into_iter().filter(|(_, rows)| !rows.is_empty());
        let empty_run = self.ignores_empty_run.then(|| {
            "The run with no items failed too, and was disregarded: the command may then run them all."
                .to_owned()
        });
        let omitted_causes =
            self.beyond_limits.rules.iter().map(|rule| format!("Left out, as it breaks the limits: {rule}."));

        let all_failed =
            !self.is_pool && self.state == State::Settled && self.summary.positives == self.summary.rows;
        let all_failed = all_failed.then(|| {
            "Every run failed, whatever its settings. Check that the test can pass at all, and that it uses them.".to_owned()
        });
        omitted_causes
            .chain(all_failed.or(empty_run))
            .chain(rows.map(|(prefix, rows)| format!("{prefix} {}.", format_list(rows, MAX_LISTED_COUNT))))
    }

    pub(crate) fn describe_state(&self, style: Style) -> String {
        let rows = format_count(self.summary.rows, "row");
        let noun = if self.is_pool { "label" } else { "run" };
        let run_summary = match self.runs {
            0 => rows,
            runs if runs == self.steps.len() => format_count(runs, noun),
            runs => format!("{} ({rows} in all)", format_count(runs, &format!("new {noun}"))),
        };
        match (self.state, self.stopped) {
            (State::Settled, _) => style.paint_success(format!("Settled after {run_summary}.")),
            (State::NoFailure, _) if self.summary.rows == 0 => {
                style.paint_warning("Nothing could be tested.")
            }
            (State::NoFailure, _) if self.is_pool => format!("No rule was found in {run_summary}."),
            (State::NoFailure, _) if self.summary.positives > 0 => {
                format!("No failure held up in {run_summary}.")
            }
            (State::NoFailure, _) => format!("No failure was found in {run_summary}."),
            (State::Stuck, _) => style.paint_warning(format!(
                "Not settled after {run_summary}: the impossible combinations are too hard for the solver."
            )),
            (State::Open, None) if self.steps.is_empty() => {
                format!("Nothing has been {} yet.", if self.is_pool { "labelled" } else { "tried" })
            }
            (State::Open, stopped) => {
                let stopped = stopped.map_or(String::new(), |stop| match stop {
                    StopReason::WorkLimit => format!(", stopped by {}", style.render(Flag::new("max-runs"))),
                    stop => format!(", stopped by {stop}"),
                });
                let status = match self.confidence >= 0.9 && self.causes.iter().all(|cause| cause.settled) {
                    _ if self.causes.is_empty() => "there is more to try",
                    true => "the answer has still to be checked",
                    false => "this is only the best guess",
                };
                style.paint_warning(format!("Not settled after {run_summary}{stopped}: {status}."))
            }
        }
    }
}

fn format_percent(share: f64) -> String {
    if share < 0.01 { format!("{:.1} %", 100.0 * share) } else { format!("{:.0} %", 100.0 * share) }
}

fn describe_bounds(cause: &Cause) -> String {
    let abbreviate = |definition: &Definition| match definition.size() {
        size if size > MAX_LISTED_COUNT => format!("{} together", format_count(size, "condition")),
        _ => definition.to_string(),
    };
    match cause.at_most.size() {
        0 => format!("A cause seems to hold with {}.", abbreviate(&cause.at_least)),
        _ => format!(
            "A cause seems to need {}, and to hold with {}.",
            abbreviate(&cause.at_most),
            abbreviate(&cause.at_least)
        ),
    }
}

/// The headings `Covered` and `Not covered`, each with its items.
pub(crate) fn describe_coverage(
    result: &AskResult,
    covered: &SearchCoverage,
) -> [(&'static str, Vec<String>); 2] {
    let (state, option_count) =
        (result.state, result.steps.first().map_or(0, |step| step.configuration.len()));
    let (mut tested, mut untested) = (Vec::new(), Vec::new());
    match covered.spot_checks {
        _ if state != State::Settled || result.is_pool => {}
        0 => untested.push("no spot check was made, so there may be another cause".to_owned()),
        check_count => {
            tested.push(format!("the answer stood up to {}", format_count(check_count, "spot check")))
        }
    }
    let outside = if state == State::NoFailure { "" } else { " outside the answer" };
    for (combinations, noun) in [(&covered.pairs, "pair"), (&covered.triples, "triple")] {
        match combinations {
            None | Some(CombinationCounts { passed: 0, untried: 0, .. }) => {}
            Some(CombinationCounts { untried: 0, sampled, .. }) => {
                let sample = if *sampled { "in a large sample " } else { "" };
                tested.push(format!("every {noun} of settings{outside} {sample}was in a run that passed"));
            }
            Some(CombinationCounts { passed, untried, sampled, examples }) => {
                let (total, sampled) =
                    (format_integer(passed + untried), if *sampled { " sampled" } else { "" });
                let lead = if *untried > MAX_NAMED_COMBINATION_COUNT { ", such as" } else { "" };
                untested.push(format!(
                    "{} of {total}{sampled} {noun}s of settings{outside}{lead}:",
                    format_integer(untried)
                ));
                untested.extend(
                    examples.iter().take(MAX_NAMED_COMBINATION_COUNT).map(|formula| format!("  {formula}")),
                );
                // Each untried pair implies untried triples.
                break;
            }
        }
    }
    if option_count > 3
        && covered.triples.as_ref().is_some_and(|triples| triples.untried == 0 && triples.passed > 0)
    {
        untested.push("a cause that needs four or more settings at once may have been missed".to_owned());
    }
    if !result.is_pool && result.causes.iter().any(|cause| cause.failures < cause.runs) {
        untested.push("a second flaky cause, which one passing run does not rule out".to_owned());
    }
    if !covered.scales.is_empty() {
        let scales = format_list(covered.scales.iter().map(|name| QuotedName(name)), MAX_LISTED_COUNT);
        untested.push(format!("most values between the ends of {scales}, where a narrow cause could lie"));
    }
    untested.extend(covered.untried.rules.iter().map(|rule| format!("{rule}: presumed from other values")));
    untested
        .extend(covered.untestable.rules.iter().map(|rule| format!("{rule}: every run there was skipped")));
    let unlabelled_count = covered.pool_left.filter(|&row_count| row_count > 0);
    untested.extend(unlabelled_count.map(|row_count| {
        format!("{} of the pool, whose labels are only predicted", format_count(row_count, "row"))
    }));
    [("Covered", tested), ("Not covered", untested)]
}
