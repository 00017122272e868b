//! A recursive-descent parser for formulas.

use super::expand::SyntaxTree;
use super::lexer::{Lexer, Span, Symbol, Word};
use super::operand::Operand;
use super::resolver::NameResolver;
use crate::logic::number::is_zero_padded;
use crate::logic::value_set::ValueSet;
use crate::logic::{ComparisonOperator, Predicate, QuotedName, Scale, Value};
use crate::{Error, Flag, Message, Result, message};

/// The maximum nesting depth of parentheses, which bounds the recursion.
const MAX_NESTING_DEPTH: usize = 200;
/// The most column names in one hint.
const MAX_LISTED_COLUMNS: usize = 20;

/// `word`, `word(x)`, `word(x, value)` or `word(x, >value)`.
#[derive(Clone)]
pub(super) struct ParsedTerm<'a> {
    pub word: Word<'a>,
    pub has_arguments: bool,
    value: Option<Word<'a>>,
    /// The operator before `value`.
    operator: Option<ComparisonOperator>,
}

impl ParsedTerm<'_> {
    /// Whether it is one word without quotes.
    pub fn is_bare(&self) -> bool {
        !self.has_arguments && self.word.quote.is_none()
    }

    /// Whether its syntax allows it to be a value.
    pub fn is_constant(&self) -> bool {
        !self.has_arguments && self.word.quote != Some('`')
    }

    pub fn is_quoted_value(&self) -> bool {
        self.is_constant() && !self.is_bare()
    }
}

pub(super) struct FormulaParser<'a> {
    pub lexer: Lexer<'a>,
    pub resolver: NameResolver<'a>,
    /// The name of the row variable, after its first use.
    variable: Option<String>,
    depth: usize,
}

impl<'a> FormulaParser<'a> {
    pub fn new(lexer: Lexer<'a>, resolver: NameResolver<'a>) -> Self {
        Self { lexer, resolver, variable: None, depth: 0 }
    }

    pub fn into_warnings(self) -> Vec<Message> {
        self.resolver.warnings.into_iter().collect()
    }

    /// Parses the whole text into the label and value of its head, if it has both, and its body.
    pub fn parse_formula(&mut self) -> Result<(Option<(String, String)>, SyntaxTree)> {
        let is_first_order = self.lexer.contains(Symbol::Iff);
        if self.lexer.take(Symbol::ForAll) {
            let variable = self.lexer.expect_word("a variable")?;
            self.variable = Some(variable.text.trim_end_matches(['.', ':']).to_owned());
            let _ = self.lexer.take(Symbol::Comma)
                || [".", ":"].iter().any(|punctuation| self.lexer.take_keyword(punctuation));
        }
        let is_parenthesized = is_first_order && self.lexer.take(Symbol::Open);
        let head = if is_first_order { self.parse_first_order_head()? } else { self.parse_plain_head() };
        let body = self.parse_disjunction()?;
        if is_parenthesized {
            self.lexer.expect_symbol(Symbol::Close, "`and`, `or` or `)`")?;
        }
        self.lexer.expect_symbol(Symbol::End, "`and`, `or` or the end")?;
        Ok((head.map(|(label, value)| (label.text.into(), value.text.into())), body))
    }

    /// `Q(x) ⇔` or `class(x, p) ⇔`
    fn parse_first_order_head(&mut self) -> Result<Option<(Word<'a>, Word<'a>)>> {
        let head = self.parse_term("what is defined, such as Q(x)")?;
        self.lexer.expect_symbol(Symbol::Iff, "⇔ after what is defined")?;
        Ok(head.value.map(|value| (head.word, value)))
    }

    /// `class = p if`, as reports print it.
    fn parse_plain_head(&mut self) -> Option<(Word<'a>, Word<'a>)> {
        let start = self.lexer.position;
        let label = self.lexer.take_word().filter(|_| self.lexer.take(Symbol::Equal));
        let head = label.zip(self.lexer.take_word()).filter(|_| self.lexer.take_keyword("if"));
        if head.is_none() {
            self.lexer.position = start;
        }
        head
    }

    fn parse_disjunction(&mut self) -> Result<SyntaxTree> {
        let mut disjuncts = Vec::new();
        loop {
            let mut conjuncts = vec![self.parse_negation()?];
            while self.lexer.take(Symbol::And) {
                conjuncts.push(self.parse_negation()?);
            }
            disjuncts.push(SyntaxTree::And(conjuncts));
            if !self.lexer.take(Symbol::Or) {
                return Ok(SyntaxTree::Or(disjuncts));
            }
        }
    }

