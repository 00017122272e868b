//! Version spaces: all conjunctions that are consistent with the examples.
//!
//! S is the most specific consistent conjunction, and G is the set of the most general ones.
//!
//! ```
//! use ruleout::search::Budget;
//! use ruleout::space::{Part, Space, State};
//! use ruleout::table::Examples;
//!
//! let examples = Examples::from_csv("sky,air,swim\nsunny,warm,yes\nrainy,cold,no\n")?;
//! let space = Space::new(&examples, &Default::default())?;
//! assert_eq!(space.state(), State::Open);
//! assert_eq!(space.specific().unwrap().to_string(), "sky = sunny and air = warm");
//!
//! let budget = Budget::default();
//! assert_eq!(space.count(Part::All, &budget).unwrap().to_string(), "3");
//! let general = space.members(Part::General, &budget).unwrap().map(|g| g.unwrap().to_string());
//! assert_eq!(Vec::from_iter(general), ["sky = sunny", "air = warm"]);
//!
//! // The old rows are not needed again.
//! let more = Examples::from_csv("sky,air,swim\nsunny,cold,yes\n")?;
//! assert_eq!(space.update(&more)?.state(), State::Converged);
//! # Ok::<(), ruleout::Error>(())
//! ```

mod candidate_elimination;
mod columns;
mod concat;
mod conflict;
mod decode;
mod describe;
mod dominance;
mod example_reduction;
mod general_boundary;
mod history;
mod hypothesis;
mod inputs;
mod lattice;
mod list_then_eliminate;
mod members;
mod negatives_only;
mod predict;
mod problem;
mod result;
mod saved;
mod size_limits;
mod trace;
mod version_space;
mod votes;

pub use history::SpaceHistory;
pub(crate) use history::{LatticeNode, Snapshot};
pub use inputs::SpaceInput;
pub use members::{CountResult, MemberIterator, Part};
pub use predict::{Answer, Votes};
pub use result::{BoundGap, BoundaryStep, HypothesisCount, LabelledRow, SpaceResult, State};
pub use version_space::Space;

use crate::Result;
use crate::logic::{Language, OperatorSet};
use crate::search::Budget;

/// The most rows of a table whose space is also built without ranges, as textbook exercises expect.
const MAX_HINT_ROWS: usize = 1000;
use inputs::{combine_inputs, find_table_rows};

/// The algorithm that computes the boundaries and the size.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum SpaceMethod {
    /// Hitting sets over the nearest negative examples, without storing G.
    #[default]
    Evidence,
    /// List-then-eliminate, which tests every hypothesis.
    List,
}

/// The options of [`space`].
#[derive(Debug, Clone, Copy, Default)]
pub struct SpaceOptions {
    /// The language bias. The operators default to those of a saved input, or else to equalities and ranges.
    pub language: Language,
    /// The algorithm.
    pub method: SpaceMethod,
    /// Whether to record the space after each row of the table inputs.
    pub trace: bool,
}

impl Space {
    /// The space of several `inputs` with the same columns. Their rows are numbered consecutively.
    pub fn from_inputs(inputs: &[SpaceInput], language: &Language) -> Result<Self> {
        let space = combine_inputs(inputs, language, Self::new, Self::merge)?;
        space.check_size_limits(language)?;
        Ok(space)
    }
}

/// Builds the version space of `inputs`, and computes its boundaries and size.
pub fn space(inputs: &[SpaceInput], options: &SpaceOptions, budget: &Budget) -> Result<(Space, SpaceResult)> {
    let space = Space::from_inputs(inputs, &options.language)?;
    if options.method == SpaceMethod::Evidence && !options.trace {
        let result = space.describe(budget);
        return Ok((space, add_equality_hint(result, inputs, options)));
    }
    let unreduced = combine_inputs(inputs, &options.language, Space::new_unreduced, Space::concat)?;
    let steps = options
        .trace
        .then(|| trace::record_steps(&unreduced, &find_table_rows(inputs), budget))
        .transpose()?;
    let result = match options.method {
        SpaceMethod::Evidence => space.describe(budget),
        SpaceMethod::List => {
            let partial_result = space.describe_without_search(&space.build_problem());
            list_then_eliminate::complete_result(&unreduced, partial_result, budget)?
        }
    };
    Ok((space, add_equality_hint(SpaceResult { steps, ..result }, inputs, options)))
}

/// Sets [`SpaceResult::converges_without_ranges`], if the operators are the default and the tables are small.
fn add_equality_hint(mut result: SpaceResult, inputs: &[SpaceInput], options: &SpaceOptions) -> SpaceResult {
    let is_small_table = |input: &SpaceInput| matches!(input, SpaceInput::Table(examples) if examples.row_count() <= MAX_HINT_ROWS);
    if result.state == State::Open
        && result.counts_observed_ranges
        && options.language.kinds.is_none()
        && inputs.iter().all(is_small_table)
    {
        let language = Language {
            kinds: Some(OperatorSet { range: false, ..OperatorSet::POSITIVE }),
            ..options.language
        };
        result.converges_without_ranges = Space::from_inputs(inputs, &language)
            .is_ok_and(|space| space.build_problem().compute_state() == State::Converged);
    }
    result
}
