//! The Prolog and TPTP symbols for columns. A model and a table with the same schema get the same symbols.

use foldhash::HashMap;

pub(super) use crate::logic::prolog::is_bare_atom;
use crate::logic::{Schema, Target, Value, parse_boolean};

/// A symbol for each column and for the label, not yet quoted.
pub(super) struct SymbolTable {
    pub columns: Vec<String>,
    pub label: String,
}

impl SymbolTable {
    /// Names are lowercased unless that makes two collide. A reserved name gets a trailing underscore.
    pub fn new(schema: &Schema, target: &Target, is_reserved: fn(&str) -> bool) -> Self {
        let names = || schema.columns.iter().map(|column| &column.name);
        let mut name_counts: HashMap<String, usize> = HashMap::default();
        names()
            .chain([&target.label])
            .for_each(|name| *name_counts.entry(name.to_lowercase()).or_default() += 1);
        let build_symbol = |name: &String| {
            let lowercase = name.to_lowercase();
            let symbol = if name_counts[&lowercase] == 1 { lowercase } else { name.clone() };
            if is_reserved(&symbol) { symbol + "_" } else { symbol }
        };
        Self { columns: names().map(build_symbol).collect(), label: build_symbol(&target.label) }
    }
}

/// A comment line that names the positive label, or nothing if that label is a keyword for true.
pub(super) fn format_label_comment(symbol: &str, target: &Target) -> String {
    match parse_boolean(&target.positive) {
        Some(true) => String::new(),
        _ => {
            let value = Value::from(target.positive.as_str()).to_string();
            let ascii = value.chars().map(|character| {
                if character.is_ascii() {
                    character.to_string()
                } else {
                    character.escape_unicode().to_string()
                }
            });
            format!("% {symbol}(X) says that the label of X is {}.\n", ascii.collect::<String>())
        }
    }
}
