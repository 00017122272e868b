//! The flags that limit a search, and the progress bar and Ctrl-C that go with them.

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ruleout::logic::{Language, OperatorSet};
use ruleout::search::Budget;
use signal_hook::consts::SIGINT;

/// The progress bar appears only after this delay, so that it does not flicker on short runs.
const PROGRESS_DELAY: Duration = Duration::from_millis(400);
const PROGRESS_BAR_LENGTH: u64 = 1000;

/// Which definitions may be considered.
#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct LanguageArgs {
    /// The kinds of condition to use, of: equal, not-equal, one-of, range, missing, and the expressions compare,
    /// calendar, text, count
    #[arg(long, value_name = "KIND,...")]
    conditions: Option<OperatorSet>,
    /// The maximum number of rules in the answer
    #[arg(long, value_name = "N")]
    max_rules: Option<usize>,
    /// The maximum number of conditions in a rule
    #[arg(long, value_name = "N")]
    max_conditions: Option<usize>,
}

impl LanguageArgs {
    pub fn to_language(&self) -> Language {
        Language { kinds: self.conditions, max_rules: self.max_rules, max_conditions: self.max_conditions }
    }
}

/// How long a search may take.
#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct TimeArgs {
    /// Stop searching after this long, and say so
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    time_limit: Option<Duration>,
}

pub fn parse_seconds(text: &str) -> Result<Duration, String> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or_else(|| "expected a number of seconds".to_owned())
}

impl TimeArgs {
    /// Runs a search with a progress bar. The first Ctrl-C stops the search, the second the process.
    pub fn run_search<T>(&self, search: impl FnOnce(&Budget) -> T) -> T {
        let interrupted = Arc::new(AtomicBool::new(false));
        // Without these handlers Ctrl-C still ends the process, so a failure to set them is harmless.
        signal_hook::flag::register_conditional_default(SIGINT, interrupted.clone()).ok();
        signal_hook::flag::register(SIGINT, interrupted.clone()).ok();
        let mut budget = Budget::default().with_interrupt(interrupted.clone());
        if let Some(limit) = self.time_limit {
            budget = budget.with_time_limit(limit);
        }
        if std::io::stderr().is_terminal() {
            budget = with_progress_bar(budget);
        }
        let outcome = search(&budget);
        interrupted.store(true, std::sync::atomic::Ordering::Relaxed);
        outcome
    }
}

fn with_progress_bar(budget: Budget) -> Budget {
    let bar = ProgressBar::new(PROGRESS_BAR_LENGTH).with_finish(ProgressFinish::AndClear);
    let style = |template| ProgressStyle::with_template(template).expect("the template is valid");
    let (bar_style, spinner_style) =
        (style("{bar:24} {elapsed:>3} {msg}"), style("{spinner} {elapsed:>3} {msg}"));
    budget.with_progress(move |progress| {
        if bar.elapsed() >= PROGRESS_DELAY {
            bar.set_style(if progress.completed_fraction.is_some() {
                bar_style.clone()
            } else {
                spinner_style.clone()
            });
            bar.set_position(
                (progress.completed_fraction.unwrap_or(0.0) * PROGRESS_BAR_LENGTH as f64) as u64,
            );
            bar.set_message(progress.stage.to_owned());
        }
    })
}
