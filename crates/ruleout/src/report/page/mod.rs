//! Renders results as self-contained HTML pages.

mod ask;
mod check;
mod formula;
mod induce;
mod layout;
mod learn;
mod model_check;
mod prose;
mod repair;
mod revise;
mod rows;
mod rule_list;
mod scorecard;
mod space;
mod tree;

use crate::Result;
use crate::table::Examples;

/// A result that has an HTML report and an SVG picture.
///
/// `examples` must be the examples that the result was computed from. With `None`, the sections that show rows are omitted.
///
/// ```
/// use ruleout::report::Page;
/// use ruleout::table::Examples;
///
/// let examples = Examples::from_csv("sky,play\nsun,yes\nrain,no\n")?;
/// let tree = ruleout::tree::tree(&examples, &Default::default(), &Default::default())?;
/// assert!(tree.html(Some(&examples))?.contains("A decision tree for play = yes"));
/// assert!(tree.picture(None)?.starts_with("<svg"));
/// # Ok::<(), ruleout::Error>(())
/// ```
pub trait Page {
    /// One HTML document that needs no server or network. To embed it in another page, use an `iframe`.
    fn html(&self, examples: Option<&Examples>) -> Result<String>;

    /// The main drawing alone, as an SVG file.
    fn picture(&self, examples: Option<&Examples>) -> Result<String>;
}
