//! The hypotheses of current-best search. They share their rules, and each rule caches its coverage.

use std::cell::RefCell;
use std::rc::Rc;

use super::conditions::{CachedLiteral, ConditionGenerator};
use crate::Result;
use crate::logic::{Definition, Language, Rule};

/// A rule is first evaluated on this many words of rows. Most candidates are rejected within them.
const INITIAL_WORD_COUNT: usize = 8;

/// Conditions joined by `and`.
pub(super) struct Conjunction {
    pub conditions: Vec<CachedLiteral>,
    /// A prefix of the bitset of the covered rows, extended on demand.
    covered: RefCell<Vec<u64>>,
}

impl PartialEq for Conjunction {
    fn eq(&self, other: &Self) -> bool {
        self.conditions == other.conditions
    }
}

impl Conjunction {
    pub fn new(conditions: Vec<CachedLiteral>) -> Self {
        Self { conditions, covered: RefCell::default() }
    }

    /// This rule with `condition` added, and without the conditions that it subsumes.
    pub fn with_condition(&self, condition: CachedLiteral) -> Self {
        let mut conditions: Vec<CachedLiteral> =
            self.conditions.iter().filter(|existing| !condition.subsumes(existing)).cloned().collect();
        conditions.insert(
            conditions.partition_point(|existing| existing.sort_key() <= condition.sort_key()),
            condition,
        );
        Self::new(conditions)
    }

    pub fn is_within(&self, language: &Language) -> bool {
        language
            .max_conditions
            .is_none_or(|limit| self.conditions.iter().map(CachedLiteral::size).sum::<usize>() <= limit)
    }

    /// One word of the bitset of the covered rows. Bits past the last row are unspecified.
    #[inline]
    pub fn get_coverage_word(&self, generator: &ConditionGenerator, word_index: usize) -> u64 {
        let mut covered = self.covered.borrow_mut();
        let cached_count = covered.len();
        if word_index >= cached_count {
            covered.resize((word_index + word_index / 2).max(INITIAL_WORD_COUNT), u64::MAX);
            self.conditions.iter().for_each(|condition| {
                generator.retain_covered(condition, &mut covered[cached_count..], cached_count)
            });
        }
        covered[word_index]
    }

    #[inline]
    pub fn covers(&self, generator: &ConditionGenerator, row: usize) -> bool {
        generator.add_work(1);
        self.get_coverage_word(generator, row / 64) >> (row % 64) & 1 == 1
    }
}

/// Rules joined by `or`.
#[derive(Clone, PartialEq)]
pub(super) struct Hypothesis {
    pub rules: Vec<Rc<Conjunction>>,
}

impl Hypothesis {
    pub fn from_definition(definition: &Definition, generator: &ConditionGenerator) -> Result<Self> {
        let encode_rule = |rule: &Rule| {
            let conditions = rule.conditions.iter().map(|condition| generator.encode_condition(condition));
            Ok(Rc::new(Conjunction::new(conditions.collect::<Result<_>>()?)))
        };
        Ok(Self { rules: definition.rules.iter().map(encode_rule).collect::<Result<_>>()? })
    }

    /// This hypothesis with rule `index` replaced, or dropped for `None`. An index past the end appends.
    pub fn with_rule(&self, index: usize, rule: Option<Conjunction>) -> Self {
        let mut rules = self.rules.clone();
        rules.splice(index..self.rules.len().min(index + 1), rule.map(Rc::new));
        Self { rules }
    }

    /// Whether the hypothesis is within `max_rules` and `max_conditions`.
    pub fn is_within(&self, language: &Language) -> bool {
        language.max_rules.is_none_or(|limit| self.rules.len() <= limit)
            && self.rules.iter().all(|rule| rule.is_within(language))
    }

    pub fn to_definition(&self, generator: &ConditionGenerator) -> Definition {
        self.rules
            .iter()
            .map(|rule| {
                rule.conditions.iter().map(|condition| generator.decode_condition(condition)).collect()
            })
            .collect()
    }
}
