//! The operands of comparisons, and the conditions on expressions that they form.

use super::expand::{SyntaxTree, convert_to_dnf};
use super::lexer::{Span, Symbol, Word};
use super::parser::{FormulaParser, ParsedTerm};
use crate::logic::number::parse_float;
use crate::logic::{
    CalendarPart, ComparisonOperator, Expression, OperandType, Predicate, TextOperator, TimeKind, TimeUnit,
};
use crate::{Error, Result};

/// A constant, with its unit if it is a duration.
#[derive(Clone)]
pub(super) struct Amount<'a> {
    pub word: Word<'a>,
    pub unit: Option<TimeUnit>,
}

/// One side of a comparison. The `usize` fields are column indices.
#[derive(Clone)]
pub(super) enum Operand<'a> {
    /// A column or a value.
    Term(ParsedTerm<'a>),
    /// `3 days`
    Duration(Amount<'a>),
    /// `0.8 * budget`
    Product(f64, usize),
    /// `due + 3 days`
    Offset(usize, Amount<'a>),
    /// `delivered - due`, whose unit depends on the other side.
    Difference(usize, usize),
    /// `hour(placed)` or `count(...)`, as a derived column.
    Call(usize),
}

impl<'a> FormulaParser<'a> {
    /// Parses an operand. `left` is the operand before the comparison operator, if there is one.
    pub(super) fn parse_operand(&mut self, description: &str, left: Option<&Operand>) -> Result<Operand<'a>> {
        if let Some(column) = self.parse_call()? {
            return Ok(Operand::Call(column));
        }
        if !matches!(left, Some(Operand::Term(term)) if self.resolver.is_nominal_column(&term.word.text)) {
            self.split_arithmetic_word();
        }
        let term = self.parse_term(description)?;
        if self.lexer.take_keyword("*") {
            let other = self.parse_term("a number or a column")?;
            let parse_factor = |term: &ParsedTerm| parse_float(&*term.word.text).filter(|_| term.is_bare());
            return match (parse_factor(&term), parse_factor(&other)) {
                (Some(factor), _) => Ok(Operand::Product(factor, self.resolve_column(&other.word)?)),
                (_, Some(factor)) => Ok(Operand::Product(factor, self.resolve_column(&term.word)?)),
                _ => Err(self.lexer.annotate_error(
                    Error::input("a column can be multiplied only by a number"),
                    &(term.word.span.start..other.word.span.end),
                )),
            };
        }
        let is_minus = self.lexer.take_keyword("-");
        if is_minus || self.lexer.take_keyword("+") {
            let (column, other) =
                (self.resolve_column(&term.word)?, self.parse_term("a number or a column")?);
            let mut word = other.word.clone();
            if is_minus
                && !(other.is_bare()
                    && word.text.starts_with(|first: char| !first.is_alphabetic() && first != '_'))
            {
                return Ok(Operand::Difference(column, self.resolve_column(&word)?));
            }
            if is_minus {
                word.text = format!("-{}", word.text).into();
            }
            return Ok(Operand::Offset(column, Amount { word, unit: self.take_unit() }));
        }
        Ok(match self.take_unit() {
            None => Operand::Term(term),
            unit => Operand::Duration(Amount { word: term.word, unit }),
        })
    }

    /// Splits the next word if it is `0.8*budget` or `delivered-due`, and is not a column.
    fn split_arithmetic_word(&mut self) {
        let Some(word) = self.lexer.peek_word().filter(|word| word.quote.is_none()) else { return };
        let is_numeric_column = |name: &str| {
            self.resolver
                .schema
                .attribute(name)
                .is_ok_and(|attribute| attribute.has_arithmetic() && parse_float(name).is_none())
        };
        let is_split_point = |&(offset, operator): &(usize, &str)| {
            let (left, right) = (&word.text[..offset], &word.text[offset + 1..]);
            match operator {
                "-" => is_numeric_column(left) && is_numeric_column(right),
                _ => [(left, right), (right, left)]
                    .iter()
                    .any(|(factor, column)| parse_float(factor).is_some() && is_numeric_column(column)),
            }
        };
        if let Some((offset, _)) = word.text.match_indices(['*', '-']).take(8).find(is_split_point)
            && self.resolver.schema.find_column(&word.text).is_err()
        {
            self.lexer.split_word(offset);
        }
    }

    pub(super) fn take_unit(&mut self) -> Option<TimeUnit> {
        TimeUnit::ALL
            .into_iter()
            .find(|unit| unit.get_keywords().iter().any(|keyword| self.lexer.take_keyword(keyword)))
    }

    /// Parses a function call if one is next, and returns its derived column.
    fn parse_call(&mut self) -> Result<Option<usize>> {
        let (start, span) = (self.lexer.position, self.lexer.span());
        let part = CalendarPart::ALL.into_iter().find(|part| self.lexer.take_keyword(part.get_name()));
        let is_call = (part.is_some() || self.lexer.take_keyword("count")) && self.lexer.take(Symbol::Open);
        if !is_call || self.is_first_order_atom(part.map_or("count", CalendarPart::get_name)) {
            self.lexer.position = start;
            return Ok(None);
        }
        let expression = match part {
            Some(part) => {
                let argument = self.parse_term("a column of dates")?;
                let column = self.resolve_column(&argument.word)?;
                Expression::Calendar { part, column: self.get_column_name(column) }
            }
            None => {
                let mut formulas = Vec::new();
                while formulas.is_empty() || self.lexer.take(Symbol::Comma) {
                    let tree = self.parse_nested_disjunction(&span)?;
                    formulas.push(convert_to_dnf(&tree, &self.resolver.schema)?);
                }
                Expression::Count(formulas)
            }
        };
        self.lexer.expect_symbol(Symbol::Close, if part.is_some() { "`)`" } else { "`,` or `)`" })?;
        self.add_expression(expression, &span).map(Some)
    }

    /// After `name(`, whether this is `name(x)` or `name(x, value)` for a column or kind called `name`.
    fn is_first_order_atom(&mut self, name: &str) -> bool {
        let start = self.lexer.position;
        let has_variable = self.lexer.take_word().is_some_and(|word| word.quote != Some('`'));
        let is_atom = has_variable
            && (!self.lexer.take(Symbol::Comma) || self.lexer.expect_word_with_commas("").is_ok())
            && self.lexer.take(Symbol::Close);
        self.lexer.position = start;
        let is_predicate = |name: &str| {
            self.resolver.schema.find_column(name).is_ok() || self.resolver.resolve_kind(name).is_some()
        };
        is_atom && is_predicate(name)
    }

    /// Parses `starts with "KX"` or another text operator, if one is next, for the operand `column`.
    pub(super) fn parse_text_match(&mut self, column: usize, span: &Span) -> Result<Option<SyntaxTree>> {
        let is_negated = self.lexer.take_keyword("does");
        if is_negated {
            self.lexer.expect_symbol(Symbol::Not, "`not`")?;
        }
        let operators = [
            (["contains", "contain"], TextOperator::Contains),
            (["starts", "start"], TextOperator::StartsWith),
            (["ends", "end"], TextOperator::EndsWith),
        ];
        let found =
            operators.into_iter().find(|(verbs, _)| self.lexer.take_keyword(verbs[usize::from(is_negated)]));
        let operator = match found {
            Some((_, operator)) => operator,
            None if is_negated => {
                return Err(self.lexer.build_syntax_error("`contain`, `start with` or `end with`"));
            }
            None => return Ok(None),
        };
        if operator != TextOperator::Contains && !self.lexer.take_keyword("with") {
            return Err(self.lexer.build_syntax_error("`with`"));
        }
        let pattern = self.lexer.expect_word("the text to match")?;
        if pattern.quote == Some('`') {
            let error = Error::input("a column can be matched only with a constant text");
            return Err(self.lexer.annotate_error(error.hint("put the text in \"quotes\""), &pattern.span));
        }
        let expression =
            Expression::Text { column: self.get_column_name(column), operator, pattern: pattern.text.into() };
        self.build_truth_test(expression, !is_negated, span).map(Some)
    }

    /// The condition `left operator right`. `span` is the location for errors.
    pub(super) fn build_comparison(
        &mut self,
        left: &Operand<'a>,
        operator: ComparisonOperator,
        right: &Operand<'a>,
        span: &Span,
    ) -> Result<SyntaxTree> {
        use Operand::{Call, Difference, Duration, Offset, Product, Term};
        match (left, right) {
            (Term(subject), Term(object)) if self.is_subject(subject, object) => {
                let column = self.resolve_column(&subject.word)?;
                match self.find_compared_column(column, object)? {
                    Some(other) => self.compare_columns(column, operator, None, other, span),
                    None => self.compare_with_value(column, operator, &object.word, &subject.word.span),
                }
            }
            (Term(subject), Product(factor, other)) => {
                self.compare_columns(self.resolve_column(&subject.word)?, operator, Some(*factor), *other, span)
            }
            (Term(subject), Offset(other, amount)) => {
                self.compare_difference(self.resolve_column(&subject.word)?, *other, operator, amount, span)
            }
            (Difference(first, second), Duration(amount)) => {
                self.compare_difference(*first, *second, operator, amount, span)
            }
            (Difference(first, second), Term(term)) if term.is_constant() => {
                let amount = Amount { word: term.word.clone(), unit: None };
                self.compare_difference(*first, *second, operator, &amount, span)
            }
            (Call(column), Term(term)) if term.is_constant() => {
                self.compare_with_value(*column, operator, &term.word, span)
            }
            (Term(subject), Duration(amount)) => {
                let mut word = amount.word.clone();
                word.span.end = span.end.max(word.span.end);
                word.text = format!("{} {}", word.text, amount.unit.map_or("", |unit| unit.get_keywords()[1])).into();
                self.compare_with_value(self.resolve_column(&subject.word)?, operator, &word, span)
            }
            (Term(_) | Product(..) | Offset(..) | Duration(_), Term(_))
            | (Term(_), Call(_) | Difference(..))
            | (Duration(_), Difference(..)) => self.build_comparison(right, operator.reverse(), left, span),
            _ => Err(self.lexer.annotate_error(
                Error::input("these two expressions cannot be compared").hint(
                    "compare a column with a value, a column or number * column, and any other expression with a value",
                ),
                span,
            )),
        }
    }

    /// Whether `term` is the column that is tested, in a comparison with `other`.
    fn is_subject(&self, term: &ParsedTerm, other: &ParsedTerm) -> bool {
        let find_column = |term: &ParsedTerm| self.resolver.schema.find_column(&term.word.text);
        term.has_arguments
            || !other.has_arguments && (find_column(term).is_ok() || find_column(other).is_err())
    }

    /// The column that `term` names on the right of `column`, or `None` if it is a value.
    fn find_compared_column(&self, column: usize, term: &ParsedTerm) -> Result<Option<usize>> {
        if term.has_arguments {
            return self.resolve_column(&term.word).map(Some);
        }
        let schema = &self.resolver.schema;
        let Some(other) = schema.find_column(&term.word.text).ok().filter(|_| !term.is_quoted_value()) else {
            return Ok(None);
        };
        let attribute = &schema.columns[column];
        // A text column can hold any word, so a column of another type is more likely a value that it lacks.
        let is_value = term.is_bare()
            && (other == column
                || self.resolver.holds_value(column, &term.word.text)
                || !attribute.is_ordered() && OperandType::infer(attribute, &schema.columns[other]).is_err());
        Ok((!is_value).then_some(other))
    }

    fn compare_columns(
        &mut self,
        left: usize,
        operator: ComparisonOperator,
        factor: Option<f64>,
        right: usize,
        span: &Span,
    ) -> Result<SyntaxTree> {
        let (left, right) = (self.get_column_name(left), self.get_column_name(right));
        let factor = factor.filter(|&factor| factor != 1.0);
        self.build_truth_test(Expression::Comparison { left, operator, factor, right }, true, span)
    }

    fn compare_difference(
        &mut self,
        left: usize,
        right: usize,
        operator: ComparisonOperator,
        amount: &Amount,
        span: &Span,
    ) -> Result<SyntaxTree> {
        // Zero needs no unit.
        let is_zero = parse_float(&*amount.word.text) == Some(0.0);
        let column = self.add_difference(left, right, amount.unit, is_zero, span)?;
        // A difference of numbers is written as they are, with their unit or decimal mark.
        let value =
            self.resolve_value(if amount.unit.is_some() || is_zero { column } else { left }, &amount.word)?;
        Ok(SyntaxTree::Predicate(column, operator.to_predicate(value)))
    }

    /// The derived column for `left - right`. If `is_unit_optional`, dates are subtracted in days by default.
    pub(super) fn add_difference(
        &mut self,
        left: usize,
        right: usize,
        unit: Option<TimeUnit>,
        is_unit_optional: bool,
        span: &Span,
    ) -> Result<usize> {
        let is_time = TimeKind::from_scale(&self.resolver.schema.columns[left].scale).is_some();
        let unit = unit.or((is_time && is_unit_optional).then_some(TimeUnit::Days));
        let (left, right) = (self.get_column_name(left), self.get_column_name(right));
        self.add_expression(Expression::Difference { left, right, unit }, span)
    }

    fn build_truth_test(&mut self, expression: Expression, truth: bool, span: &Span) -> Result<SyntaxTree> {
        let column = self.add_expression(expression, span)?;
        let value = self.resolver.schema.columns[column].format_boolean(truth)?.into();
        Ok(SyntaxTree::Predicate(column, Predicate::Equal(value)))
    }

    fn add_expression(&mut self, expression: Expression, span: &Span) -> Result<usize> {
        self.resolver.add_expression(expression).map_err(|error| self.lexer.annotate_error(error, span))
    }

    fn get_column_name(&self, column: usize) -> String {
        self.resolver.schema.columns[column].name.clone()
    }
}
