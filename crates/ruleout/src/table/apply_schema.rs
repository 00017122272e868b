//! Encodes a new table with the schema and target of a model or of an earlier table.

use std::borrow::Cow;
use std::sync::Arc;

use super::column_view::RawColumnView;
use super::encode::ColumnEncoding;
use super::identifiers::{is_identifier_column, is_unique};
use super::infer::infer_resolution;
use super::infer::nominal::has_case_sensitive_codes;
use super::label::LabelColumn;
use super::parallel::try_map;
use super::parse::ParsedValues;
use super::{Examples, RawTable, Table};
use crate::logic::number::{self, DecimalMark};
use crate::logic::{Attribute, QuotedName, Scale, Schema, Target};
use crate::{Error, Flag, Result, message};

impl RawTable {
    /// The labelled rows, encoded with an existing `schema` and `target`.
    ///
    /// A label that a multi-class `target` lacks becomes a further class.
    pub fn examples_with_schema(mut self, schema: &Schema, target: &Target) -> Result<Examples> {
        let weight_index = target.weight.as_ref().map(|name| self.resolve_column(name)).transpose()?;
        let label_index = match target.is_formula {
            true => {
                self.append_formula_label(&target.label, &vec![Default::default(); self.names.len()])?.index
            }
            false => self.find_columns([&target.label])?[0],
        };
        // Every column of a schema has the same missing tokens, and they apply to the label too.
        if let Some(attribute) = schema.columns.first() {
            self.notation.missing_tokens.extend_from_slice(&attribute.format.blank_words);
        }
        self.exclude_non_data_rows(label_index)?;
        let known_classes = target.classes.iter().chain([&target.positive]).chain(&target.negative);
        let known_classes = Vec::from_iter(known_classes.map(String::as_str));
        let label_column = LabelColumn::new(self.view_column(label_index), &known_classes)?
            .with_weight_column(weight_index)?;
        let target = label_column.extend_target(target)?;
        let labelled_rows = label_column.classify_rows(&target)?;
        let (mut table, mut used_indices) =
            self.encode_with_schema(schema, labelled_rows.source_rows.as_deref())?;
        for (attribute, &index) in schema.columns.iter().zip(&used_indices) {
            self.check_case_sensitivity(attribute, index)?;
        }
        for (attribute, column) in table.schema.columns.iter_mut().zip(&table.columns) {
            let values = column.values().map(|value| attribute.normalize_text(&value.text()));
            attribute.format.value_digest =
                attribute.format.value_digest.as_ref().and_then(|digest| digest.with_values(values));
        }
        used_indices.extend(weight_index.into_iter().chain([label_index]));
        let mut examples = self.build_examples(table, labelled_rows, target, &used_indices)?;
        let mut unused_indices = self.find_columns(&examples.summary.ignored)?.into_iter();
        examples.row_names = unused_indices
            .find(|&index| is_identifier_column(self.view_column(index), index))
            .map(|index| Arc::new(self.columns.swap_remove(index)));
        Ok(examples)
    }

    /// Fails if the column `name`, which identified the rows of an earlier table, has a duplicate or missing value.
    pub(crate) fn check_identifier_column(&self, name: &String) -> Result<()> {
        let Ok(indices) = self.find_columns([name]) else { return Ok(()) };
        if is_unique(self.view_column(indices[0])) {
            return Ok(());
        }
        let cause =
            format!("column {} was left out as a row identifier, but is not unique here", QuotedName(name));
        let [keep, ignore] = ["use", "ignore"].map(|flag| Flag::new(flag).with_text(name));
        let hint = message!["build the space again with ", keep, ", or add ", ignore];
        Err(self.add_source_name(Error::input(cause).hint(hint)))
    }

    /// Every row of the columns of `schema`, which are matched by name and encoded with its types.
    pub fn apply_schema(&self, schema: &Schema) -> Result<Table> {
        Ok(self.encode_with_schema(schema, None)?.0)
    }

