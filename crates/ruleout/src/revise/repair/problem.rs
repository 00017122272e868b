//! The inputs of a repair, and the measures of a candidate repair.

use super::diff;
use crate::Result;
use crate::bits::BitSet;
use crate::learn::exact::edits::EditedRules;
use crate::logic::{Definition, Language, OperatorSet, Rule};
use crate::search::coverage::{CoverageCache, CoverageCounts};
use crate::search::label_stats::LabelStats;
use crate::table::Examples;

pub(super) struct RepairProblem<'a> {
    pub examples: &'a Examples,
    pub original: &'a Definition,
    pub language: Language,
    pub operators: OperatorSet,
    pub coverage: CoverageCache<'a>,
}

/// A set of rows, split so that counting its intersection with another set allocates nothing.
pub(super) struct RowsByClass {
    positives: BitSet,
    negatives: BitSet,
}

impl RowsByClass {
    /// The class counts of the rows that are also in `rows`.
    pub fn count_classes(&self, rows: &BitSet) -> LabelStats {
        LabelStats::new(rows.count_intersection(&self.positives), rows.count_intersection(&self.negatives))
    }
}

impl<'a> RepairProblem<'a> {
    pub fn new(examples: &'a Examples, original: &'a Definition, language: &Language) -> Self {
        let (operators, coverage) =
            (language.kinds.unwrap_or(OperatorSet::ALL), CoverageCache::new(examples.table()));
        Self { examples, original, language: *language, operators, coverage }
    }

    pub fn copy_original_rules(&self) -> EditedRules {
        self.original.rules.iter().cloned().map(Some).collect()
    }

    /// The rows that `rule` covers. A dropped rule, `None`, covers no rows.
    pub fn evaluate_rule(&self, rule: Option<&Rule>) -> Result<BitSet> {
        self.coverage.evaluate_rules(rule)
    }

    /// The rows that each of `rules` covers, and how many of them cover each row.
    pub fn evaluate_each_rule(&self, rules: &EditedRules) -> Result<(Vec<BitSet>, CoverageCounts)> {
        let rule_rows =
            rules.iter().map(|rule| self.evaluate_rule(rule.as_ref())).collect::<Result<Vec<_>>>()?;
        let mut counts = CoverageCounts::new(self.examples.row_count());
        rule_rows.iter().for_each(|rows| counts.add_rule(rows.clone()));
        Ok((rule_rows, counts))
    }

    pub fn split_by_class(&self, rows: &BitSet) -> RowsByClass {
        RowsByClass { positives: rows & self.examples.labels(), negatives: rows - self.examples.labels() }
    }

    pub fn count_errors(&self, rules: &EditedRules) -> Result<usize> {
        Ok(self.count_misclassified(&self.coverage.evaluate_rules(rules.iter().flatten())?))
    }

    /// The number of errors when exactly the `covered` rows are predicted positive.
    pub fn count_misclassified(&self, covered: &BitSet) -> usize {
        (covered ^ self.examples.labels()).count()
    }

    pub fn count_classes(&self, rows: &BitSet) -> LabelStats {
        let positive_count = rows.count_intersection(self.examples.labels());
        LabelStats::new(positive_count, rows.count() - positive_count)
    }

    /// The number of edits from the original definition to `rules`.
    pub fn compute_distance(&self, rules: &EditedRules) -> usize {
        let count_rule_edits = |(index, rule): (usize, Option<&Rule>)| {
            diff::count_edits(&diff::list_changes(self.original.rules.get(index), rule, self.operators), rule)
        };
        rules.iter().map(Option::as_ref).enumerate().map(count_rule_edits).sum()
    }
}
