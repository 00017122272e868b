//! The generality order on hypotheses and its refinement operators, for Mitchell's two algorithms.

use super::lattice::HypothesisLattice;
use crate::search::{OrdinalLiteral, StopReason};
use crate::{Error, Flag, Message, Result, message};

/// The maximum size of an explicitly stored G.
const MAX_GENERAL_COUNT: usize = 5_000;

/// A conjunction other than `false`: one literal for each nonzero variable, parents included, sorted.
pub(super) type Hypothesis = Vec<OrdinalLiteral>;

/// The boundary sets of a version space.
#[derive(Clone, PartialEq)]
pub(super) struct Boundaries {
    /// The one member of S. `None` is `false`.
    pub specific: Option<Hypothesis>,
    /// The members of G, which never include `false`.
    pub general: Vec<Hypothesis>,
}

impl Boundaries {
    /// Adds `hypothesis` to G unless a member is at least as general. Add more general hypotheses first.
    pub fn insert_if_maximally_general(&mut self, hypothesis: &[OrdinalLiteral]) -> Result<()> {
        if self.general.iter().any(|member| is_at_least_as_general(member, hypothesis)) {
            return Ok(());
        }
        if self.general.len() == MAX_GENERAL_COUNT {
            let cause = format!(
                "G has over {MAX_GENERAL_COUNT} members, which is too many for the textbook's algorithms"
            );
            return Err(Error::limit(cause).hint(suggest_default_method("never stores G")));
        }
        self.general.push(hypothesis.to_vec());
        Ok(())
    }
}

/// Whether `general` covers every instance that `specific` covers.
pub(super) fn is_at_least_as_general(general: &[OrdinalLiteral], specific: &[OrdinalLiteral]) -> bool {
    let mut specific = specific.iter();
    general.iter().all(|literal| {
        specific
            .find(|other| other.variable >= literal.variable)
            .is_some_and(|other| other.variable == literal.variable && literal.min_value <= other.min_value)
    })
}

impl HypothesisLattice {
    /// The unique minimal generalisation of `hypothesis` that covers `row`. `None` is `false`.
    pub fn generalise_to_cover(&self, hypothesis: Option<Hypothesis>, row: usize) -> Hypothesis {
        let mut hypothesis = hypothesis.unwrap_or_else(|| self.build_most_specific());
        for OrdinalLiteral { variable, min_value } in &mut hypothesis {
            let code = self.get_code(self.constraints[*variable].column, row);
            *min_value = self.get_max_covering_value(*variable, code).min(*min_value);
        }
        hypothesis.retain(|literal| literal.min_value > 0);
        hypothesis
    }

    /// The conjunction of `hypothesis` and `literal`, unless it is unsatisfiable.
    pub fn specialise_with(
        &self,
        hypothesis: &[OrdinalLiteral],
        literal: OrdinalLiteral,
    ) -> Option<Hypothesis> {
        self.is_compatible(hypothesis, literal).then(|| {
            let ancestors = self.iter_ancestors(literal.variable).skip(1).map(OrdinalLiteral::from_boolean);
            let others = hypothesis.iter().copied().filter(|other| other.variable != literal.variable);
            let mut specialised: Hypothesis = others.chain(ancestors).chain([literal]).collect();
            specialised.sort_unstable();
            specialised.dedup();
            specialised
        })
    }
}

/// The error for either algorithm ending early.
pub(super) fn build_stop_error(reason: StopReason) -> Error {
    Error::limit(format!("the textbook's algorithm was stopped by {reason}"))
        .hint(suggest_default_method("is much faster"))
}

fn suggest_default_method(advantage: &str) -> Message {
    let list_method = Flag::new("method").with_text("list");
    message!["leave out ", Flag::new("trace"), " and ", list_method, ": the default method ", advantage]
}
