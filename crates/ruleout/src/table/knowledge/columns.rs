//! Applies a column's declaration (domain, order, range and kinds) to its attribute.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::MAX_NESTING_DEPTH;
use crate::logic::{Attribute, Kind, Scale, Value, ValueKey, parse_boolean};
use crate::{Error, Result};

/// A TOML string, number or Boolean. A number keeps its source text, so that 3.10 is not 3.1.
#[derive(Debug, Clone)]
pub(super) enum TomlScalar {
    Text(String),
    Number(String),
    Boolean(bool),
}

impl TomlScalar {
    fn text(&self) -> &str {
        match self {
            Self::Text(text) | Self::Number(text) => text,
            Self::Boolean(true) => "true",
            Self::Boolean(false) => "false",
        }
    }

    /// The value with the type of `attribute`. `None` if it does not parse, or would lose information as 007 does.
    fn to_value(&self, attribute: &Attribute) -> Option<Value> {
        let text = self.text();
        match (&attribute.scale, self) {
            (Scale::Number, Self::Boolean(is_true)) => Some(f64::from(*is_true).into()),
            (Scale::Number, _) => {
                let number = Value::Number(text.parse().ok().filter(|number: &f64| number.is_finite())?);
                (matches!(self, Self::Number(_)) || number.text() == text || text.contains('.'))
                    .then_some(number)
            }
            (Scale::YesNo { yes, no }, _) => {
                let matching_text = [yes, no].into_iter().find(|truth_text| {
                    attribute.normalize_text(truth_text) == attribute.normalize_text(text)
                });
                match (matching_text, self) {
                    (Some(truth_text), _) => Some(truth_text.as_str().into()),
                    (None, Self::Boolean(is_true)) => Some(if *is_true { yes } else { no }.as_str().into()),
                    (None, _) => None,
                }
            }
            (Scale::Ranked, _) => Some(text.into()),
            _ => attribute.parse_key(text).ok().map(|_| text.into()),
        }
    }
}

/// One `[columns.NAME]` table.
#[derive(Debug, Clone, Default)]
pub(super) struct ColumnDeclaration {
    pub name: String,
    pub values: Option<Vec<TomlScalar>>,
    pub order: Option<Vec<TomlScalar>>,
    pub range: Option<(i64, i64)>,
    /// The name and members of each kind (value group). A member is a value or another kind.
    pub kinds: Vec<(String, Vec<TomlScalar>)>,
}

impl ColumnDeclaration {
    /// The declared attribute. `inferred` is the result of type inference, if there is a table.
    pub fn build_attribute(&self, inferred: Option<Attribute>) -> Result<Attribute> {
        self.apply_to(inferred).map_err(|error| error.at(format!("knowledge of {:?}", self.name)))
    }

    fn apply_to(&self, inferred: Option<Attribute>) -> Result<Attribute> {
        let domain = self.order.as_ref().or(self.values.as_ref());
        let mut attribute = inferred.unwrap_or_else(|| {
            let is_number = |scalar: &TomlScalar| matches!(scalar, TomlScalar::Number(_));
            let is_numeric = domain.is_some_and(|domain| domain.iter().all(is_number));
            Attribute::new(&self.name, if is_numeric { Scale::Number } else { Scale::Text })
        });
        let iter_members = || self.kinds.iter().flat_map(|(_, members)| members);
        attribute.keep_distinct(domain.into_iter().flatten().map(TomlScalar::text));
        let is_letter = |text: &&str| text.chars().count() == 1;
        let all_texts = domain.into_iter().flatten().chain(iter_members()).map(TomlScalar::text);
        attribute.keep_distinct(all_texts.filter(is_letter));
        match (self.range, domain) {
            (Some(_), Some(_)) => return Err(Error::input("it has both a range and a list of values")),
            (Some(_), None) => {
                (attribute.scale, attribute.range, attribute.declared) = (Scale::Number, self.range, None)
            }
            (None, Some(domain)) => self.apply_domain(&mut attribute, domain)?,
            (None, None) => {
                let is_kind = |member: &TomlScalar| self.kinds.iter().any(|(name, _)| name == member.text());
                if !iter_members().all(|member| member.to_value(&attribute).is_some() || is_kind(member)) {
                    attribute.scale = Scale::Text;
                }
            }
        }
        attribute.kinds = KindResolver::resolve(&self.kinds, &attribute)?;
        Ok(attribute)
    }

    /// Closes `attribute` to `domain`. It keeps its inferred type if the values are distinct and ordered in that type.
    fn apply_domain(&self, attribute: &mut Attribute, domain: &[TomlScalar]) -> Result<()> {
        let is_compatible = |values: &Vec<Value>| {
            let keys: Vec<ValueKey> =
                values.iter().filter_map(|value| attribute.compute_key(value).ok()).collect();
            let is_in_order = self.order.is_none() || attribute.is_ordered() && keys.is_sorted();
            is_in_order && BTreeSet::from_iter(keys).len() == values.len()
        };
        let typed_values = domain
            .iter()
            .map(|scalar| scalar.to_value(attribute))
            .collect::<Option<_>>()
            .filter(is_compatible);
        let keeps_scale = match attribute.scale {
            Scale::Text | Scale::Ranked => false,
            Scale::Number => !are_versions(domain),
            _ => true,
        };
        if let Some(values) = typed_values.filter(|_| keeps_scale) {
            attribute.declared = Some(values);
        } else {
            attribute.scale = if self.order.is_some() { Scale::Ranked } else { infer_nominal_scale(domain) };
            attribute.declared = Some(domain.iter().map(|scalar| scalar.text().into()).collect());
        }
        let mut names = BTreeSet::new();
        if let Some(duplicate) =
            domain.iter().find(|scalar| !names.insert(attribute.normalize_text(scalar.text())))
        {
            return Err(Error::input(format!("{:?} is listed twice", duplicate.text())));
        }
        if self.values.as_ref().is_some_and(|values| {
            values.iter().map(|scalar| attribute.normalize_text(scalar.text())).collect::<BTreeSet<_>>()
                != names
        }) {
            return Err(
                Error::input("`values` and `order` list different values").hint("`order` alone is enough")
            );
        }
        Ok(())
    }
}