    /// Encodes `source_rows`, or all rows, and returns the index in this table of each base column of `schema`.
    fn encode_with_schema(
        &self,
        schema: &Schema,
        source_rows: Option<&[u32]>,
    ) -> Result<(Table, Vec<usize>)> {
        let base_attributes: Vec<&Attribute> =
            schema.columns.iter().take_while(|attribute| attribute.defined_as.is_none()).collect();
        let indices = self.find_columns(base_attributes.iter().map(|attribute| &attribute.name))?;
        let encoded = try_map((base_attributes, &indices), |(attribute, &index)| {
            let all_cells = &self.columns[index];
            let cells =
                source_rows.map_or(Cow::Borrowed(all_cells), |rows| Cow::Owned(all_cells.select_rows(rows)));
            let missing_tokens = &[&self.notation.missing_tokens[..], &attribute.format.blank_words].concat();
            let column = RawColumnView { missing_tokens, ..self.view_cells(index, &cells, source_rows) };
            let mut attribute = merge_column_format(column, attribute)?;
            let values = column.parse_values(&attribute.scale, &attribute.format)?;
            if let ParsedValues::Times(_, dates, _) = &values {
                attribute.resolution = attribute.resolution.map(|saved| saved.max(infer_resolution(dates)));
            }
            let encoding = ColumnEncoding::new(column, &attribute, values)?;
            Ok((attribute, encoding.into_column(cells.codes.as_ref().map(Cow::Borrowed))))
        })?;
        let (mut attributes, columns): (Vec<_>, Vec<_>) = encoded.into_iter().unzip();
        attributes.extend_from_slice(&schema.columns[columns.len()..]);
        let schema = Schema { columns: attributes, impossible: schema.impossible.clone() };
        Ok((Table::from_columns(schema, source_rows.map_or(self.row_count(), <[_]>::len), columns)?, indices))
    }

    /// Fails if the case-insensitive `attribute` would merge two one-letter codes of column `index`.
    fn check_case_sensitivity(&self, attribute: &Attribute, index: usize) -> Result<()> {
        let is_case_insensitive =
            attribute.scale == Scale::Text && !attribute.is_case_sensitive("a") && !attribute.is_closed();
        if is_case_insensitive && has_case_sensitive_codes(self.view_column(index)) {
            let name = QuotedName(&attribute.name);
            let error =
                Error::input(format!("column {name} now has one-letter codes that differ only in case"));
            return Err(self
                .add_source_name(error.hint("start again from all the tables, so that they stay distinct")));
        }
        Ok(())
    }
}

/// Fails unless the numbers of `column` are in `saved_unit`, which may be empty. Only a currency may be omitted.
fn check_unit(column: RawColumnView, saved_unit: &str) -> Result<()> {
    // Zero is the same in every unit.
    let is_nonzero = |entry: &usize| {
        let text = column.get_ordered_text(*entry).unwrap_or_default();
        let [with_point, with_comma] =
            [DecimalMark::Point, DecimalMark::Comma].map(|mark| number::parse(&text, mark));
        with_point.or(with_comma).is_some_and(|(number, _)| number != 0.0)
    };
    let find_plain_number = || Some((String::new(), (0..column.entry_count()).find(is_nonzero)?));
    let Some((unit, entry)) = column.find_unit().or_else(find_plain_number) else { return Ok(()) };
    if number::unify_units(&mut Some(saved_unit), &unit) {
        return Ok(());
    }
    let describe =
        |unit: &str| if unit.is_empty() { "no unit".to_owned() } else { format!("the unit {unit:?}") };
    let (name, new, saved) = (QuotedName(column.name), describe(&unit), describe(saved_unit));
    Err(Error::input(format!("column {name} has {new} here, but had {saved} before"))
        .at(column.locate_entry(entry))
        .hint(format!("convert the values, and write them with {saved}")))
}

/// `attribute` with the version evidence of `column` added. Fails on another unit, or on versions among numbers.
fn merge_column_format(column: RawColumnView, attribute: &Attribute) -> Result<Attribute> {
    let mut attribute = attribute.clone();
    if attribute.scale != Scale::Number {
        return Ok(attribute);
    }
    if !attribute.is_closed() && column.convert_to_numbers(&attribute.format).is_none() {
        check_unit(column, attribute.format.unit.as_deref().unwrap_or_default())?;
    }
    let (name, format) = (QuotedName(column.name), &mut attribute.format);
    let evidence = column.collect_version_evidence();
    let merged = format
        .fractions
        .merge(&evidence)
        .filter(|merged| !(evidence.indicates_versions() && merged.indicates_versions()));
    format.fractions = merged.ok_or_else(|| {
        let [versions, numeric] = ["versions", "numeric"].map(|flag| Flag::new(flag).with_text(column.name));
        Error::input(format!(
            "column {name} was read as numbers, but now has versions such as 3.10 beside 3.9"
        ))
        .hint(message!["start again with ", versions, ", or with ", numeric, " if 3.10 is 3.1"])
    })?;
    Ok(attribute)
}
