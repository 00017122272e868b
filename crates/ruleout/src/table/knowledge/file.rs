//! Parses a knowledge file. It walks the TOML syntax tree, which keeps the order of keys and `3.10` as written.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Knowledge;
use super::columns::{ColumnDeclaration, TomlScalar};
use crate::{Error, Result};

type TomlItem<'a> = Spanned<DeValue<'a>>;

/// Above this, an `f64` cannot represent every integer.
const MAX_EXACT_INTEGER: u64 = 1 << 53;

pub(super) fn parse(text: &str) -> Result<Knowledge> {
    let root = DeTable::parse(text).map_err(|cause| {
        let error = Error::input(format!("this is not valid TOML: {}", cause.message()));
        cause.span().iter().fold(error, |error, span| KnowledgeParser(text).locate_error(error, span))
    })?;
    let (parser, root) = (KnowledgeParser(text), Spanned::new(0..0, DeValue::Table(root.into_inner())));
    let mut knowledge = Knowledge::default();
    for (key, item) in parser.list_entries(&root, "a table")? {
        match key {
            "columns" => {
                for (name, column) in parser.list_entries(item, "tables such as [columns.os]")? {
                    knowledge.columns.push(parser.parse_column(name, column)?);
                }
            }
            "define" => {
                for (name, formula) in parser.list_entries(item, "a [define] table")? {
                    knowledge.terms.push((name.to_owned(), parser.parse_formula(formula)?));
                }
            }
            "impossible" => {
                let formulas = item.get_ref().as_array().map_or(std::slice::from_ref(item), |list| list);
                knowledge.impossible =
                    formulas.iter().map(|item| parser.parse_formula(item)).collect::<Result<_>>()?;
            }
            _ => {
                return Err(parser.locate_error(
                    Error::unknown("key", key, ["columns", "define", "impossible"]),
                    &item.span(),
                ));
            }
        }
    }
    Ok(knowledge)
}

/// Holds the source text, to turn spans into line numbers.
struct KnowledgeParser<'a>(&'a str);

impl KnowledgeParser<'_> {
    fn locate_error(&self, error: Error, span: &Range<usize>) -> Error {
        let line = 1 + self.0.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
        error.at(format!("line {line}"))
    }

    fn build_type_error(&self, expectation: &str, item: &TomlItem) -> Error {
        self.locate_error(Error::input(format!("expected {expectation}")), &item.span())
    }

    /// The keys and items of a table, in file order.
    fn list_entries<'t, 'i>(
        &self,
        item: &'t TomlItem<'i>,
        expectation: &str,
    ) -> Result<Vec<(&'t str, &'t TomlItem<'i>)>> {
        let mut entries: Vec<_> = item
            .get_ref()
            .as_table()
            .ok_or_else(|| self.build_type_error(expectation, item))?
            .iter()
            .collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        let is_misplaced = |(key, item): &&(&Spanned<_>, &TomlItem)| {
            key.get_ref() == "impossible" && item.get_ref().is_array()
        };
        if let Some((key, _)) = entries.iter().find(is_misplaced).filter(|_| !item.span().is_empty()) {
            let error =
                Error::input("`impossible` is inside a TOML table").hint("move it to the top of the file");
            return Err(self.locate_error(error, &key.span()));
        }
        Ok(entries.into_iter().map(|(key, item)| (&**key.get_ref(), item)).collect())
    }

    fn parse_formula(&self, item: &TomlItem) -> Result<String> {
        item.get_ref()
            .as_str()
            .map(str::to_owned)
            .ok_or_else(|| self.build_type_error("a formula in quotes", item))
    }

    fn parse_column(&self, name: &str, table: &TomlItem) -> Result<ColumnDeclaration> {
        let mut column = ColumnDeclaration { name: name.to_owned(), ..ColumnDeclaration::default() };
        for (key, item) in self.list_entries(table, "a table of values, order, kinds or range")? {
            match key {
                "values" => column.values = Some(self.parse_scalar_list(item)?),
                "order" => column.order = Some(self.parse_scalar_list(item)?),
                "range" => column.range = Some(self.parse_range(item)?),
                "kinds" => drop(self.parse_kinds(item, &mut column.kinds)?),
                _ => {
                    let error = Error::unknown("key", key, ["values", "order", "kinds", "range"]);
                    return Err(self.locate_error(error, &item.span()));
                }
            }
        }
        // Validate the declaration now, while its line number is known.
        column.build_attribute(None).map_err(|error| self.locate_error(error, &table.span()))?;
        Ok(column)
    }

    fn parse_scalar_list(&self, item: &TomlItem) -> Result<Vec<TomlScalar>> {
        let list = item.get_ref().as_array().filter(|list| !list.is_empty());
        list.ok_or_else(|| self.build_type_error("a list of one value or more", item))?
            .iter()
            .map(|item| self.parse_scalar(item))
            .collect()
    }

    fn parse_scalar(&self, item: &TomlItem) -> Result<TomlScalar> {
        match item.get_ref() {
            DeValue::String(text) if matches!(text.trim(), "" | "?") => Err(self
                .build_type_error("a value, not a blank", item)
                .hint("give this setting a name, such as \"none\"")),
            DeValue::String(text) => Ok(TomlScalar::Text(text.trim().to_owned())),
            DeValue::Datetime(date) => Ok(TomlScalar::Text(date.to_string())),
            DeValue::Boolean(is_true) => Ok(TomlScalar::Boolean(*is_true)),
            DeValue::Integer(_) => Ok(TomlScalar::Number(self.parse_integer(item)?.to_string())),
            DeValue::Float(number) => Ok(TomlScalar::Number(number.as_str().to_owned())),
            _ => Err(self.build_type_error("text, a number or a boolean", item)),
        }
    }

    fn parse_integer(&self, item: &TomlItem) -> Result<i64> {
        let number = item
            .get_ref()
            .as_integer()
            .and_then(|integer| i64::from_str_radix(integer.as_str(), integer.radix()).ok());
        let number = number.filter(|number| number.unsigned_abs() <= MAX_EXACT_INTEGER);
        number.ok_or_else(|| self.build_type_error("an integer no larger than 2^53", item))
    }

    fn parse_range(&self, item: &TomlItem) -> Result<(i64, i64)> {
        match item.get_ref().as_array().map(|list| &list[..]) {
            Some([min, max]) if self.parse_integer(min)? <= self.parse_integer(max)? => {
                Ok((self.parse_integer(min)?, self.parse_integer(max)?))
            }
            _ => Err(self.build_type_error("a range as [least, greatest]", item)),
        }
    }

    /// Appends the kinds of `table` and their nested kinds to `kinds`, and returns the top-level names.
    fn parse_kinds(
        &self,
        table: &TomlItem,
        kinds: &mut Vec<(String, Vec<TomlScalar>)>,
    ) -> Result<Vec<TomlScalar>> {
        let mut names = Vec::new();
        for (name, item) in
            self.list_entries(table, "kinds such as { Polygon = [\"Triangle\", \"Square\"] }")?
        {
            let mut members = Vec::new();
            for member in item.get_ref().as_array().map_or(std::slice::from_ref(item), |list| list) {
                match member.get_ref() {
                    DeValue::Table(_) => members.extend(self.parse_kinds(member, kinds)?),
                    _ => members.push(self.parse_scalar(member)?),
                }
            }
            if members.is_empty() {
                return Err(self.build_type_error("a kind with one member or more", item));
            }
            kinds.push((name.to_owned(), members));
            names.push(TomlScalar::Text(name.to_owned()));
        }
        Ok(names)
    }
}
