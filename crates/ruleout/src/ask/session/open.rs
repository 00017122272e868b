//! Builds a session from a table of runs, a knowledge file and a pool, each of which is optional.

use foldhash::HashSet;

use super::Session;
use crate::ask::domain::{Domain, Factor};
use crate::ask::runs::{LabelColumn, eq_ignore_case, find_label_column};
use crate::ask::selection::Pool;
use crate::logic::{Row, Scale, Schema, Value, find_by_name};
use crate::table::{IgnoredColumn, InferredSchema, RawTable, Table, TableOptions};
use crate::{Error, Flag, Result, message};

/// The maximum number of rows in the table of runs.
const MAX_RUN_COUNT: usize = 10_000;
/// The maximum number of cells in the table of runs, and in the pool.
const MAX_CELL_COUNT: usize = 5_000_000;

impl Session {
    /// Resumes from the runs in `table`, if given. A row with a missing label is a skipped run.
    ///
    /// The options are the columns that `options.knowledge` declares. With a `pool`, they are its columns, and
    /// only its rows are proposed. With neither, they are the columns of `table`, with the values that occur in it.
    pub fn open(table: Option<&RawTable>, pool: Option<&RawTable>, options: &TableOptions) -> Result<Self> {
        check_size(table, "table of runs", MAX_RUN_COUNT)?;
        check_size(pool, "pool", usize::MAX)?;
        let declared_schema = match options.knowledge.schema() {
            Err(error) if table.or(pool).is_none() => return Err(error),
            schema => schema.ok().filter(|schema| pool.is_none() && !schema.columns.is_empty()),
        };
        let (label_column, outcomes) = match table {
            Some(table) => {
                let column = find_label_column(table, declared_schema.as_ref(), pool, options)?;
                LabelColumn::from_table(table, column, options)?
            }
            None => (LabelColumn::new(options, pool)?, Vec::new()),
        };
        let label = &label_column.target.label;
        let InferredSchema { schema, identifier_columns, warnings, .. } = match declared_schema {
            Some(schema) => InferredSchema {
                schema: apply_column_options(schema, label, table, options)?,
                ..Default::default()
            },
            None => infer_shared_schema(table, pool, label, options)?,
        };

        let typed_runs = table.map(|table| table.apply_schema(&schema)).transpose()?;
        let typed_pool =
            pool.map(|pool| pool.apply_schema(&schema).map_err(|error| error.at("the pool"))).transpose()?;
        let domain =
            Domain::new(schema.clone(), build_factors(&schema, typed_runs.as_ref(), typed_pool.as_ref())?)?;
        let pool = pool
            .zip(typed_pool)
            .map(|(raw, typed)| build_pool(&domain, raw, &typed, &identifier_columns))
            .transpose()?;

        let used_columns = HashSet::from_iter(schema.columns.iter().map(|column| column.name.to_lowercase()));
        let names = table.into_iter().flat_map(RawTable::names);
        let unused_columns = Vec::from_iter(
            names.filter(|&name| name != label && !used_columns.contains(&name.to_lowercase())).cloned(),
        );
        let dropped_columns = Vec::from_iter(
            unused_columns.iter().filter(|name| !contains_name(&options.ignore, name)).map(|name| {
                let identifier =
                    identifier_columns.iter().find(|identifier| identifier.column == *name).cloned();
                let reason = if pool.is_some() { "the pool lacks it" } else { "it is not a declared option" };
                identifier.unwrap_or_else(|| IgnoredColumn { column: name.clone(), reason: reason.into() })
            }),
        );

        let (steps, configurations) = (Vec::new(), Vec::new());
        let mut session = Self {
            domain,
            label_column,
            pool,
            steps,
            configurations,
            unused_columns,
            dropped_columns,
            warnings,
            inference: Default::default(),
        };
        if let Some(runs) = typed_runs {
            for (row, configuration) in session.domain.encode_table(&runs)?.into_iter().enumerate() {
                (session.push_run(configuration, || runs.row(row), outcomes[row]))
                    .map_err(|error| error.at(format!("row {}", row + 1)))?;
            }
        }
        Ok(session)
    }
}

fn check_size(table: Option<&RawTable>, description: &str, max_row_count: usize) -> Result<()> {
    let Some(table) = table else { return Ok(()) };
    let (row_count, limit) =
        (table.row_count(), max_row_count.min(MAX_CELL_COUNT / table.names().len().max(1)));
    if row_count > limit {
        return Err(Error::limit(format!(
            "the {description} has {row_count} rows, over the limit of {limit}"
        ))
        .hint(
            "use a subset of it; with this many labelled rows, `ruleout learn` may already have the answer",
        ));
    }
    Ok(())
}

fn find_column(table: &RawTable, name: &str) -> Option<usize> {
    find_by_name(table.names(), name, |name| name, "column").ok()
}

fn contains_name(names: &[String], name: &str) -> bool {
    names.iter().any(|other| eq_ignore_case(other, name))
}

