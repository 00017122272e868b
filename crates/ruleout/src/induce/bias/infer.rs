//! Infers the language from the facts: argument types, constants and numeric measures.

use std::sync::Arc;

use super::{Bounds, Language, Mode, Signature, TypeId};
use crate::bits::{BitSet, iter_ones};
use crate::index::TupleSet;
use crate::induce::datalog::{Database, PredicateId, Relation, Symbol};

const DEFAULT_MAX_VARS: usize = 6;
const DEFAULT_MAX_BODY: usize = 6;
const DEFAULT_MAX_CLAUSES: usize = 4;
const DEFAULT_MAX_RECURSIVE_BODY: usize = 3;
/// A column, or a pair of columns, with more distinct values than this gives no constants.
const MAX_CONSTANT_COUNT: usize = 64;
/// Larger numbers may be integers that a float does not hold exactly.
const MAX_MEASURE: f64 = 1e15;

/// A partition of the columns into types: two columns that share a constant have the same type.
pub(in crate::induce) struct ColumnTypes {
    /// The index of the first column of each predicate.
    offsets: Vec<usize>,
    /// A union-find forest over the columns.
    parents: Vec<usize>,
    /// A column that has each symbol.
    symbol_columns: Vec<Option<u32>>,
}

impl ColumnTypes {
    pub fn new(database: &Database, target: PredicateId, examples: &[&Relation]) -> Self {
        let mut offsets = vec![0];
        database
            .predicates
            .iter()
            .for_each(|predicate| offsets.push(offsets[offsets.len() - 1] + predicate.arity));
        let parents = (0..offsets[offsets.len() - 1]).collect();
        let mut types = Self { offsets, parents, symbol_columns: vec![None; database.symbols.len()] };
        let relations = database.relations.iter().map(|relation| &**relation).enumerate();
        for (predicate, relation) in relations.chain(examples.iter().map(|&relation| (target, relation))) {
            for row in relation.rows() {
                for (column, &symbol) in (types.offsets[predicate]..).zip(row) {
                    let other = *types.symbol_columns[symbol as usize].get_or_insert(column as u32) as usize;
                    let (left, right) = (types.find_root(column), types.find_root(other));
                    let root = left.min(right);
                    [left, right, column].into_iter().for_each(|member| types.parents[member] = root);
                }
            }
        }
        types
    }

    fn find_root(&self, mut column: usize) -> usize {
        while self.parents[column] != column {
            column = self.parents[column];
        }
        column
    }

    pub fn get_type(&self, predicate: PredicateId, column: usize) -> TypeId {
        self.find_root(self.offsets[predicate] + column) as TypeId
    }

    /// The constants of the type `type_id`.
    pub fn list_constants(&self, type_id: TypeId) -> Vec<Symbol> {
        let has_type = |column: u32| self.find_root(column as usize) == type_id as usize;
        let symbols = (0..).zip(&self.symbol_columns);
        symbols.filter(|(_, column)| column.is_some_and(has_type)).map(|(symbol, _)| symbol).collect()
    }
}

