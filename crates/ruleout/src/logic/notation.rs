//! The notation in which conditions, rules and definitions are displayed.

use std::cell::Cell;
use std::str::FromStr;

use super::find_by_name;
use crate::{Error, Result};

thread_local! {
    static CURRENT: Cell<Notation> = const { Cell::new(Notation::Plain) };
}

/// A syntax for formulas. The parser reads both.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Notation {
    /// `Color = Red and Size = Large`
    #[default]
    Plain,
    /// `Color(x,Red) ∧ Size(x,Large)`
    Logic,
}

impl Notation {
    /// The notation in which this thread displays formulas.
    pub fn get_current() -> Self {
        CURRENT.get()
    }

    /// Runs `task` with this as the thread's notation, which results, reports and pictures then use.
    ///
    /// ```
    /// use ruleout::logic::{Definition, Notation};
    /// use ruleout::table::Examples;
    ///
    /// let examples = Examples::from_csv("Color,Size,Q\nRed,Large,yes\nBlue,Small,no\n")?;
    /// let rule = Definition::parse("<Red, ?> v <?, Large>", examples.schema())?;
    /// assert_eq!(Notation::Logic.apply(|| rule.to_string()), "Color(x,Red) ∨ Size(x,Large)");
    /// assert_eq!(rule.to_string(), "Color = Red or Size = Large");
    /// # Ok::<(), ruleout::Error>(())
    /// ```
    pub fn apply<T>(self, task: impl FnOnce() -> T) -> T {
        /// Restores the previous notation, also after a panic.
        struct RestoreGuard(Notation);
        impl Drop for RestoreGuard {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let _guard = RestoreGuard(CURRENT.replace(self));
        task()
    }

    /// The keyword or symbol for a conjunction.
    pub(crate) fn get_and_keyword(self) -> &'static str {
        if self == Self::Logic { "∧" } else { "and" }
    }
}

impl FromStr for Notation {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let notations = [("plain", Self::Plain), ("logic", Self::Logic)];
        Ok(notations[find_by_name(&notations, name, |(name, _)| name, "notation")?].1)
    }
}
