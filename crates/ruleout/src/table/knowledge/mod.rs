//! The knowledge file: background knowledge about the columns, independent of any row.

mod columns;
mod file;

use std::path::Path;

use crate::logic::formula::find_referenced_names;
use crate::logic::{Attribute, Definition, Expression, Schema, find_by_name};
use crate::{Error, Flag, Result, message};
use columns::ColumnDeclaration;

/// The maximum nesting depth of kinds (value groups) and of defined terms.
const MAX_NESTING_DEPTH: usize = 32;

/// Closed domains, orders, kinds, ranges, defined terms and impossible combinations.
///
/// ```
/// use ruleout::table::Knowledge;
///
/// let knowledge = Knowledge::parse(
///     r#"
///     columns.age.range = [0, 120]
///     define.Senior = "age >= 65"
///     "#,
/// )?;
/// let schema = knowledge.schema()?;
/// assert_eq!(schema.attribute("age")?.range, Some((0, 120)));
/// assert!(schema.attribute("Senior")?.defined_as.is_some());
/// # Ok::<(), ruleout::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Knowledge {
    /// The column declarations, in file order.
    columns: Vec<ColumnDeclaration>,
    /// Each term's name and formula, in file order.
    terms: Vec<(String, String)>,
    /// Formulas that no row may satisfy.
    impossible: Vec<String>,
}

impl Knowledge {
    /// Reads a TOML file.
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).map_err(|cause| Error::io("read", path, &cause))?;
        Self::parse(&text).map_err(|error| error.at(path.display()))
    }

    /// Reads TOML text.
    pub fn parse(text: &str) -> Result<Self> {
        file::parse(text)
    }

    pub(crate) fn has_formulas(&self) -> bool {
        !self.terms.is_empty() || !self.impossible.is_empty()
    }

    /// Applies the declaration of the same name, if there is one, to the `inferred` attribute.
    pub(crate) fn apply_declaration(&self, inferred: Attribute) -> Result<Attribute> {
        if self.columns.is_empty() {
            return Ok(inferred);
        }
        let lowercase_name = inferred.name.to_lowercase();
        let exact_match = self.columns.iter().find(|column| column.name == inferred.name);
        match exact_match.or_else(|| {
            self.columns.iter().find(|column| column.name.trim().to_lowercase() == lowercase_name)
        }) {
            Some(declaration) => declaration.build_attribute(Some(inferred)),
            None => Ok(inferred),
        }
    }

    /// Adds the defined terms and impossible combinations to `columns`, whose declarations are already applied.
    /// `unused_names` names the table's other columns; knowledge of a column in neither list is an error.
    pub(crate) fn build_schema(&self, columns: Vec<Attribute>, unused_names: &[String]) -> Result<Schema> {
        let mut names: Vec<&String> = columns.iter().map(|column| &column.name).chain(unused_names).collect();
        for declaration in &self.columns {
            find_by_name(&names, &declaration.name, |name| name, "column")
                .map_err(|error| error.at("knowledge"))?;
        }
        for (name, _) in &self.terms {
            if names.iter().any(|existing| existing.to_lowercase() == name.to_lowercase()) {
                let error = Error::input(format!("knowledge: the name {name:?} is already taken"));
                return Err(error.hint("give the defined term a name that no column or other term has"));
            }
            names.push(name);
        }
        let mut schema = Schema { columns, ..Schema::default() };
        self.add_terms(&mut schema, unused_names)?;
        for text in &self.impossible {
            match Definition::parse(text, &schema) {
                Ok(combination) => schema.impossible.rules.extend(combination.rules),
                // Without all of its columns, a combination excludes no row.
                Err(_) if !find_referenced_names(text, unused_names).is_empty() => {}
                Err(error) => return Err(error.at("knowledge: impossible")),
            }
        }
        Ok(schema)
    }

    /// Appends the defined terms, in topological order of their dependencies.
    fn add_terms(&self, schema: &mut Schema, unused_names: &[String]) -> Result<()> {
        let build_term =
            |name: &str, definition| Attribute::from_expression(name, Expression::Formula(definition));
        let base_count = schema.columns.len();
        schema.columns.extend(self.terms.iter().map(|(name, _)| build_term(name, Definition::default())));
        let parse_term = |(name, text): &(String, String)| {
            let definition = Definition::parse(text, schema).map_err(|error| {
                match find_referenced_names(text, unused_names)[..] {
                    [column, ..] => Error::input(format!(
                        "it needs {column:?}, which is the label or is left out"
                    ))
                    .hint(message![
                        "keep the column (",
                        Flag::new("use"),
                        ", or no ",
                        Flag::new("ignore"),
                        "), or remove the term"
                    ]),
                    [] => error,
                }
            });
            definition
                .map(|definition| build_term(name, definition))
                .map_err(|error| error.at(format!("knowledge: {name}")))
        };
        let mut pending = self.terms.iter().map(parse_term).collect::<Result<Vec<_>>>()?;
        schema.columns.truncate(base_count);
        for _ in 0..MAX_NESTING_DEPTH {
            let pending_names: foldhash::HashSet<String> =
                pending.iter().map(|term| term.name.clone()).collect();
            let is_ready = |term: &mut Attribute| {
                term.defined_as
                    .iter()
                    .flat_map(Expression::list_inputs)
                    .all(|input| !pending_names.contains(input))
            };
            schema.columns.extend(pending.extract_if(.., is_ready));
            match pending.first() {
                None => return Ok(()),
                Some(first_pending) if pending.len() == pending_names.len() => {
                    return Err(Error::input(format!(
                        "knowledge: {:?} depends on a circular definition",
                        first_pending.name
                    )));
                }
                Some(_) => {}
            }
        }
        Err(Error::limit(format!(
            "knowledge: defined terms nest past the limit of {MAX_NESTING_DEPTH} levels"
        )))
    }

    /// The schema of the declared columns, in file order, without a table.
    pub fn schema(&self) -> Result<Schema> {
        self.build_schema(
            self.columns.iter().map(|column| column.build_attribute(None)).collect::<Result<_>>()?,
            &[],
        )
    }
}
