//! A list of items as options: one column for each, in which the item is `absent` or `present`.

use std::path::Path;

use foldhash::HashSet;

use super::Session;
use crate::table::{Knowledge, RawTable, TableOptions};
use crate::{Error, Flag, Result, message};

const MAX_ITEM_COUNT: usize = 5_000;

/// Reads one item from each line of the UTF-8 file at `path` that is not blank.
pub fn read_items(path: &Path) -> Result<Vec<String>> {
    let text = std::fs::read_to_string(path).map_err(|cause| Error::io("read", path, &cause))?;
    let lines = text.trim_start_matches('\u{feff}').lines();
    Ok(lines.filter(|line| !line.trim().is_empty()).map(str::to_owned).collect())
}

impl Session {
    /// Starts a search over the subsets of `items`, or resumes it from the runs in `table`.
    ///
    /// ```
    /// use ruleout::ask::{AskOptions, Session};
    ///
    /// let tests = Vec::from_iter((0..20).map(|index| format!("test_{index}")));
    /// let mut session = Session::open_items(tests, None, &Default::default())?;
    /// let options = AskOptions::default();
    /// while let Some(experiment) = session.next(&options, 1).pop() {
    ///     let fails = experiment.items.iter().flatten().any(|test| test == "test_7");
    ///     session.answer(experiment, fails.into())?;
    /// }
    /// assert_eq!(session.finding(&options)?.item_causes.unwrap()[0].present, ["test_7"]);
    /// # Ok::<(), ruleout::Error>(())
    /// ```
    pub fn open_items(items: Vec<String>, table: Option<&RawTable>, options: &TableOptions) -> Result<Self> {
        if items.is_empty() {
            return Err(Error::input("the list of items is empty"));
        }
        if items.len() > MAX_ITEM_COUNT {
            return Err(Error::limit(format!(
                "there are {} items, over the limit of {MAX_ITEM_COUNT}",
                items.len()
            ))
            .hint("list groups of them first, such as files instead of tests"));
        }
        if !options.ignore.is_empty() {
            return Err(Error::input(message![
                Flag::new("ignore"),
                " does not apply to ",
                Flag::new("items")
            ])
            .hint("remove the item from the list"));
        }
        let names = name_columns(&items, options.label.as_deref().unwrap_or("fails"));
        let table_names = HashSet::from_iter(table.iter().flat_map(|table| table.names()));
        if let Some(name) = names.iter().find(|name| table.is_some() && !table_names.contains(name)) {
            return Err(Error::input(format!("the table of runs has no column for the item {name:?}"))
                .hint("a table belongs to one list of items; start a new one"));
        }
        // Without control characters, a JSON string is also a TOML string.
        let declare_column = |name: &String| {
            format!("columns.{}.values = ['absent', 'present']\n", serde_json::Value::from(name.as_str()))
        };
        let knowledge = Knowledge::parse(&String::from_iter(names.iter().map(declare_column)))?;
        let mut session = Self::open(table, None, &TableOptions { knowledge, ..options.clone() })?;
        for (step, configuration) in session.steps.iter_mut().zip(&session.configurations) {
            step.item_count = configuration.as_ref().map(|levels| levels.iter().sum::<u64>() as usize);
        }
        session.domain.items = Some(items);
        Ok(session)
    }
}

/// A column name for each item, distinct from the others and from `label` even if case and spacing are ignored.
fn name_columns(items: &[String], label: &str) -> Vec<String> {
    let mut used_names = HashSet::from_iter([label.to_lowercase(), "fails".to_owned()]);
    Vec::from_iter(items.iter().enumerate().map(|(index, item)| {
        let words = item.split(|character: char| character.is_whitespace() || character.is_control());
        let mut name = Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ");
        // A header of numbers would be read as data, and a line that starts with `#` as a comment.
        if !name.contains(char::is_alphabetic) || name.starts_with('#') {
            name = format!("item {name}").trim_end().to_owned();
        }
        while !used_names.insert(name.to_lowercase()) {
            name += &format!(" ({})", index + 1);
        }
        name
    }))
}
