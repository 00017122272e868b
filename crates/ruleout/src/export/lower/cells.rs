//! Tests that hold of every spelling of a value, and that take the tokens for a missing value as missing.

use super::{Input, Lowerer, lower_value};
use crate::Result;
use crate::export::lowered::{Constant, Formula, Term, TermType, Test};
use crate::logic::number::parse_float;
use crate::logic::{Attribute, Scale, Value, get_boolean_keywords};
use crate::table::ORDERED_MISSING_TOKENS;

impl Lowerer<'_, '_> {
    /// The constants for `value` and for its synonyms: 2.0 is also 2 and v2.0.0 as a version, and yes is also true.
    pub(super) fn list_spellings(&self, attribute: &Attribute, value: &Value) -> Result<Vec<Constant>> {
        let constant = lower_value(attribute, value)?;
        let Constant::Text(text) = &constant else { return Ok(vec![constant]) };
        let mut synonyms = Vec::new();
        match &attribute.scale {
            Scale::Version => {
                let stem = text.trim_start_matches('v').trim_end_matches(".0");
                for prefix in ["", "v"] {
                    synonyms.extend(
                        (0..3).map(|zero_count| format!("{prefix}{stem}{}", ".0".repeat(zero_count))),
                    );
                }
                synonyms
                    .retain(|synonym| attribute.parse_key(synonym).ok() == attribute.parse_key(text).ok());
            }
            Scale::YesNo { yes, no } if self.input == Input::Cells => {
                for (truth_value, spelling, decimal) in [(true, yes, "1.0"), (false, no, "0.0")] {
                    if attribute.normalize_text(spelling) == *text {
                        let keywords = get_boolean_keywords(truth_value).iter().chain([&decimal]);
                        synonyms.extend(keywords.map(|&keyword| keyword.to_owned()));
                    }
                }
            }
            // A database may have loaded codes such as `06` as numbers.
            Scale::Text
                if self.input == Input::Cells
                    && let Some(spelling) = attribute.format.number_spelling
                    && let Some(number) = parse_float(text) =>
            {
                let shortest = Value::Number(number).text().into_owned();
                synonyms.extend([format!("{shortest}.0"), shortest]);
                synonyms.retain(|synonym| spelling.respell(synonym).as_ref() == Some(text));
            }
            _ => {}
        }
        synonyms.retain(|synonym| synonym != text);
        Ok(std::iter::once(constant).chain(synonyms.into_iter().map(Constant::Text)).collect())
    }

    /// The formula that `term` is one of `constants` or, if `is_negated`, is known and is none of them.
    pub(super) fn build_membership(
        &self,
        term: &Term,
        constants: Vec<Constant>,
        is_negated: bool,
    ) -> Formula {
        let (exact, folded): (Vec<_>, Vec<_>) = match term.as_column() {
            Some(column) => {
                let attribute = &self.schema.columns[column];
                let is_exact = |constant: &Constant| matches!(constant, Constant::Text(text) if attribute.is_case_sensitive(text));
                constants.into_iter().partition(is_exact)
            }
            None => (Vec::new(), constants),
        };
        let folded_term =
            term.as_column().map_or_else(|| term.clone(), |column| self.build_comparable_term(column));
        if is_negated {
            let exact_test = (!exact.is_empty()).then(|| Formula::Test(term.clone(), Test::NotIn(exact)));
            Formula::all(std::iter::once(self.build_test(folded_term, Test::NotIn(folded))).chain(exact_test))
        } else {
            let lists = [(folded_term, folded), (term.clone(), exact)].into_iter();
            let lists = lists.filter(|(_, constants)| !constants.is_empty());
            Formula::any(lists.map(|(term, constants)| self.build_test(term, Test::In(constants))))
        }
    }

    /// The formula that `term` passes `test`, and that no column in them holds a token for a missing value.
    pub(super) fn build_test(&self, term: Term, mut test: Test) -> Formula {
        let mut operands = term.list_operands();
        if let Test::Compare(_, other) = &test {
            operands.extend(other.list_operands());
        }
        let mut exclusions = Vec::new();
        for column in operands {
            let mut tokens = self.list_missing_tokens(column);
            if term.as_column().is_some() {
                tokens.retain(|token| test.accepts(token) != Some(false));
                if let Test::NotIn(constants) = &mut test {
                    constants.append(&mut tokens);
                }
            }
            if !tokens.is_empty() {
                exclusions.push(Formula::Test(self.build_comparable_term(column), Test::NotIn(tokens)));
            }
        }
        Formula::all(std::iter::once(Formula::Test(term, test)).chain(exclusions))
    }

    pub(super) fn build_missing_test(&self, term: &Term) -> Formula {
        Formula::any(term.list_operands().into_iter().flat_map(|column| {
            let (term, tokens) = (self.build_comparable_term(column), self.list_missing_tokens(column));
            let token_test = (!tokens.is_empty()).then(|| Formula::Test(term.clone(), Test::In(tokens)));
            std::iter::once(Formula::Test(term, Test::Missing)).chain(token_test)
        }))
    }

    /// The term by which the values of `column` are compared, apart from those that are case-sensitive.
    pub(super) fn build_comparable_term(&self, column: usize) -> Term {
        let is_text = TermType::from_scale(&self.schema.columns[column].scale) == TermType::Text;
        if is_text && self.input == Input::Cells {
            Term::LowercaseColumn(column)
        } else {
            Term::Column(column)
        }
    }

    /// The missing-value tokens that are also values of the column's type. A target handles the others itself.
    fn list_missing_tokens(&self, column: usize) -> Vec<Constant> {
        let attribute = &self.schema.columns[column];
        let user_tokens = attribute.format.blank_words.iter().map(|token| token.trim());
        match (self.input, TermType::from_scale(&attribute.scale)) {
            (Input::Facts, _) => Vec::new(),
            (Input::Cells, TermType::Text) => {
                let is_missing = |token: &&&str| match attribute.scale {
                    Scale::Text => false,
                    Scale::YesNo { .. } => true,
                    _ => attribute.parse_key(token).is_err(),
                };
                let default_tokens = ["", "?"].iter().chain(ORDERED_MISSING_TOKENS.iter().filter(is_missing));
                default_tokens
                    .copied()
                    .chain(user_tokens)
                    .map(|token| Constant::Text(token.to_lowercase()))
                    .collect()
            }
            (Input::Cells, _) => {
                user_tokens.filter_map(|token| lower_value(attribute, &token.into()).ok()).collect()
            }
        }
    }
}
