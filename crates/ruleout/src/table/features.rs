//! Decides each column's role (feature, identifier or ignored), and types and encodes the features in parallel.

use std::borrow::Cow;

use super::column_view::RawColumnView;
use super::derived::record_column_name_values;
use super::encode::ColumnEncoding;
use super::identifiers::is_identifier_column;
use super::infer::{InferredType, apply_stated_type, build_attribute, infer_type};
use super::parallel::try_map;
use super::parse::ParsedValues;
use super::raw_column::RawColumn;
use super::{Column, IgnoredColumn, Knowledge, RawTable, Table, TableOptions};
use crate::Result;
use crate::logic::{Attribute, Scale, VersionEvidence};

/// The most comma-separated fragments of an option that are rejoined into one column name.
const MAX_NAME_FRAGMENTS: usize = 8;

/// The settings of one column.
#[derive(Clone, Default)]
pub(super) struct ColumnSettings {
    /// It is the label, or the user excluded it.
    pub is_ignored: bool,
    /// The caller will not read it, so it is typed only to check a declaration.
    pub is_skippable: bool,
    /// It is a feature even if it looks like an identifier.
    pub is_kept: bool,
    stated_scale: Option<Scale>,
}

impl ColumnSettings {
    /// Makes the column a feature, whatever it looks like, or else ignores it.
    pub fn force_role(&mut self, is_feature: bool) {
        (self.is_ignored, self.is_kept, self.is_skippable) = (!is_feature, is_feature, false);
    }
}

enum ColumnRole {
    Feature(Box<Attribute>, Column),
    /// With its cells in all rows of the table, labelled or not.
    Identifier(RawColumn),
    /// A feature that was not encoded.
    Skipped,
    Ignored,
}

/// The encoded features, and the roles of the other columns.
pub(super) struct EncodedFeatures {
    pub table: Table,
    /// The index in the raw table of each encoded column.
    pub used_indices: Vec<usize>,
    /// The indices of the features that were not encoded.
    pub skipped_indices: Vec<usize>,
    pub identifier_columns: Vec<IgnoredColumn>,
    /// The cells of each identifier column.
    pub identifier_cells: Vec<RawColumn>,
}

impl RawTable {
    /// The settings that `options` gives each column.
    pub(super) fn resolve_column_settings(&self, options: &TableOptions) -> Result<Vec<ColumnSettings>> {
        let mut settings = vec![ColumnSettings::default(); self.names.len()];
        for index in self.resolve_column_list(&options.ignore)? {
            settings[index].is_ignored = true;
        }
        for index in self.resolve_column_list(&options.keep)? {
            settings[index].is_kept = true;
        }
        for (names, scale) in [
            (&options.nominal, Scale::Text),
            (&options.numeric, Scale::Number),
            (&options.versions, Scale::Version),
        ] {
            for index in self.resolve_column_list(names)? {
                settings[index].stated_scale = Some(scale.clone());
            }
        }
        Ok(settings)
    }

    /// The index of each column in `names`, a list that may have been split at a comma inside a name.
    fn resolve_column_list(&self, mut names: &[String]) -> Result<Vec<usize>> {
        let mut indices = Vec::new();
        while let [first, ..] = names {
            let find_joined = |fragment_count: usize| {
                let joined_name = names[..fragment_count].join(",");
                Some((self.names.iter().position(|name| *name == joined_name)?, fragment_count))
            };
            let (index, fragment_count) = match self.resolve_column(first) {
                Ok(index) => (index, 1),
                Err(error) => (2..=names.len().min(MAX_NAME_FRAGMENTS)).find_map(find_joined).ok_or(error)?,
            };
            indices.push(index);
            names = &names[fragment_count..];
        }
        Ok(indices)
    }

