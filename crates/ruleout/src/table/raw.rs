//! A table as it was read: named, dictionary-encoded columns with no types or label.

#[cfg(feature = "parquet")]
mod parquet_output;

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::notation::{Notation, detect_decimal_mark};
use super::raw_column::{Dictionary, RawColumn, TextList};
use super::source_map::SourceMap;
use super::{Codes, Dialect, ReadOptions};
use crate::logic::number::DecimalMark;
use crate::logic::{Attribute, QuotedName, Scale, find_by_name};
use crate::{Error, Message, Result};

/// Named columns of untyped cells, as the source wrote them.
///
/// ```
/// use ruleout::table::{RawTable, TableOptions};
///
/// let table = RawTable::from_csv("id;price;sold\n1;1.200,50;Y\n2;80,25;N\n3;95;\n")?;
/// assert_eq!(table.cell(0, 1), "1.200,50");
///
/// let examples = table.examples(&TableOptions::default())?;
/// assert_eq!(examples.summary().target.to_string(), "sold = Y");
/// assert_eq!(examples.summary().ignored, ["id"]);
/// assert_eq!(examples.summary().unlabelled, 1);
/// assert_eq!(examples.table().columns()[0].cell(0), Some(1200.5.into()));
/// # Ok::<(), ruleout::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct RawTable {
    pub(super) names: Vec<String>,
    /// For each column, whether the header gave it no name, as with a data frame's index.
    pub(super) is_unnamed: Vec<bool>,
    pub(super) has_header: bool,
    pub(super) columns: Vec<RawColumn>,
    /// For each column, the type and domain that the source declares, if any.
    pub(super) declared_attributes: Vec<Option<Attribute>>,
    pub(super) row_count: usize,
    pub(super) source_map: SourceMap,
    pub(super) notation: Notation,
    pub(super) dialect: Option<Dialect>,
    pub(super) warnings: Vec<Message>,
}

impl RawTable {
    pub(super) fn new(header: Vec<String>, columns: Vec<RawColumn>) -> Self {
        let is_unnamed = |name: &String| name.trim().is_empty() || name.starts_with("Unnamed: ");
        Self {
            is_unnamed: header.iter().map(is_unnamed).collect(),
            has_header: true,
            names: deduplicate_names(&header),
            declared_attributes: vec![None; columns.len()],
            row_count: columns.first().map_or(0, RawColumn::row_count),
            source_map: SourceMap::default(),
            dialect: None,
            warnings: Vec::new(),
            notation: Notation::detect(&columns),
            columns,
        }
    }

    /// A table with the columns `names` and the rows `records`. A short record is padded with missing values.
    pub fn from_records(names: Vec<String>, records: Vec<Vec<String>>) -> Self {
        let build_column = |index| {
            RawColumn::from_cells(
                records.iter().map(|record| record.get::<usize>(index).map_or("", String::as_str)),
            )
        };
        let columns = (0..names.len()).map(build_column).collect();
        Self { row_count: records.len(), ..Self::new(names, columns) }
    }

    /// A table whose only column holds `values`.
    pub(super) fn from_column(name: &str, values: impl ExactSizeIterator<Item = impl AsRef<str>>) -> Self {
        Self::new(vec![name.to_owned()], vec![RawColumn::from_cells(values)])
    }

    /// Sets the decimal mark, the date order and the missing-value tokens from `options`.
    pub fn with_notation(mut self, options: &ReadOptions) -> Result<Self> {
        self.notation.stated_decimal_mark = match options.decimal {
            None => None,
            Some('.') => Some(DecimalMark::Point),
            Some(',') => Some(DecimalMark::Comma),
            Some(mark) => {
                return Err(
                    Error::input(format!("{mark:?} cannot be the decimal mark")).hint("choose . or ,")
                );
            }
        };
        self.notation.day_first = options.day_first;
        self.notation.missing_tokens.clone_from(&options.blank);
        Ok(self)
    }

    /// Concatenates the rows of `tables`, so that they share one choice of label, columns and types.
    ///
    /// Columns are matched by name, and every table must have the same ones.
    pub fn concat(tables: impl IntoIterator<Item = Self>) -> Result<Self> {
        let mut tables = tables.into_iter();
        let mut combined = tables.next().ok_or_else(|| Error::input("there is no table"))?;
        let mut parts: Vec<Vec<RawColumn>> = combined.columns.drain(..).map(|column| vec![column]).collect();
        for mut table in tables {
            let indices = table.find_columns(&combined.names)?;
            if let Some(extra) = table.list_other_columns(&indices).first() {
                let error =
                    Error::input(format!("the column {} is not in the first table", QuotedName(extra)));
                return Err(table.add_source_name(error.hint("give every table the same columns")));
            }
            let mut columns: Vec<Option<RawColumn>> = table.columns.drain(..).map(Some).collect();
            for ((part, declared), &index) in
                parts.iter_mut().zip(&mut combined.declared_attributes).zip(&indices)
            {
                part.extend(columns[index].take());
                declared.take_if(|declared| table.declared_attributes[index].as_ref() != Some(declared));
            }
            combined.source_map.append(combined.row_count, table.source_map);
            combined.row_count += table.row_count;
            combined.warnings.extend(table.warnings);
        }
        let concat_parts = |mut parts: Vec<RawColumn>| {
            if parts.len() == 1 { parts.remove(0) } else { RawColumn::concat(&parts) }
        };
        combined.columns = parts.into_par_iter().map(concat_parts).collect();
        combined.notation.detected_decimal_mark =
            combined.notation.detected_decimal_mark.or_else(|| detect_decimal_mark(&combined.columns));
        Ok(combined)
    }