/// The first argument of a predicate is taken to be its subject. The other arguments refer to subjects or
/// are values, and only values become constants or thresholds: a rule that names a subject does not generalise.
pub(in crate::induce) fn infer_language(
    database: &Database,
    target: PredicateId,
    examples: &[&Relation],
    types: &ColumnTypes,
) -> Language {
    let target_subject_type = types.get_type(target, 0);
    let build_signature = |predicate: PredicateId, relations: &[&Relation]| {
        let column_types =
            Vec::from_iter((0..relations[0].arity()).map(|column| types.get_type(predicate, column)));
        let is_measure = |&column: &usize| {
            let is_number = |symbol| database.symbols.get_number(symbol).abs() < MAX_MEASURE;
            let is_subject_type = [column_types[0], target_subject_type].contains(&column_types[column]);
            // Small integers are often both identifiers and values. A value is a function of the subject.
            relations.iter().all(|relation| relation.iter_column(column).all(is_number))
                && (!is_subject_type || predicate != target && is_attribute(relations[0], column))
        };
        let measures = (1..column_types.len()).filter(is_measure).fold(0, |mask, column| mask | 1 << column);
        Signature { types: column_types, inputs: 0, measures }
    };

    let mut modes = Vec::new();
    for (predicate, relation) in database.relations.iter().enumerate() {
        if relation.row_count() == 0 || relation.arity() == 0 {
            continue;
        }
        let signature = build_signature(predicate, &[relation]);
        let is_value = |&column: &usize| {
            let distinct_count = relation.get_distinct_counts()[column];
            let is_subject_type =
                [signature.types[0], target_subject_type].contains(&signature.types[column]);
            distinct_count <= MAX_CONSTANT_COUNT
                && 3 * distinct_count <= 2 * relation.row_count()
                && (!is_subject_type || signature.measures >> column & 1 == 1)
        };
        let value_columns: Vec<usize> = (1..relation.arity()).filter(is_value).collect();
        let mode = Mode::new(predicate, relation.clone(), signature);
        for (index, first) in value_columns.iter().enumerate() {
            for second in &value_columns[index..] {
                modes.extend(specialize_mode(&mode, 1 << first | 1 << second));
            }
        }
        modes.push(mode);
    }

    let head = build_signature(target, examples);
    let max_arity = modes.iter().map(|mode| mode.relation.arity()).max().unwrap_or(0);
    let bounds = Bounds {
        inferred: true,
        max_vars: DEFAULT_MAX_VARS.max(head.types.len() + max_arity),
        max_body: DEFAULT_MAX_BODY,
        recursion: true,
        invention: false,
        max_clauses: DEFAULT_MAX_CLAUSES,
        max_recursive_body: DEFAULT_MAX_RECURSIVE_BODY,
    };
    Language { head, modes, unique_types: Vec::new(), has_directions: false, bounds }
}

/// Whether `column` is a function of the subject, with values that repeat or are mostly not subjects.
fn is_attribute(relation: &Relation, column: usize) -> bool {
    let distinct_counts = relation.get_distinct_counts();
    let symbol_count = relation.rows().flatten().max().map_or(0, |&symbol| symbol as usize + 1);
    let [subjects, values]: [BitSet; 2] =
        [0, column].map(|column| relation.collect_values(column, symbol_count));
    distinct_counts[0] == relation.row_count()
        && (distinct_counts[column] < relation.row_count()
            || 2 * values.count_intersection(&subjects) < values.count())
}

/// A mode for each combination of constants that occurs in the bit mask `fixed_columns`.
fn specialize_mode(mode: &Mode, fixed_columns: usize) -> Vec<Arc<Mode>> {
    let Mode { predicate, relation, signature, .. } = mode;
    let fixed: Vec<usize> = iter_ones(fixed_columns as u64).collect();
    let free: Vec<usize> = (0..relation.arity()).filter(|column| !fixed.contains(column)).collect();
    let (mut keys, mut key, mut projections) = (TupleSet::new(fixed.len()), Vec::new(), Vec::new());
    for row in relation.rows() {
        key.splice(.., fixed.iter().map(|&column| row[column]));
        let index = keys.insert(&key).0;
        if keys.len() > MAX_CONSTANT_COUNT {
            return Vec::new();
        }
        projections.resize(keys.len(), Vec::new());
        projections[index].extend(free.iter().map(|&column| row[column]));
    }
    let signature = Signature {
        types: free.iter().map(|&column| signature.types[column]).collect(),
        inputs: 0,
        measures: free.iter().rev().fold(0, |mask, column| mask << 1 | signature.measures >> column & 1),
    };
    let build_mode = |(key, cells): (&[Symbol], Vec<Symbol>)| {
        let mut constants = vec![None; relation.arity()];
        fixed.iter().zip(key).for_each(|(&column, &symbol)| constants[column] = Some(symbol));
        let relation = Arc::new(Relation::new(free.len(), cells.len() / free.len(), cells));
        Arc::new(Mode { predicate: *predicate, constants, relation, signature: signature.clone() })
    };
    keys.iter().zip(projections).map(build_mode).collect()
}