    fn parse_negation(&mut self) -> Result<SyntaxTree> {
        let mut is_negated = false;
        while self.lexer.take(Symbol::Not) {
            is_negated = !is_negated;
        }
        let open = self.lexer.span();
        if !self.lexer.take(Symbol::Open) {
            return Ok(self.parse_atom()?.negate_if(is_negated));
        }
        let mut inner = self.parse_nested_disjunction(&open)?;
        self.lexer.expect_symbol(Symbol::Close, "`and`, `or` or `)`")?;
        // `(a > b) is missing`
        if let Some(column) = inner.get_only_column()
            && self.resolver.schema.columns[column].get_inline_expression().is_some()
            && self.lexer.peek_word().is_some_and(|word| word.text.eq_ignore_ascii_case("is"))
        {
            inner = self.parse_predicate(column, &open)?;
        }
        Ok(inner.negate_if(is_negated))
    }

    /// Parses the formula after the parenthesis at `open`.
    pub(super) fn parse_nested_disjunction(&mut self, open: &Span) -> Result<SyntaxTree> {
        if self.depth == MAX_NESTING_DEPTH {
            let error =
                Error::limit(format!("parentheses nest past the limit of {MAX_NESTING_DEPTH} levels"));
            return Err(self.lexer.annotate_error(error, open));
        }
        self.depth += 1;
        let inner = self.parse_disjunction()?;
        self.depth -= 1;
        Ok(inner)
    }