    /// Moves the columns out of the table, and encodes `source_rows`, or all rows, of the features.
    ///
    /// `absent_label` is a name that `knowledge` may refer to although no column has it.
    pub(super) fn encode_features(
        &mut self,
        settings: Vec<ColumnSettings>,
        source_rows: Option<&[u32]>,
        knowledge: &Knowledge,
        absent_label: Option<&String>,
    ) -> Result<EncodedFeatures> {
        let tasks: Vec<_> = std::mem::take(&mut self.columns).into_iter().zip(settings).enumerate().collect();
        let roles = try_map(tasks, |(index, (cells, settings))| {
            self.infer_and_encode_column(index, cells, source_rows, &settings, knowledge)
        })?;
        let (mut attributes, mut columns, mut used_indices) = (Vec::new(), Vec::new(), Vec::new());
        let (mut identifier_cells, mut identifier_columns, mut skipped_indices) =
            (Vec::new(), Vec::new(), Vec::new());
        for (index, role) in roles.into_iter().enumerate() {
            match role {
                ColumnRole::Feature(attribute, column) => {
                    attributes.push(*attribute);
                    columns.push(column);
                    used_indices.push(index);
                }
                ColumnRole::Identifier(cells) => {
                    identifier_columns.push(IgnoredColumn {
                        column: self.names[index].clone(),
                        reason: crate::message![
                            "a different value in every row (",
                            crate::Flag::new("use"),
                            " keeps it)"
                        ],
                    });
                    identifier_cells.push(cells);
                }
                ColumnRole::Skipped => skipped_indices.push(index),
                ColumnRole::Ignored => {}
            }
        }
        record_column_name_values(&mut attributes, &columns);
        let mut unused_names = self.list_other_columns(&used_indices);
        unused_names.extend(absent_label.cloned());
        let schema = knowledge.build_schema(attributes, &unused_names)?;
        let table = Table::from_columns(schema, source_rows.map_or(self.row_count(), <[_]>::len), columns)?;
        Ok(EncodedFeatures { table, used_indices, skipped_indices, identifier_columns, identifier_cells })
    }

    fn infer_and_encode_column(
        &self,
        index: usize,
        all_cells: RawColumn,
        source_rows: Option<&[u32]>,
        settings: &ColumnSettings,
        knowledge: &Knowledge,
    ) -> Result<ColumnRole> {
        if settings.is_ignored {
            return Ok(ColumnRole::Ignored);
        }
        let selected_cells = source_rows.map(|rows| all_cells.select_rows(rows));
        let column = self.view_cells(index, selected_cells.as_ref().unwrap_or(&all_cells), source_rows);
        let default_attribute = Attribute::new(column.name, Scale::Text);
        let declared_attribute = knowledge.apply_declaration(default_attribute.clone()).ok();
        let is_in_knowledge = declared_attribute.as_ref() != Some(&default_attribute);
        let source_attribute = self.declared_attributes[index].as_ref();

        let is_forced_feature =
            settings.is_kept || is_in_knowledge || source_attribute.is_some_and(Attribute::is_closed);
        if !is_forced_feature && is_identifier_column(column, index) {
            return Ok(ColumnRole::Identifier(all_cells));
        }
        // A declaration is checked even if the caller will not read the column.
        if settings.is_skippable && !is_in_knowledge && source_attribute.is_none() {
            return Ok(ColumnRole::Skipped);
        }
        let is_closed_by_knowledge = declared_attribute.is_some_and(|attribute| attribute.is_closed());
        let (attribute, values) =
            choose_attribute(column, settings, source_attribute, is_closed_by_knowledge)?;
        let attribute = knowledge.apply_declaration(attribute)?;
        let encoding = ColumnEncoding::new(column, &attribute, values)?;
        let row_entries = selected_cells.unwrap_or(all_cells).codes.map(Cow::Owned);
        Ok(ColumnRole::Feature(Box::new(attribute), encoding.into_column(row_entries)))
    }
}

/// The attribute before knowledge is applied. The user's type overrides the source's, which overrides inference.
fn choose_attribute(
    column: RawColumnView,
    settings: &ColumnSettings,
    source_attribute: Option<&Attribute>,
    is_closed_by_knowledge: bool,
) -> Result<(Attribute, ParsedValues)> {
    let stated_scale = settings.stated_scale.as_ref().or(source_attribute.map(|source| &source.scale));
    let InferredType { scale, values } =
        match stated_scale.map_or_else(|| infer_type(column), |scale| apply_stated_type(column, scale)) {
            // The declared domain will determine the type of an ambiguous column.
            Err(_) if is_closed_by_knowledge => Scale::Text.into(),
            inferred => inferred?,
        };
    let is_nominal = matches!(scale, Scale::Text | Scale::YesNo { .. });
    let mut attribute = match source_attribute.filter(|source| source.is_closed() && !is_closed_by_knowledge)
    {
        Some(source) if scale == source.scale || is_nominal && !source.is_ordered() => {
            Attribute { name: column.name.to_owned(), ..source.clone() }
        }
        _ => build_attribute(column, scale, &values),
    };
    if settings.stated_scale == Some(Scale::Number) {
        attribute.format.fractions = VersionEvidence::Decimal;
    }
    Ok((attribute, values))
}