    /// The table with its skipped empty rows reinserted, so that predictions align with the rows of the source.
    pub(crate) fn with_empty_rows(&self) -> Cow<'_, Self> {
        let empty_rows = &self.source_map.empty_rows;
        if empty_rows.is_empty() {
            return Cow::Borrowed(self);
        }
        let mut table = self.clone();
        table.columns.par_iter_mut().for_each(|column| *column = column.with_empty_rows(empty_rows));
        (table.row_count, table.source_map) =
            (self.row_count + empty_rows.len(), self.source_map.with_empty_rows());
        Cow::Owned(table)
    }

    /// Appends a column in which each row has the one of `texts` at its index in `codes`.
    pub(crate) fn append_text_column(&mut self, name: &str, texts: TextList, codes: Codes) {
        self.append_column(
            name,
            Scale::Text,
            RawColumn { dictionary: Dictionary::Texts(texts.into()), codes: Some(codes) },
        );
    }

    /// Appends a column with one of `numbers` for each row. NaN is a missing value.
    pub(crate) fn append_number_column(&mut self, name: &str, numbers: impl Iterator<Item = f64>) {
        let column = RawColumn::from_numbers(self.row_count, numbers);
        self.append_column(name, Scale::Number, column);
    }

    /// A `name` that is taken gets the prefix `new_`.
    fn append_column(&mut self, name: &str, scale: Scale, column: RawColumn) {
        let mut name = name.to_owned();
        while self.names.iter().any(|existing| existing.eq_ignore_ascii_case(&name)) {
            name.insert_str(0, "new_");
        }
        self.declared_attributes.push(Some(Attribute::new(&name, scale)));
        self.names.push(name);
        self.is_unnamed.push(false);
        self.columns.push(column);
    }

    /// The column names. One that was absent or duplicated in the source is generated.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Warnings from the reader, such as that a sheet holds several tables.
    pub fn warnings(&self) -> &[Message] {
        &self.warnings
    }

    /// The dialect with which the table was parsed, or `None` if its source is not delimited text.
    pub(crate) fn dialect(&self) -> Option<&Dialect> {
        self.dialect.as_ref()
    }

    /// The number of data rows.
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// The raw text of the cell at `row` and `column`.
    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> Cow<'_, str> {
        self.columns[column].get(row)
    }

    /// The dictionary of `column` and each row's entry in it. `None` for plain encoding.
    pub(crate) fn get_encoded_column(
        &self,
        column: usize,
    ) -> Option<(impl ExactSizeIterator<Item = Cow<'_, str>>, &Codes)> {
        let cells = &self.columns[column];
        Some(((0..cells.dictionary.len()).map(|entry| cells.dictionary.get(entry)), cells.codes.as_ref()?))
    }

    /// The dictionary of `column` if it is textual, and each row's entry unless it has plain encoding.
    pub(crate) fn get_text_column(&self, column: usize) -> Option<(&TextList, Option<&Codes>)> {
        let RawColumn { dictionary: Dictionary::Texts(texts), codes } = &self.columns[column] else {
            return None;
        };
        Some((texts, codes.as_ref()))
    }

    /// The index of the column that an option refers to by `name`, or by its 1-based number.
    pub(super) fn resolve_column(&self, name: &str) -> Result<usize> {
        find_by_name(&self.names, name, |name| name, "column").or_else(|error| {
            let number = name.parse().ok().filter(|number| (1..=self.names.len()).contains(number));
            number.map(|number| number - 1).ok_or_else(|| self.add_source_name(error))
        })
    }

    /// The index of the column with each of `names`.
    pub(super) fn find_columns<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Result<Vec<usize>> {
        let exact_indices: HashMap<&String, usize> = self.names.iter().zip(0..).collect();
        let find_case_insensitive = |name: &str| {
            find_by_name(&self.names, name, |name| name, "column")
                .map_err(|error| self.add_source_name(error))
        };
        names
            .into_iter()
            .map(|name| {
                exact_indices.get(name).map_or_else(|| find_case_insensitive(name), |&index| Ok(index))
            })
            .collect()
    }

    /// The names of the columns that are not at `indices`.
    pub(super) fn list_other_columns(&self, indices: &[usize]) -> Vec<String> {
        let excluded_indices: HashSet<&usize> = indices.iter().collect();
        (0..self.names.len())
            .filter(|index| !excluded_indices.contains(index))
            .map(|index| self.names[index].clone())
            .collect()
    }

    /// Prefixes `error` with the name of the source file.
    pub(super) fn add_source_name(&self, error: Error) -> Error {
        self.source_map.name().into_iter().fold(error, Error::at)
    }
}

/// Trims the names and makes them unique: an empty third name becomes `column3`, and a second `size` `size_2`.
fn deduplicate_names(header: &[String]) -> Vec<String> {
    let header_names: HashSet<&str> = header.iter().map(|name| name.trim()).collect();
    let mut use_counts: HashMap<String, usize> = HashMap::default();
    let assign_name = |(name, column_number): (&String, usize)| {
        let is_generated = name.trim().is_empty();
        let base = if is_generated { format!("column{column_number}") } else { name.trim().to_owned() };
        let is_taken = is_generated && header_names.contains(base.as_str());
        let use_count = use_counts.entry(base.clone()).or_insert(usize::from(is_taken));
        loop {
            *use_count += 1;
            let name = if *use_count == 1 { base.clone() } else { format!("{base}_{use_count}") };
            if *use_count == 1 || !header_names.contains(name.as_str()) {
                return name;
            }
        }
    };
    header.iter().zip(1..).map(assign_name).collect()
}
