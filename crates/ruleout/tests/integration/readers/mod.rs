//! Properties that each reader satisfies on arbitrary bytes, shared by the mutation tests and the fuzz targets.

#![allow(dead_code, reason = "each fuzz target uses one reader")]

use ruleout::logic::Definition;
use ruleout::model::Model;
use ruleout::search::Budget;
use ruleout::table::{Examples, Knowledge, RawTable, ReadOptions, TableOptions};

/// A table with one column of each type.
pub const SAMPLE_TABLE: &str = "\
age,plan,vip,joined,version,`odd name`,eligible
70,gold,yes,2024-01-31,3.10,a,yes
30,basic,no,2023-05-01,3.9,A,no
,gold,no,2024-02-29,3.9.1,?,no
";

/// Printing and reparsing a valid formula preserves the rows that it covers.
pub fn check_formula(bytes: &[u8]) {
    let examples = Examples::from_csv(SAMPLE_TABLE).unwrap();
    let Ok(definition) = Definition::parse(&String::from_utf8_lossy(bytes), examples.schema()) else {
        return;
    };
    let reparsed = Definition::parse(&definition.to_string(), examples.schema()).unwrap();
    assert_eq!(
        examples.table().evaluate_definition(&reparsed).unwrap(),
        examples.table().evaluate_definition(&definition).unwrap()
    );
}

/// Applying the inferred schema to the same table reproduces its values and labels.
pub fn check_table(format: &str, bytes: &[u8]) {
    let options = ReadOptions { format: Some(format.to_owned()), ..ReadOptions::default() };
    let Ok(table) = RawTable::from_bytes(bytes, &options) else { return };
    let Ok(examples) = table.clone().examples(&TableOptions::default()) else { return };
    assert_eq!(examples.row_count() + examples.summary().unlabelled, table.row_count());
    let reparsed = table.examples_with_schema(examples.schema(), &examples.summary().target).unwrap();
    assert_eq!(reparsed.table(), examples.table());
    assert_eq!(reparsed.labels(), examples.labels());
}

/// Parsing and applying a knowledge file never panics.
pub fn check_knowledge(bytes: &[u8]) {
    let Ok(knowledge) = Knowledge::parse(&String::from_utf8_lossy(bytes)) else { return };
    knowledge.schema().ok();
    RawTable::from_csv(SAMPLE_TABLE)
        .unwrap()
        .examples(&TableOptions { knowledge, ..TableOptions::default() })
        .ok();
}

/// A valid model can be saved and reloaded, and predicts without a panic.
pub fn check_model(bytes: &[u8]) {
    let Ok(model) = Model::from_json(bytes) else { return };
    Model::from_json(model.to_json()).unwrap();
    model.predict(&RawTable::from_csv(SAMPLE_TABLE).unwrap(), &Budget::default()).ok();
}