    pub(super) fn parse_term(&mut self, description: &str) -> Result<ParsedTerm<'a>> {
        let word = self.lexer.expect_word_with_commas(description)?;
        if !self.lexer.take(Symbol::Open) {
            return Ok(ParsedTerm { word, has_arguments: false, value: None, operator: None });
        }
        let variable = self.lexer.expect_word("a variable, such as x")?;
        let row_variable = self.variable.get_or_insert_with(|| variable.text.to_string());
        if *row_variable != variable.text {
            let error = Error::input(format!("the row is called {row_variable:?}, not {:?}", variable.text));
            return Err(self
                .lexer
                .annotate_error(error.hint("the variable comes first: Color(x,Red)"), &variable.span));
        }
        let has_value = self.lexer.take(Symbol::Comma);
        let operator = has_value.then(|| self.lexer.take_comparison()).flatten();
        let value = has_value.then(|| self.lexer.expect_word_with_commas("a value")).transpose()?;
        self.lexer.expect_symbol(Symbol::Close, "`)`")?;
        Ok(ParsedTerm { word, has_arguments: true, value, operator })
    }

    fn parse_atom(&mut self) -> Result<SyntaxTree> {
        if self.lexer.take(Symbol::True) {
            return Ok(SyntaxTree::And(Vec::new()));
        }
        if self.lexer.take(Symbol::False) {
            return Ok(SyntaxTree::Or(Vec::new()));
        }
        if self.lexer.is_at_vector() {
            return self.parse_attribute_vector();
        }
        let start = self.lexer.span().start;
        let subject = self.parse_operand("a condition", None)?;
        if let Operand::Term(ParsedTerm { word, value: Some(value), operator, .. }) = &subject {
            return self.build_binary_atom(word, *operator, value);
        }
        if let Some(operator) = self.lexer.take_comparison() {
            return self.parse_comparison(&subject, operator, start);
        }
        let span = start..self.lexer.get_previous_end();
        match subject {
            Operand::Term(term) => {
                match self.resolver.resolve_kind(&term.word.text).filter(|_| term.has_arguments) {
                    Some((column, kind)) => Ok(SyntaxTree::Predicate(column, Predicate::Is(kind))),
                    None => self.parse_predicate(self.resolve_column(&term.word)?, &term.word.span),
                }
            }
            Operand::Call(column) => self.parse_predicate(column, &span),
            Operand::Difference(left, right) => {
                // The unit follows the set.
                let (position, is_null_test) = (self.lexer.position, self.lexer.take_keyword("is"));
                while self.lexer.take_word().is_some()
                    || [Symbol::In, Symbol::NotIn, Symbol::OpenSet, Symbol::Comma]
                        .iter()
                        .any(|symbol| self.lexer.take(*symbol))
                {}
                let unit =
                    (!is_null_test && self.lexer.take(Symbol::CloseSet)).then(|| self.take_unit()).flatten();
                self.lexer.position = position;
                let column = self.add_difference(left, right, unit, is_null_test, &span)?;
                let tree = self.parse_predicate(column, &span)?;
                self.take_unit();
                Ok(tree)
            }
            Operand::Duration(amount) => {
                self.lexer.position -= 1;
                self.parse_predicate(self.resolve_column(&amount.word)?, &span)
            }
            Operand::Product(..) | Operand::Offset(..) => Err(self.lexer.build_syntax_error("a comparison")),
        }
    }

    /// Mitchell's `<Sunny, ?, ∅>`: for each column in order, a value, `?` for any value, or `∅` for none.
    fn parse_attribute_vector(&mut self) -> Result<SyntaxTree> {
        let (start, mut words) = (self.lexer.span().start, Vec::new());
        while self.lexer.take(if words.is_empty() { Symbol::Below } else { Symbol::Comma }) {
            words.push(self.lexer.expect_word("a value, `?` or `∅`")?);
        }
        self.lexer.expect_symbol(Symbol::Above, "`,` or `>`")?;
        let columns = self.resolver.schema.columns.iter().filter(|column| !column.is_derived());
        let names = Vec::from_iter(columns.map(|column| QuotedName(&column.name).to_string()));
        if words.len() != names.len() {
            let error = Error::input(format!(
                "this hypothesis has {} entries, but the table has {} columns",
                words.len(),
                names.len()
            ))
            .hint(format!(
                "write a value or ? for each of: {}",
                names[..names.len().min(MAX_LISTED_COLUMNS)].join(", ")
            ));
            return Err(self.lexer.annotate_error(error, &(start..self.lexer.get_previous_end())));
        }
        let build_constraint = |(column, word): (usize, &Word)| match (&*word.text, word.quote) {
            ("?", None) => Ok(SyntaxTree::And(Vec::new())),
            ("∅" | "Ø" | "ø", None) => Ok(SyntaxTree::Or(Vec::new())),
            _ => self.compare_with_value(column, ComparisonOperator::Equal, word, &word.span),
        };
        words.iter().enumerate().map(build_constraint).collect::<Result<_>>().map(SyntaxTree::And)
    }

    /// `Color(x,Red)`, or `Est(x,>60)`, in which `>60` is a value unless the column is ordered and lacks it.
    fn build_binary_atom(
        &mut self,
        name: &Word,
        operator: Option<ComparisonOperator>,
        value: &Word,
    ) -> Result<SyntaxTree> {
        let column = self.resolve_column(name)?;
        let Some(operator) = operator else {
            return self.compare_with_value(column, ComparisonOperator::Equal, value, &name.span);
        };
        let whole_value = self.lexer.extend_to_operator(value);
        if self.resolver.holds_value(column, &whole_value.text)
            || !self.resolver.schema.columns[column].is_ordered() && !operator.is_equality()
        {
            return self.compare_with_value(column, ComparisonOperator::Equal, &whole_value, &name.span);
        }
        self.compare_with_value(column, operator, value, &name.span)
    }

    /// Parses what follows `column`, at `span`, if that is not a comparison operator.
    fn parse_predicate(&mut self, column: usize, span: &Span) -> Result<SyntaxTree> {
        if let Some(tree) = self.parse_text_match(column, span)? {
            return Ok(tree);
        }
        if self.lexer.take_keyword("is") {
            let is_negated = self.lexer.take(Symbol::Not);
            return Ok(SyntaxTree::Predicate(column, self.parse_is_operand(column)?).negate_if(is_negated));
        }
        let predicate = if self.lexer.take(Symbol::In) {
            Predicate::In(self.parse_value_set(column)?)
        } else if self.lexer.take(Symbol::NotIn) {
            Predicate::NotIn(self.parse_value_set(column)?)
        } else if self.lexer.take(Symbol::Not) {
            self.lexer.expect_symbol(Symbol::In, "`in`")?;
            Predicate::NotIn(self.parse_value_set(column)?)
        } else if self.resolver.schema.columns[column].get_inline_expression().is_some() {
            return Err(self.lexer.build_syntax_error("a comparison"));
        } else {
            Predicate::Equal(
                self.resolver
                    .resolve_true_value(column)
                    .map_err(|error| self.lexer.annotate_error(error, span))?,
            )
        };
        Ok(SyntaxTree::Predicate(column, predicate))
    }

    /// The rest of `age < 65`, `65 > age` or `18 <= age < 65`, which starts at byte `start`.
    fn parse_comparison(
        &mut self,
        left: &Operand<'a>,
        operator: ComparisonOperator,
        start: usize,
    ) -> Result<SyntaxTree> {
        let right = self.parse_compared_operand(left)?;
        let span = start..self.lexer.get_previous_end();
        let Some(next_operator) = self.lexer.take_comparison() else {
            return self.build_comparison(left, operator, &right, &span);
        };
        let last = self.parse_compared_operand(&right)?;
        let span = start..self.lexer.get_previous_end();
        let lower = self.build_comparison(&right, operator.reverse(), left, &span)?;
        Ok(SyntaxTree::And(vec![lower, self.build_comparison(&right, next_operator, &last, &span)?]))
    }

    fn parse_compared_operand(&mut self, left: &Operand) -> Result<Operand<'a>> {
        match self.parse_operand("a value", Some(left))? {
            Operand::Term(ParsedTerm { word, value: Some(_), .. }) => {
                Err(self.lexer.annotate_error(Error::input("a condition cannot be compared"), &word.span))
            }
            operand => Ok(operand),
        }
    }

    /// The condition `column operator value`. `span` is the location of the column.
    pub(super) fn compare_with_value(
        &mut self,
        column: usize,
        operator: ComparisonOperator,
        value: &Word,
        span: &Span,
    ) -> Result<SyntaxTree> {
        let predicate = operator.to_predicate(self.resolve_value(column, value)?);
        ValueSet::from_predicate(&predicate, &self.resolver.schema.columns[column])
            .map_err(|error| self.lexer.annotate_error(error, span))?;
        Ok(SyntaxTree::Predicate(column, predicate))
    }

    /// Parses `missing`, `known` or a kind.
    fn parse_is_operand(&mut self, column: usize) -> Result<Predicate> {
        if self.lexer.take_keyword("missing") {
            return Ok(Predicate::Missing);
        }
        if self.lexer.take_keyword("known") {
            return Ok(Predicate::Known);
        }
        let word = self.lexer.expect_word("`missing`, `known` or a kind")?;
        let attribute = &self.resolver.schema.columns[column];
        attribute.find_kind(&word.text).map(|kind| Predicate::Is(kind.name.clone())).map_err(|error| {
            let hint = message![
                "`is` takes missing, known or a kind from a ",
                Flag::new("knowledge"),
                " file; for a value, use ="
            ];
            self.lexer
                .annotate_error(if attribute.kinds.is_empty() { error.hint(hint) } else { error }, &word.span)
        })
    }

    fn parse_value_set(&mut self, column: usize) -> Result<Vec<Value>> {
        let (close, expected) = if self.lexer.take(Symbol::Open) {
            (Symbol::Close, "`,` or `)`")
        } else {
            self.lexer.expect_symbol(Symbol::OpenSet, "a set such as {a, b}")?;
            (Symbol::CloseSet, "`,` or `}`")
        };
        let mut words = Vec::new();
        while !self.lexer.take(close) {
            words.push(self.lexer.expect_word("a value")?);
            if !self.lexer.take(Symbol::Comma) {
                self.lexer.expect_symbol(close, expected)?;
                break;
            }
        }
        if self.resolver.schema.columns[column].scale == Scale::Number {
            self.reject_ambiguous_commas(&words)?;
        }
        words.iter().map(|word| self.resolve_value(column, word)).collect()
    }

    /// Rejects sets such as `{1,500, 2,500}` and `{1,000}`, in which a comma may group digits.
    fn reject_ambiguous_commas(&self, words: &[Word]) -> Result<()> {
        let has_digit_comma = |pair: &&[Word]| self.lexer.is_digit_comma(pair[0].span.end);
        let has_spaces = !words.windows(2).all(|pair| has_digit_comma(&pair));
        let is_digit_group =
            |pair: &&[Word]| has_spaces && pair[1].text.len() >= 3 || is_zero_padded(&pair[1].text);
        let Some(pair) = words.windows(2).filter(has_digit_comma).find(is_digit_group) else { return Ok(()) };
        let error = Error::input("this comma could be within a number, or between two")
            .hint("write numbers in a set without commas, and put a space after each separating comma");
        Err(self.lexer.annotate_error(error, &(pair[0].span.start..pair[1].span.end)))
    }

    pub(super) fn resolve_column(&self, word: &Word) -> Result<usize> {
        self.resolver.resolve_column(&word.text).map_err(|error| {
            let rest = self.lexer.get_text_from(word.span.start);
            let column_names = self.resolver.schema.columns.iter().map(|column| &column.name);
            let unquoted =
                column_names.filter(|name| name.len() > word.span.len() && rest.starts_with(name.as_str()));
            let hints =
                unquoted.take(1).map(|name| format!("write this column in backticks: {}", QuotedName(name)));
            self.lexer.annotate_error(hints.fold(error, Error::hint), &word.span)
        })
    }

    pub(super) fn resolve_value(&mut self, column: usize, word: &Word) -> Result<Value> {
        self.resolver
            .resolve_value(column, &word.text)
            .map_err(|error| self.lexer.annotate_error(error, &word.span))
    }
}
