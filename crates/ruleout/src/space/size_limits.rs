//! Validation of the limits on rule count and rule length, which a version space cannot apply.

use super::lattice::{ColumnEncoding, ConditionForm};
use super::result::State;
use super::version_space::Space;
use crate::logic::Language;
use crate::{Error, Flag, Result, message};

impl Space {
    /// Fails unless `max_rules` is 1 and every hypothesis is within `max_conditions`, where they are set.
    /// Under any other limit, the consistent hypotheses would have no unique S.
    pub(super) fn check_size_limits(&self, language: &Language) -> Result<()> {
        if let Some(max_rules) = language.max_rules.filter(|&max_rules| max_rules != 1) {
            let flag = Flag::new("max-rules").with_verbatim(max_rules);
            let alternative = if max_rules > 1 { ", or use `ruleout learn` for several rules" } else { "" };
            return Err(Error::input("a hypothesis of a version space is one rule").hint(message![
                "leave out ",
                flag,
                alternative
            ]));
        }
        let Some(max_conditions) = language.max_conditions else { return Ok(()) };
        let problem = self.build_problem();
        let lattice = &problem.lattice;
        let count_max_conditions = |(column, encoding): (usize, &ColumnEncoding)| match encoding.form {
            ConditionForm::Range
                if lattice.get_attribute(column).has_blanks && encoding.variables.is_empty() =>
            {
                0
            }
            ConditionForm::Range => 2,
            _ if encoding.variables.is_empty() => 0,
            ConditionForm::ValueSet => encoding.value_count.max(1) as usize,
            ConditionForm::Equality | ConditionForm::Unconstrained => 1,
        };
        let max_length: usize = lattice.encodings.iter().enumerate().map(count_max_conditions).sum();
        if max_length <= max_conditions || problem.compute_state() == State::Collapsed {
            return Ok(());
        }
        let cause = format!(
            "a version space cannot be limited to rules of at most {max_conditions} conditions: \
             its members have up to {max_length}, and the shorter ones would have no single S"
        );
        Err(Error::input(cause).hint(message![
            "without the limit, G is listed shortest first; for one short conjunction, try `ruleout revise` with ",
            Flag::new("max-rules").with_verbatim(1),
            " and ",
            Flag::new("max-conditions").with_verbatim(max_conditions),
        ]))
    }
}
