//! Chooses the label column and its positive value, and splits the rows into classes.

use std::borrow::Cow;
use std::cmp::Reverse;

use super::column_view::RawColumnView;
use super::encode::ColumnEncoding;
use super::infer::{build_attribute, infer_type};
use super::keywords::{ORDERED_MISSING_TOKENS, negate_boolean_word};
use super::parse::ParsedValues;
use super::{Codes, Column, Levels, MISSING_CODE, RawTable};
use crate::bits::BitSet;
use crate::error::find_similar_name;
use crate::logic::number::{MIN_INEXACT_INTEGER, is_zero_padded, parse_float};
use crate::logic::{Attribute, IntervalSet, LabelKind, QuotedName, Scale, Target, parse_boolean};
use crate::{Error, Flag, Message, Result, message};

/// Conventional names of the label column.
pub(crate) const LABEL_NAMES: [&str; 3] = ["class", "label", "target"];

/// The most classes that are inferred for a label of text, and for a label of numbers.
const MAX_TEXT_CLASS_COUNT: usize = 100;
const MAX_NUMERIC_CLASS_COUNT: usize = 30;
/// The most classes of a label that is stated to be nominal. The confusion matrix is quadratic in it.
const MAX_CLASS_COUNT: usize = 1000;
/// A label with up to this many values is a class even if most rows have a value of their own.
const MAX_SPARSE_CLASS_COUNT: usize = 10;

/// The index of the column with one of [`LABEL_NAMES`], or else of the last, outside `ignored_indices`.
pub(super) fn choose_label_column(table: &RawTable, ignored_indices: &[usize]) -> Result<usize> {
    let mut candidates: Vec<usize> =
        (0..table.names.len()).filter(|index| !ignored_indices.contains(index)).collect();
    let last = *candidates.last().ok_or_else(|| Error::input("no column is left to be the label"))?;
    candidates.retain(|&index| LABEL_NAMES.iter().any(|name| name.eq_ignore_ascii_case(&table.names[index])));
    let is_binary = |&index: &usize| {
        LabelColumn::new(table.view_column(index), &[]).is_ok_and(|column| column.values.len() <= 2)
    };
    if candidates.len() > 1 && candidates.iter().any(is_binary) {
        candidates.retain(is_binary);
    }
    let ambiguous_indices = match candidates[..] {
        [] => return Ok(last),
        [index] if index == last || !is_boolean_column(table.view_column(last)) => return Ok(index),
        [index] => [index, last],
        [first, .., second] => [first, second],
    };
    let [first, second] = ambiguous_indices.map(|index| table.names[index].as_str());
    let [first_flag, second_flag] = [first, second].map(|name| Flag::new("label").with_text(name));
    Err(Error::input(format!("either {} or {} could be the label", QuotedName(first), QuotedName(second)))
        .hint(message!["add ", first_flag, " or ", second_flag]))
}

fn is_boolean_column(column: RawColumnView) -> bool {
    column.iter_texts().all(|text| parse_boolean_cell(&text).is_some())
        && column.iter_texts().next().is_some()
}

/// The truth value of a Boolean keyword, or of a number that equals one, such as `1.0`.
fn parse_boolean_cell(text: &str) -> Option<bool> {
    parse_boolean(text).or_else(|| parse_float(text).and_then(|number| parse_boolean(&number.to_string())))
}

/// The cells of `column` as numbers, with NaN for a missing value. Fails on a cell that is not a number.
pub(super) fn read_numbers(column: RawColumnView) -> Result<Vec<f64>> {
    let attribute = build_attribute(column, Scale::Number, &ParsedValues::Unparsed);
    let encoding = ColumnEncoding::new(column, &attribute, ParsedValues::Unparsed)?;
    let Column { levels: Levels::Numbers(numbers), codes } =
        encoding.into_column(column.cells.codes.as_ref().map(Cow::Borrowed))
    else {
        unreachable!("a numeric attribute has numeric levels")
    };
    let get_number = |row| codes.get(row).checked_sub(1).map_or(f64::NAN, |level| numbers[level as usize]);
    Ok((0..codes.len()).map(get_number).collect())
}

