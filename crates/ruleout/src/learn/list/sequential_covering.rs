//! The initial list for several classes: a definition for each class in turn, on the rows that are left.

use crate::Result;
use crate::bits::BitSet;
use crate::learn::LearnOptions;
use crate::learn::local::LocalSearch;
use crate::learn::problem::LearningProblem;
use crate::learn::selection::select_model;
use crate::logic::Rule;
use crate::table::Examples;

/// The effort of each class's search. The list search revises its result, so a rough one is enough.
const CLASS_SEARCH_EFFORT: f64 = 0.1;

/// The rules for the classes of `sample`, from the rarest. The most frequent class is left to the default.
pub(super) fn cover_classes(problem: &LearningProblem, sample: &Examples) -> Result<Vec<Rule>> {
    let options = LearnOptions { language: problem.options.language, ..LearnOptions::default() };
    let mut remaining_rows = BitSet::full(sample.row_count());
    let counts = sample.count_classes(&remaining_rows);
    let mut classes = Vec::from_iter((0..counts.len()).filter(|&class| counts[class] > 0.0));
    classes.sort_by(|&a, &b| counts[a].total_cmp(&counts[b]));
    classes.pop();
    let mut rules = Vec::new();
    for class in classes {
        if remaining_rows.is_empty() || problem.budget.spend(0).is_err() {
            break;
        }
        let examples = sample.to_one_vs_rest(class).select(&Vec::from_iter(remaining_rows.iter()));
        let class_problem = LearningProblem::new(&examples, &options, problem.budget)?;
        let definition = if problem.has_too_few_rows_to_detect_noise() {
            select_model(&class_problem)?.selected.definition
        } else {
            LocalSearch::new(&class_problem).find_best_definition(1.0, CLASS_SEARCH_EFFORT)
        };
        remaining_rows -= &sample.table().evaluate_definition(&definition)?;
        rules.extend(definition.rules.into_iter().filter(|rule| rule.size() > 0));
    }
    Ok(rules)
}