/// Removes `label` and `options.ignore` from `declared_schema`, and converts `options.nominal` to text.
fn apply_column_options(
    declared_schema: Schema,
    label: &str,
    table: Option<&RawTable>,
    options: &TableOptions,
) -> Result<Schema> {
    let mut columns = declared_schema.columns;
    columns.retain(|column| column.defined_as.is_none());
    let mut names = Vec::from_iter(columns.iter().map(|column| &column.name));
    names.extend(table.into_iter().flat_map(RawTable::names));
    for name in options.ignore.iter().chain(&options.nominal) {
        find_by_name(&names, name, |name| name, "column")?;
    }
    let removed = columns.extract_if(.., |column| {
        eq_ignore_case(&column.name, label) || contains_name(&options.ignore, &column.name)
    });
    let removed_names = Vec::from_iter(removed.map(|column| column.name));
    for column in columns.iter_mut().filter(|column| contains_name(&options.nominal, &column.name)) {
        if let Some(values) = &mut column.declared {
            values.iter_mut().for_each(|value| *value = Value::from(&*value.text()));
            column.scale = Scale::Text;
        }
    }
    options.knowledge.build_schema(columns, &removed_names)
}

/// Infers the schema of the columns that `table` and `pool` share from the values in both.
fn infer_shared_schema(
    table: Option<&RawTable>,
    pool: Option<&RawTable>,
    label: &str,
    options: &TableOptions,
) -> Result<InferredSchema> {
    let Some(primary) = pool.or(table) else {
        return Err(Error::input("there are no options to vary").hint(message![
            "list each option's values in a ",
            Flag::new("knowledge"),
            " file, or give a ",
            Flag::new("pool"),
            " of rows"
        ]));
    };
    let is_shared = |name: &&String| {
        !eq_ignore_case(name, label) && table.is_none_or(|table| find_column(table, name).is_some())
    };
    let names = Vec::from_iter(primary.names().iter().filter(is_shared).cloned());
    let concatenate_tables = |sources: &[&RawTable]| {
        let records = sources.iter().flat_map(|source| {
            let columns = Vec::from_iter(names.iter().filter_map(|name| find_column(source, name)));
            (0..source.row_count())
                .map(move |row| columns.iter().map(|&column| source.cell(row, column).into_owned()).collect())
        });
        RawTable::from_records(names.clone(), records.collect())
    };
    // The label is not among `names`, but the user may still list it in a column option.
    let mut options = TableOptions { label: Some(label.to_owned()), ..options.clone() };
    for list in [
        &mut options.ignore,
        &mut options.keep,
        &mut options.nominal,
        &mut options.numeric,
        &mut options.versions,
    ] {
        list.retain(|name| !eq_ignore_case(name, label));
    }
    // A labelled row occurs in both tables, so identifier columns are detected from one table only.
    let inferred = concatenate_tables(&[primary]).infer_schema(&options)?;
    let Some((table, pool)) = table.zip(pool) else { return Ok(inferred) };
    let option_columns = inferred.schema.columns.into_iter().filter(|column| column.defined_as.is_none());
    let options = TableOptions {
        ignore: inferred.ignored,
        keep: option_columns.map(|column| column.name).collect(),
        ..options
    };
    Ok(InferredSchema {
        identifier_columns: inferred.identifier_columns,
        ..concatenate_tables(&[pool, table]).infer_schema(&options)?
    })
}

fn build_factors(schema: &Schema, runs: Option<&Table>, pool: Option<&Table>) -> Result<Vec<Factor>> {
    let attributes = schema.columns.iter().take_while(|attribute| attribute.defined_as.is_none());
    let factors = attributes.enumerate().map(|(index, attribute)| {
        let tables = runs.into_iter().chain(pool).filter(|_| pool.is_some() || !attribute.is_closed());
        let has_missing_level =
            pool.is_some() && tables.clone().any(|table| table.schema().columns[index].has_blanks);
        let observed = tables.flat_map(|table| table.columns()[index].values().map(Some));
        Factor::new(attribute, observed.chain(has_missing_level.then_some(None)))
    });
    let factors = factors.collect::<Result<Vec<_>>>()?;
    if factors.is_empty() {
        return Err(Error::input("no column is left to vary").hint(message![
            "check ",
            Flag::new("ignore"),
            " and the knowledge file"
        ]));
    }
    Ok(factors)
}

fn build_pool(
    domain: &Domain,
    raw: &RawTable,
    typed: &Table,
    identifier_columns: &[IgnoredColumn],
) -> Result<Pool> {
    let columns = Vec::from_iter(
        identifier_columns.iter().filter_map(|identifier| find_column(raw, &identifier.column)),
    );
    let identifiers = (0..raw.row_count()).map(|row| {
        Row::from_iter(
            columns
                .iter()
                .map(|&column| (raw.names()[column].clone(), Some(raw.cell(row, column).trim().into()))),
        )
    });
    let configurations = (domain.encode_table(typed)?.into_iter())
        .map(|configuration| configuration.expect("with a pool, the missing value is a level"));
    Ok(Pool::new(domain, configurations.collect(), identifiers.collect()))
}
