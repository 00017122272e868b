//! The first-order syntax of formulas: `∀x Q(x) ⇔ Color(x,Red) ∧ Hungry(x)`.

use super::{
    Condition, Definition, ExpressionSyntax, Predicate, QuotedName, Rule, Scale, Schema, Target, Value,
    parse_boolean,
};

/// The formatters for the tokens of a first-order formula.
pub(crate) struct FirstOrderNotation {
    /// Maps the Unicode form of a symbol or keyword, including its surrounding spaces, to the output form.
    pub format_symbol: fn(&'static str) -> &'static str,
    pub format_name: fn(&str) -> String,
    pub format_value: fn(&Value) -> String,
}

impl FirstOrderNotation {
    /// The notation that the parser accepts.
    pub const UNICODE: Self = Self {
        format_symbol: |symbol| symbol,
        format_name: |name| QuotedName(name).to_string(),
        format_value: Value::to_string,
    };

    /// The sentence that defines the target.
    pub fn format_sentence(&self, definition: &Definition, target: &Target, schema: &Schema) -> String {
        let format_symbol = self.format_symbol;
        let label = (self.format_name)(&target.label);
        let head = match parse_boolean(&target.positive) {
            Some(true) => format!("{label}(x)"),
            _ => format!("{label}(x,{})", (self.format_value)(&target.positive.as_str().into())),
        };
        let body = self.format_definition(definition, schema);
        format!("{}{head}{}{body}", format_symbol("∀x "), format_symbol(" ⇔ "))
    }

    pub(super) fn format_definition(&self, definition: &Definition, schema: &Schema) -> String {
        let rules: Vec<String> = definition.rules.iter().map(|rule| self.format_rule(rule, schema)).collect();
        if rules.is_empty() {
            (self.format_symbol)("false").to_owned()
        } else {
            rules.join((self.format_symbol)(" ∨ "))
        }
    }

    /// Calls `format` with this notation's syntax for expressions.
    fn with_syntax(&self, schema: &Schema, format: impl FnOnce(&ExpressionSyntax) -> String) -> String {
        format(&ExpressionSyntax {
            format_symbol: self.format_symbol,
            format_column: &|name| format!("{}(x)", (self.format_name)(name)),
            format_function: self.format_name,
            format_value: self.format_value,
            format_pattern: self.format_value,
            format_formula: &|formula| self.format_definition(formula, schema),
        })
    }

    pub fn format_rule(&self, rule: &Rule, schema: &Schema) -> String {
        let format_conjunct = |(lower, condition): (Option<(&Value, bool)>, &Condition)| {
            let lower = lower.map(|(low, is_strict)| {
                (self.format_value)(low)
                    + &self.with_syntax(schema, |syntax| condition.format_unit(syntax, low))
                    + (self.format_symbol)(if is_strict { " < " } else { " ≤ " })
            });
            lower.unwrap_or_default() + &self.format_condition(condition, schema)
        };
        let conjuncts: Vec<String> = rule.group_ranges().map(format_conjunct).collect();
        if conjuncts.is_empty() {
            (self.format_symbol)("true").to_owned()
        } else {
            conjuncts.join((self.format_symbol)(" ∧ "))
        }
    }

    pub(super) fn format_condition(&self, condition: &Condition, schema: &Schema) -> String {
        let predicate = self.format_predicate(&condition.test);
        if let Some(expression) = &condition.expression {
            return self
                .with_syntax(schema, |syntax| syntax.format_condition(condition, expression, &predicate));
        }
        let name = (self.format_name)(&condition.column);
        let Predicate::Equal(value) = &condition.test else { return format!("{name}(x){predicate}") };
        match find_polarity(schema, &condition.column, value) {
            Some(true) => format!("{name}(x)"),
            Some(false) => format!("{}{name}(x)", (self.format_symbol)("¬")),
            None => format!("{name}(x,{})", (self.format_value)(value)),
        }
    }

    /// The operator, with a leading space, and its operand.
    fn format_predicate(&self, predicate: &Predicate) -> String {
        let format_symbol = self.format_symbol;
        let values = Vec::from_iter(predicate.values().iter().map(self.format_value)).join(", ");
        let format_comparison = |operator| format!("{}{values}", format_symbol(operator));
        let format_membership = |operator| {
            format!("{}{}{values}{}", format_symbol(operator), format_symbol("{"), format_symbol("}"))
        };
        match predicate {
            Predicate::Equal(_) => format_comparison(" = "),
            Predicate::NotEqual(_) => format_comparison(" ≠ "),
            Predicate::Below(_) => format_comparison(" < "),
            Predicate::AtMost(_) => format_comparison(" ≤ "),
            Predicate::Above(_) => format_comparison(" > "),
            Predicate::AtLeast(_) => format_comparison(" ≥ "),
            Predicate::In(_) => format_membership(" ∈ "),
            Predicate::NotIn(_) => format_membership(" ∉ "),
            Predicate::Is(kind) => format_comparison(" is ") + &(self.format_value)(&kind.as_str().into()),
            Predicate::Missing => format_comparison(" is missing"),
            Predicate::Known => format_comparison(" is known"),
        }
    }
}

/// `Some(true)` if `column = value` can be written `P(x)`, `Some(false)` if `¬P(x)`. A missing value
/// satisfies the latter, so it applies only to a derived column that is never missing.
fn find_polarity(schema: &Schema, column: &str, value: &Value) -> Option<bool> {
    let attribute = schema.attribute(column).ok()?;
    let Scale::YesNo { yes, no } = &attribute.scale else { return None };
    let equals_value = |text: &str| attribute.normalize_text(text) == attribute.normalize_text(&value.text());
    equals_value(yes)
        .then_some(true)
        .or((equals_value(no) && attribute.is_derived() && !attribute.is_nullable()).then_some(false))
}

impl Definition {
    /// The definition as a first-order sentence, which [`Definition::parse`] reads back.
    pub fn first_order(&self, target: &Target, schema: &Schema) -> String {
        FirstOrderNotation::UNICODE.format_sentence(self, target, schema)
    }
}