/// Whether `domain` has values such as 3.9 and 3.10, whose trailing zero would be lost as a number.
fn are_versions(domain: &[TomlScalar]) -> bool {
    let fractional_parts: Vec<&str> =
        domain.iter().filter_map(|scalar| Some(scalar.text().split_once('.')?.1)).collect();
    fractional_parts
        .iter()
        .any(|digits| digits.len() > 1 && digits.ends_with('0') && !digits.starts_with('0'))
        && fractional_parts.iter().any(|digits| digits.len() != fractional_parts[0].len())
}

fn infer_nominal_scale(domain: &[TomlScalar]) -> Scale {
    let find_text =
        |is_true| domain.iter().map(TomlScalar::text).find(|text| parse_boolean(text) == Some(is_true));
    match (domain.len(), find_text(true), find_text(false)) {
        (2, Some(yes), Some(no)) => Scale::YesNo { yes: yes.to_owned(), no: no.to_owned() },
        _ => Scale::Text,
    }
}

/// Expands each kind to its values by depth-first search, and checks that kinds are nested or disjoint.
struct KindResolver<'a> {
    attribute: &'a Attribute,
    definitions: HashMap<&'a str, &'a [TomlScalar]>,
    declared: Option<BTreeMap<ValueKey, &'a Value>>,
    /// The values of each kind, in topological order.
    resolved: indexmap::IndexMap<&'a str, Vec<(ValueKey, Value)>>,
}

impl<'a> KindResolver<'a> {
    fn resolve(definitions: &'a [(String, Vec<TomlScalar>)], attribute: &'a Attribute) -> Result<Vec<Kind>> {
        let index_by_key = |values: &'a Vec<Value>| {
            values.iter().filter_map(|value| Some((attribute.compute_key(value).ok()?, value))).collect()
        };
        let declared = attribute.declared.as_ref().filter(|_| !definitions.is_empty()).map(index_by_key);
        let mut resolver =
            Self { attribute, definitions: HashMap::default(), declared, resolved: Default::default() };
        for (name, members) in definitions {
            if resolver.definitions.insert(name, members).is_some() {
                return Err(Error::input(format!("the kind {name:?} is declared twice")));
            }
        }
        definitions.iter().try_for_each(|(name, _)| resolver.resolve_kind(name, 0))?;
        resolver.resolved.sort_by(|_, a, _, b| a.len().cmp(&b.len()));
        // In descending order of size, all members of a kind must have the same innermost enclosing kind.
        let mut innermost_kind: BTreeMap<&ValueKey, &str> = BTreeMap::new();
        for (name, members) in resolver.resolved.iter().rev() {
            let parents: BTreeSet<_> =
                members.iter().map(|(key, _)| innermost_kind.insert(key, name)).collect();
            if let Some(other) = parents.iter().flatten().next_back().filter(|_| parents.len() > 1) {
                let error =
                    Error::input(format!("the kinds {name:?} and {other:?} overlap, but do not nest"));
                return Err(error.hint("for groups that overlap, use defined terms"));
            }
        }
        let build_kind = |(name, members): (&str, Vec<(ValueKey, Value)>)| Kind {
            name: name.to_owned(),
            members: members.into_iter().map(|(_, value)| value).collect(),
        };
        Ok(resolver.resolved.into_iter().map(build_kind).collect())
    }

    fn resolve_kind(&mut self, name: &'a str, depth: usize) -> Result<()> {
        if depth == MAX_NESTING_DEPTH {
            return Err(Error::input(format!(
                "the kind {name:?} is circular, or nests past {MAX_NESTING_DEPTH} levels"
            )));
        }
        if self.resolved.contains_key(name) {
            return Ok(());
        }
        let mut members = Vec::new();
        for member in self.definitions[name] {
            if member.text() != name && self.definitions.contains_key(member.text()) {
                self.resolve_kind(member.text(), depth + 1)?;
                members.extend_from_slice(&self.resolved[member.text()]);
            } else {
                members.push(self.resolve_value(member)?);
            }
        }
        let mut seen = BTreeSet::new();
        members.retain(|(key, _)| seen.insert(key.clone()));
        self.resolved.insert(name, members);
        Ok(())
    }

    fn resolve_value(&self, member: &TomlScalar) -> Result<(ValueKey, Value)> {
        let value = member.to_value(self.attribute).unwrap_or_else(|| member.text().into());
        let key = self.attribute.compute_key(&value);
        let Some(declared) = &self.declared else { return Ok((key?, value)) };
        let found = key.ok().and_then(|key| declared.get_key_value(&key));
        found.map(|(key, &value)| (key.clone(), value.clone())).ok_or_else(|| {
            let declared_texts: Vec<_> = declared.values().map(|value| value.text()).collect();
            Error::unknown("declared value", member.text(), declared_texts.iter().map(|value| &**value))
        })
    }
}
