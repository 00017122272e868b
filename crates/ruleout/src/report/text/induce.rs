//! The text report of `induce`. Everything but the program is a Prolog comment, so the output can be loaded.

use unicode_width::UnicodeWidthStr;

use super::{Style, Text, escape_control_characters, format_count, format_integer, format_list, join_lines};
use crate::induce::{Induced, InducedRule, Obstacle};
use crate::logic::Notation;
use crate::report::strings::pad_to_width;
use crate::{Flag, message};

const MAX_LISTED_ERRORS: usize = 8;
/// Coverage comments are aligned after the rules that are at most this wide.
const MAX_ALIGNED_WIDTH: usize = 80;

impl Text for Induced {
    fn text(&self, style: Style) -> String {
        let comment = |line: String| format!("% {line}");
        let mut lines = vec![comment(describe_examples(self)), String::new()];
        let directives =
            self.program.lines().filter(|line| line.starts_with(":-") && self.notation == Notation::Plain);
        lines.extend(directives.map(str::to_owned));
        let texts: Vec<&str> = self.rules.iter().map(|rule| get_rule_text(self, rule)).collect();
        let width = texts
            .iter()
            .map(|text| text.width())
            .filter(|&width| width <= MAX_ALIGNED_WIDTH)
            .max()
            .unwrap_or(0);
        for (rule, text) in self.rules.iter().zip(texts) {
            let coverage = style.paint_dimmed(comment(describe_coverage(rule)));
            lines.push(format!("{}  {coverage}", style.paint_bold(pad_to_width(text, width))));
        }
        lines.push(String::new());
        lines.extend(list_findings(self, style).into_iter().chain(list_errors(self)).map(comment));
        lines.push(style.paint_dimmed(comment(describe_bounds(self))));
        join_lines(&lines)
    }
}

pub(crate) fn get_rule_text<'a>(induced: &Induced, rule: &'a InducedRule) -> &'a str {
    if induced.notation == Notation::Logic { &rule.formula } else { &rule.clause }
}

pub(crate) fn describe_examples(induced: &Induced) -> String {
    let (target, positives) = (&induced.target, format_count(induced.positive_count, "positive example"));
    match induced.negative_count {
        Some(count) => format!("{target}: {positives} and {} negative.", format_integer(count)),
        None => format!("{target}: {positives}; every other tuple is taken as negative."),
    }
}

pub(crate) fn describe_coverage(rule: &InducedRule) -> String {
    match (rule.positives, rule.negatives) {
        (Some(positives), Some(0)) => format_count(positives, "positive"),
        (Some(positives), Some(negatives)) => {
            format!("{}, {}", format_count(positives, "positive"), format_count(negatives, "negative"))
        }
        _ => "invented".to_owned(),
    }
}

/// The size and errors, what is proved, and why any error remains.
pub(crate) fn list_findings(induced: &Induced, style: Style) -> Vec<String> {
    let (size, error_count) = (format_count(induced.size, "literal"), induced.error_count());
    let fit = match (induced.rules.is_empty(), error_count) {
        (true, _) => "No rule was found.".to_owned(),
        (false, 0) => format!("{size}, no errors."),
        (false, _) if induced.exact => format!("{size}, {}.", format_count(error_count, "error")),
        (false, _) => format!(
            "{size} + {} = cost {}.",
            format_count(error_count, "error"),
            format_integer(induced.cost)
        ),
    };
    let claim = match (induced.stopped, induced.lower_bound) {
        (Some(reason), bound) => {
            let measure = if induced.exact { "size of an exact program" } else { "least cost" };
            format!(
                "Not proved: the search stopped at {reason}. The {measure} is at least {}.",
                bound.unwrap_or(0)
            )
        }
        (None, None) => "No program within the bounds fits every example.".to_owned(),
        (None, _) if induced.rules.is_empty() => {
            "None within the bounds saves more errors than it has literals.".to_owned()
        }
        (None, _) if error_count == 0 => "Proved smallest within the bounds.".to_owned(),
        (None, _) => "Proved: no program within the bounds costs less.".to_owned(),
    };
    let mut lines = vec![format!("{fit} {claim}")];
    lines.extend(induced.obstacle.as_ref().map(describe_obstacle));
    if error_count > 0 && !induced.obstacle.as_ref().is_some_and(Obstacle::is_unbounded) {
        let [max_body, max_vars, exact] = ["max-body", "max-vars", "exact"].map(Flag::new);
        lines.push(style.render(match (induced.exact, induced.reached_max_body) {
            (false, _) => message!["To allow no errors, add ", exact, "."],
            (true, _) if induced.stopped.is_some() => {
                message!["To search longer, raise ", Flag::new("time-limit"), "."]
            }
            (true, true) => {
                message!["The bound on body literals was reached: raise ", max_body, " or ", max_vars, "."]
            }
            (true, false) => message!["Longer rules would not help: add facts, or raise ", max_vars, "."],
        }));
    }
    lines
}

fn describe_obstacle(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::Contradiction { example } => {
            format!("{example} is both a positive and a negative example.")
        }
        Obstacle::UnknownConstant { positive, constant } => {
            format!("No rule can derive {positive}: no fact that a rule may use mentions {constant}.")
        }
        Obstacle::Indistinguishable { positive, negative } => {
            format!(
                "No rule can tell {positive} from the negative {negative}: what the facts say of the first, they say of the second."
            )
        }
        Obstacle::IndistinguishableWithinBounds { positive, negative } => {
            format!("No non-recursive rule within the bounds tells {positive} from the negative {negative}.")
        }
    }
}

pub(crate) fn list_errors(induced: &Induced) -> Vec<String> {
    let lists = [
        ("Derived, but negative", &induced.false_positives),
        ("Positive, but not derived", &induced.false_negatives),
    ];
    let lines = lists.into_iter().filter(|(_, atoms)| !atoms.is_empty());
    lines
        .map(|(title, atoms)| {
            escape_control_characters(&format!("{title}: {}", format_list(atoms, MAX_LISTED_ERRORS)))
        })
        .collect()
}

pub(crate) fn describe_bounds(induced: &Induced) -> String {
    let bounds = &induced.bounds;
    let source = if bounds.inferred { "Bounds (language inferred)" } else { "Bounds (language of the bias)" };
    let features = match (bounds.recursion, bounds.invention) {
        (true, true) => "recursion and invention",
        (true, false) => "recursion",
        (false, true) => "invention",
        (false, false) => "",
    };
    let programs = match features.is_empty() || bounds.max_clauses < 2 {
        true => "no recursion".to_owned(),
        false => format!(
            "with {features}, {} of {}",
            format_count(bounds.max_clauses, "rule"),
            bounds.max_recursive_body
        ),
    };
    let (variables, literals) =
        (format_count(bounds.max_vars, "variable"), format_count(bounds.max_body, "body literal"));
    format!("{source}: {variables} and {literals} a rule; {programs}.")
}