/// The tokens such as `NA` that are missing labels in `source`. Those in `known_classes` are not.
///
/// Without known classes, a token is a class if it is one of only two values, or if it is `NA` among other
/// upper-case codes, as in `EU`, `APAC`, `NA`.
fn find_missing_label_tokens(source: RawColumnView, known_classes: &[&str]) -> Vec<String> {
    let mut other_values = source.iter_ordered_texts();
    let first_value = other_values.next();
    let is_two_class = first_value
        .is_some_and(|first| other_values.all(|value| value.eq_ignore_ascii_case(&first)))
        && known_classes.len() < 2;
    let is_code = |value: Cow<str>| {
        (2..=5).contains(&value.len())
            && value.bytes().all(|byte| byte.is_ascii_uppercase())
            && parse_boolean(&value).is_none()
    };
    let has_codes = known_classes.len() < 2 && source.iter_ordered_texts().all(is_code);
    let is_class = |token: &str| {
        is_two_class
            || has_codes && token == "NA"
            || known_classes.iter().any(|class| class.trim().eq_ignore_ascii_case(token))
    };
    ORDERED_MISSING_TOKENS.iter().filter(|token| !is_class(token)).map(|&token| token.to_owned()).collect()
}

/// The examples of a table and their labels.
pub(super) struct LabelledRows {
    /// The table row of each example. `None` if every row has a label.
    pub source_rows: Option<Vec<u32>>,
    /// The positive examples, by example index.
    pub positives: BitSet,
    /// The class of each example, if the target has more than two classes.
    pub class_indices: Option<Codes>,
    /// The label of each example, if the column holds numbers.
    pub numeric_labels: Option<Vec<f64>>,
    pub weights: Option<Vec<f64>>,
    /// The number of rows with a missing label.
    pub unlabelled_count: usize,
}

/// An encoded label column. A level is an index into `values`, and its code is `level + 1`.
pub(super) struct LabelColumn<'a> {
    source: RawColumnView<'a>,
    attribute: Attribute,
    column: Column,
    /// The distinct non-missing values.
    values: Vec<String>,
    /// The number of rows that each cell counts as. It is 0 for a missing label.
    cell_weights: Option<Vec<f64>>,
}

impl<'a> LabelColumn<'a> {
    /// Encodes `source`. `known_classes` are values that are classes even if they look like a missing value.
    pub fn new(source: RawColumnView<'a>, known_classes: &[&str]) -> Result<Self> {
        let missing_tokens =
            &[source.missing_tokens, &find_missing_label_tokens(source, known_classes)].concat();
        let (original_source, source) = (source, RawColumnView { missing_tokens, ..source });
        let is_exact_number = |text: Cow<str>| {
            parse_float(&*text).is_some_and(|number| number.abs() < MIN_INEXACT_INTEGER)
                && !is_zero_padded(&text)
        };
        let is_numeric =
            source.iter_ordered_texts().all(is_exact_number) && source.iter_ordered_texts().next().is_some();
        let scale = if is_numeric { Scale::Number } else { Scale::Text };
        let mut attribute = build_attribute(source, scale, &ParsedValues::Unparsed);
        // `Y` and `y` are one Boolean value, whereas `A` and `a` are two codes.
        attribute.letter_case &= !source.iter_texts().all(|text| parse_boolean(&text).is_some());
        let encoding = ColumnEncoding::new(source, &attribute, ParsedValues::Unparsed)?;
        let column = encoding.into_column(source.cells.codes.as_ref().map(Cow::Borrowed));
        let values = column.values().map(|value| value.text().into_owned()).collect();
        Ok(Self { source: original_source, attribute, column, values, cell_weights: None })
    }

    pub fn with_cell_weights(self, cell_weights: Vec<f64>) -> Self {
        Self { cell_weights: Some(cell_weights), ..self }
    }

    /// Reads the weights from the table's column at `weight_index`, if there is one.
    pub fn with_weight_column(self, weight_index: Option<usize>) -> Result<Self> {
        let Some(index) = weight_index else { return Ok(self) };
        let weights = self.source.table.read_weights(index, &self.find_labelled_rows())?;
        Ok(self.with_cell_weights(weights))
    }

    fn find_labelled_rows(&self) -> BitSet {
        !self.column.find_rows_with_codes(&IntervalSet::singleton(MISSING_CODE))
    }

    fn count_rows_per_level(&self) -> Vec<f64> {
        let mut row_counts = vec![0.0; self.values.len() + 1];
        for cell in 0..self.column.codes.len() {
            let weight = self.cell_weights.as_ref().map_or(1.0, |weights| weights[cell]);
            row_counts[self.column.codes.get(cell) as usize] += weight;
        }
        row_counts.split_off(1)
    }

    /// The file and line of the first row that has `level`.
    fn locate_level(&self, level: usize) -> String {
        let row = (0..self.column.codes.len()).find(|&row| self.column.codes.get(row) as usize == level + 1);
        self.source.locate_entry(self.source.cells.get_entry(row.unwrap_or(0)))
    }

    fn find_level(&self, value: &str) -> Option<usize> {
        let key = self.attribute.parse_key(value).ok()?;
        self.values.iter().position(|other| self.attribute.parse_key(other).is_ok_and(|other| other == key))
    }

    /// Whether every value is a Boolean keyword, and not one of several classes that happen to include `t` or `1`.
    fn is_boolean(&self) -> bool {
        let is_word = |value: &String| value.len() > 1 && value.starts_with(char::is_alphabetic);
        let truth_values: Option<Vec<bool>> =
            self.values.iter().map(|value| parse_boolean_cell(value)).collect();
        truth_values.is_some_and(|truth_values| {
            matches!(truth_values[..], [] | [_] | [true, false] | [false, true])
                || self.values.iter().any(is_word)
        })
    }

    /// The level of `value` or, in a Boolean column, every level with its truth value.
    fn find_equivalent_levels(&self, value: &str) -> Vec<usize> {
        let is_numeric = self.attribute.scale == Scale::Number && parse_float(value).is_some();
        match parse_boolean_cell(value).filter(|_| self.is_boolean() && !is_numeric) {
            Some(truth_value) => (0..self.values.len())
                .filter(|&level| parse_boolean_cell(&self.values[level]) == Some(truth_value))
                .collect(),
            None => self.find_level(value).into_iter().collect(),
        }
    }

    /// The target with the user's `positive` value, or with inferred classes.
    ///
    /// `stated_kind` is the user's choice between several classes and a quantity.
    pub fn choose_target(&self, positive: Option<&str>, stated_kind: Option<LabelKind>) -> Result<Target> {
        let (positive, negative) = match positive {
            None if self.values.len() > 2 && !self.is_boolean() => {
                return match stated_kind {
                    Some(LabelKind::Numeric) => Ok(Target::new(self.source.name, "")),
                    _ => self.choose_non_binary_target(stated_kind.is_some()),
                };
            }
            None => self.infer_two_classes(),
            Some(value) => {
                match self.find_level(value).or_else(|| self.find_equivalent_levels(value).first().copied()) {
                    Some(level) => (self.values[level].clone(), None),
                    None if self.values.len() < 2 && !value.trim().is_empty() => {
                        (value.trim().to_owned(), None)
                    }
                    None => {
                        let category = format!("value of {}", QuotedName(self.source.name));
                        return Err(Error::unknown(&category, value, self.values.iter().map(String::as_str)));
                    }
                }
            }
        };
        Ok(Target { negative, ..Target::new(self.source.name, positive) })
    }

    /// One class for each value or, if they are too many numbers, a numeric target. `is_nominal` forces classes.
    fn choose_non_binary_target(&self, is_nominal: bool) -> Result<Target> {
        let (value_count, row_count) =
            (self.values.len(), self.count_rows_per_level().iter().sum::<f64>() as usize);
        let (max_count, has_fractions) = match &self.column.levels {
            Levels::Numbers(numbers) => {
                (MAX_NUMERIC_CLASS_COUNT, numbers.iter().any(|number| number.fract() != 0.0))
            }
            Levels::Texts(_) => (MAX_TEXT_CLASS_COUNT, false),
        };
        let is_sparse =
            2 * value_count > row_count && (has_fractions || value_count > MAX_SPARSE_CLASS_COUNT);
        if value_count <= max_count && !is_sparse && !self.has_misspelt_boolean()
            || is_nominal && value_count <= MAX_CLASS_COUNT
        {
            Ok(Target { classes: self.values.clone(), ..Target::new(self.source.name, "") })
        } else if !is_nominal && self.is_numeric() {
            Ok(Target::new(self.source.name, ""))
        } else {
            Err(self.build_multiclass_error())
        }
    }

    /// Whether the values are two Boolean words and a near miss of one, such as `yse`, which is no class of its own.
    fn has_misspelt_boolean(&self) -> bool {
        let (words, others): (Vec<&String>, Vec<_>) =
            self.values.iter().partition(|value| value.len() > 1 && parse_boolean(value).is_some());
        let is_misspelt =
            |other: &&String| find_similar_name(other, words.iter().map(|word| word.as_str())).is_some();
        words.len() > 1 && self.attribute.scale == Scale::Text && others.iter().all(is_misspelt)
    }

    /// Whether the values are numbers, plain or with units or grouping.
    fn is_numeric(&self) -> bool {
        self.attribute.scale == Scale::Number
            || self.values.len() > 2
                && infer_type(self.source).is_ok_and(|inferred| inferred.scale == Scale::Number)
    }

    /// The positive and negative values: by their truth values, or else with the minority class as positive.
    fn infer_two_classes(&self) -> (String, Option<String>) {
        let build_pair = |positive: &String, negative: &String| (positive.clone(), Some(negative.clone()));
        match &self.values[..] {
            [] => ("yes".to_owned(), None),
            [value] if parse_boolean_cell(value) == Some(false) => {
                build_pair(&negate_boolean_word(value).unwrap_or_else(|| "1".to_owned()), value)
            }
            [value] => (value.clone(), negate_boolean_word(value)),
            [first, second] => match (parse_boolean_cell(first), parse_boolean_cell(second)) {
                (Some(true), Some(false) | None) | (None, Some(false)) => build_pair(first, second),
                (Some(false) | None, Some(true)) | (Some(false), None) => build_pair(second, first),
                _ if self.count_rows_per_level().is_sorted_by(|a, b| a < b) => build_pair(first, second),
                _ => build_pair(second, first),
            },
            _ => {
                let row_counts = self.count_rows_per_level();
                let find_most_frequent = |keyword: &str| {
                    let level = self
                        .find_equivalent_levels(keyword)
                        .into_iter()
                        .max_by(|&a, &b| row_counts[a].total_cmp(&row_counts[b]));
                    level.map_or(keyword.to_owned(), |level| self.values[level].clone())
                };
                build_pair(&find_most_frequent("yes"), &find_most_frequent("no"))
            }
        }
    }

    /// The error of a method that needs two classes, if the column has more values.
    pub fn find_multiclass_error(&self) -> Option<Error> {
        (self.values.len() > 2).then(|| self.build_multiclass_error())
    }

    fn build_multiclass_error(&self) -> Error {
        const MAX_LISTED_VALUES: usize = 6;
        let row_counts = self.count_rows_per_level();
        let mut levels: Vec<usize> = (0..row_counts.len()).collect();
        // Of three values, a non-Boolean one is reported as the third, whatever its frequency.
        let is_outlier =
            |level: usize| row_counts.len() == 3 && parse_boolean_cell(&self.values[level]).is_none();
        levels.sort_by_key(|&level| (is_outlier(level), Reverse(row_counts[level] as u64)));
        let truncate_value = |level: usize| self.values[level].chars().take(40).collect::<String>();
        let format_level = |&level: &usize| format!("{:?} ({})", truncate_value(level), row_counts[level]);
        let listed_values: Vec<String> = levels.iter().take(MAX_LISTED_VALUES).map(format_level).collect();
        let ellipsis = if levels.len() > MAX_LISTED_VALUES { ", ..." } else { "" };
        let third_value = truncate_value(levels[2]);
        let error = Error::input(format!(
            "{third_value:?} is a third value in the label column {}, which has {}: {}{ellipsis}",
            QuotedName(self.source.name),
            levels.len(),
            listed_values.join(", ")
        ));

        let mut hint = message![
            "add ",
            Flag::new("positive").with_verbatim("VALUE"),
            " to set one value against the rest, or name a yes/no column with ",
            Flag::new("label")
        ];
        let table = self.source.table;
        if levels.len() == 3 && !is_outlier(levels[1]) && is_outlier(levels[2]) {
            hint = message![
                "add ",
                Flag::new("blank").with_text(third_value),
                " if it is a missing label; or ",
                hint
            ];
        } else if let Some(index) =
            (0..table.names.len()).rfind(|&index| is_boolean_column(table.view_column(index)))
        {
            hint = message![hint, " (perhaps ", Flag::new("label").with_text(&table.names[index]), ")"];
        }
        if table.names.len() == 1 && self.cell_weights.is_none() {
            hint =
                message![hint, "; only one column was found, so ", Flag::new("delimiter"), " may be needed"];
        }
        error.at(self.locate_level(levels[2])).hint(hint)
    }

    /// A warning if the column has one non-Boolean value in several rows, and so may not be the label.
    pub fn build_constant_label_warning(&self) -> Option<Message> {
        let [value] = &self.values[..] else { return None };
        let name = QuotedName(self.source.name);
        (parse_boolean_cell(value).is_none() && self.column.codes.len() > 1).then(|| {
            message![
                format!("{name} is {value:?} in every row; if it is not the label, name that with "),
                Flag::new("label")
            ]
        })
    }

    /// The saved `target`, with a further class for each value that a multi-class target lacks.
    pub fn extend_target(&self, target: &Target) -> Result<Target> {
        let mut extended = target.clone();
        match target.kind() {
            LabelKind::Binary => self.check_values_match(target)?,
            LabelKind::Numeric => {}
            LabelKind::Multiclass => {
                let known_levels =
                    Vec::from_iter(target.classes.iter().filter_map(|class| self.find_level(class)));
                let new_levels =
                    Vec::from_iter((0..self.values.len()).filter(|level| !known_levels.contains(level)));
                if let Some(&level) = new_levels.first()
                    && (known_levels.is_empty() || new_levels.len() > MAX_TEXT_CLASS_COUNT)
                {
                    let category = format!("class of {} in the model", QuotedName(&target.label));
                    let classes = target.classes.iter().map(String::as_str);
                    return Err(
                        Error::unknown(&category, &self.values[level], classes).at(self.locate_level(level))
                    );
                }
                extended.classes.extend(new_levels.into_iter().map(|level| self.values[level].clone()));
            }
        }
        Ok(extended)
    }

    /// Fails on a value that belongs to neither class of a saved `target`, which would silently count as negative.
    fn check_values_match(&self, target: &Target) -> Result<()> {
        let unseen_level = match &target.negative {
            Some(negative) => {
                let expected_levels =
                    [&target.positive, negative].map(|value| self.find_equivalent_levels(value)).concat();
                let is_false_synonym = |level: usize| {
                    parse_boolean_cell(negative) == Some(false)
                        && parse_boolean_cell(&self.values[level]) == Some(false)
                };
                (0..self.values.len())
                    .find(|&level| !expected_levels.contains(&level) && !is_false_synonym(level))
            }
            None => {
                let positive = &target.positive;
                let was_boolean = parse_boolean_cell(positive).is_some()
                    && parse_float(positive).is_none()
                    && positive.len() > 1;
                let has_no_booleans = self.values.iter().all(|value| parse_boolean_cell(value).is_none());
                (was_boolean && has_no_booleans && self.values.len() > 1).then_some(0)
            }
        };
        let Some(level) = unseen_level else { return Ok(()) };
        let expected = match &target.negative {
            Some(negative) => format!("{:?} or {negative:?}", target.positive),
            None => format!("{:?}", target.positive),
        };
        let (value, name) = (&self.values[level], QuotedName(&target.label));
        Err(Error::input(format!("the label {value:?} is new: {name} was {expected} before"))
            .at(self.locate_level(level))
            .hint(message![
                "spell the labels as before, or start again with ",
                Flag::new("positive"),
                " to set one value against the rest"
            ]))
    }

    /// Labels the rows for `target`, without those whose label is missing or whose weight is 0.
    pub fn classify_rows(&self, target: &Target) -> Result<LabelledRows> {
        let codes = &self.column.codes;
        let mut rows = self.find_labelled_rows();
        let is_quantity = target.kind() == LabelKind::Numeric;
        let numbers = (is_quantity || self.is_numeric()).then(|| read_numbers(self.source)).transpose()?;
        if let Some(numbers) = &numbers {
            rows &= &BitSet::from_predicate(numbers, |number| !is_quantity || !number.is_nan());
        }
        let unlabelled_count = rows.universe_size() - rows.count();
        let weights = self.cell_weights.clone();
        if let Some(weights) = &weights {
            rows &= &BitSet::from_predicate(weights, |weight| weight > 0.0);
        }
        let is_complete = rows.count() == rows.universe_size();

        let positive_levels = match target.kind() {
            LabelKind::Binary => self.find_equivalent_levels(&target.positive),
            _ => Vec::new(),
        };
        let positives = self
            .column
            .find_rows_with_codes(&positive_levels.into_iter().map(|level| level as u32 + 1).collect());
        let class_indices = (target.kind() == LabelKind::Multiclass).then(|| {
            let mut class_by_code = vec![0; self.values.len() + 1];
            for (name, class) in target.classes.iter().zip(0..) {
                self.find_level(name).into_iter().for_each(|level| class_by_code[level + 1] = class);
            }
            Codes::new(target.classes.len(), rows.iter().map(|row| class_by_code[codes.get(row) as usize]))
        });
        let select_rows = |numbers: Vec<f64>| {
            if is_complete { numbers } else { rows.iter().map(|row| numbers[row]).collect() }
        };
        Ok(LabelledRows {
            source_rows: (!is_complete).then(|| rows.iter().map(|row| row as u32).collect()),
            positives: if is_complete {
                positives
            } else {
                rows.iter().map(|row| positives.contains(row)).collect()
            },
            class_indices,
            numeric_labels: numbers.map(select_rows),
            weights: weights.map(select_rows),
            unlabelled_count,
        })
    }
}
