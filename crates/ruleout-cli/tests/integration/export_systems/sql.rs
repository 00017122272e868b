//! SQL in SQLite, DuckDB, PostgreSQL and MariaDB.

use ruleout::export::{Dialect, Format};
use ruleout::logic::Definition;
use ruleout::model::Model;
use ruleout::table::Examples;

use super::fixture::{COLUMNS, Case, ColumnType, FIXTURE, assert_all_agree};
use super::servers::Server;
use super::{is_installed, run_command};
use crate::common::TempDirectory;

const TIME_ZONES: [&str; 3] = ["UTC", "America/New_York", "Asia/Kolkata"];

/// The statements that create the table `t` of the new rows, with typed columns.
fn build_table_script(database: Dialect) -> String {
    use ColumnType::*;
    let is_mysql = database == Dialect::MySql;
    let format_column = |(name, column_type, _): (&str, ColumnType, &str)| {
        let sql_type = match (column_type, database) {
            (Text, _) => "TEXT",
            (Boolean, _) => "BOOLEAN",
            (Double, _) => "DOUBLE PRECISION",
            (Single, _) => "FLOAT4",
            (Integer, _) => "INTEGER",
            (Date, _) => "DATE",
            (Timestamp | ZonedTimestamp, Dialect::MySql) => "DATETIME(6)",
            (Timestamp, _) => "TIMESTAMP",
            (ZonedTimestamp, _) => "TIMESTAMPTZ",
            (Time | Duration, Dialect::MySql) => "TIME(6)",
            (Time, _) => "TIME",
            (Duration, _) => "INTERVAL",
        };
        if is_mysql {
            format!("`{name}` {sql_type}")
        } else {
            format!("\"{}\" {sql_type}", name.replace('"', "\"\""))
        }
    };
    let mut script =
        format!("CREATE TABLE t (row_index INTEGER, {});\n", COLUMNS.map(format_column).join(", "));
    for (index, row) in FIXTURE.new_rows.iter().enumerate() {
        let format_literal =
            |(&cell, (_, column_type, _)): (&&str, (_, ColumnType, _))| match (cell, column_type) {
                ("", _) if column_type != Text || index % 2 == 0 => "NULL".to_owned(),
                ("NA" | "?", Double | Integer) => "NULL".to_owned(),
                ("NaN", _) if is_mysql => "NULL".to_owned(),
                (_, Boolean) => (cell == "yes").to_string(),
                (_, ZonedTimestamp) if is_mysql => {
                    format!("CONVERT_TZ('{}', '{}', '+00:00')", &cell[..19], &cell[19..])
                }
                _ if is_mysql => format!("'{}'", cell.replace('\'', "''").replace('\\', "\\\\")),
                _ => format!("'{}'", cell.replace('\'', "''")),
            };
        let cells = Vec::from_iter(row.iter().zip(COLUMNS).map(format_literal));
        script += &format!("INSERT INTO t VALUES ({index}, {});\n", cells.join(", "));
    }
    script
}

/// Asserts that each case agrees when `run_script` runs its SQL in `dialect`, after the statements `setup`.
fn assert_dialect_agrees(
    cases: &[&Case],
    dialect: Dialect,
    setup: &str,
    run_script: impl Fn(&str) -> Result<String, String>,
) {
    let queries = cases.iter().map(|case| {
        format!("SELECT {} FROM t ORDER BY row_index;\n", case.export(Format::Sql, dialect).unwrap())
    });
    let system = format!("{dialect:?} after {}", setup.lines().last().unwrap_or_default());
    let output = run_script(&(setup.to_owned() + "\n" + &queries.collect::<String>()));
    assert_all_agree(cases, &output.unwrap_or_else(|error| panic!("{system}: {error}")), &system);
}

fn list_cases() -> Vec<&'static Case> {
    FIXTURE.cases.iter().collect()
}

fn run_sqlite(time_zone: &str, script: &str) -> Result<String, String> {
    let scratch = TempDirectory::new();
    let read = format!(".read '{}'", scratch.write_file("script.sql", script));
    run_command(&["env", &format!("TZ={time_zone}"), "sqlite3", "-bail", ":memory:", &read])
}

fn run_duckdb(script: &str) -> Result<String, String> {
    const PROGRAM: &str = "import duckdb, sys
for statement in duckdb.extract_statements(open(sys.argv[1]).read()):
    rows = duckdb.execute(statement).fetchall()
    if statement.type == duckdb.StatementType.SELECT:
        for row in rows: print(row[0])";
    let scratch = TempDirectory::new();
    run_command(&["python3", "-c", PROGRAM, &scratch.write_file("script.sql", script)])
}

/// The query for `formula` on the table `t`, whose columns have the types of those in `training_csv`.
fn build_query(training_csv: &str, formula: &str, dialect: Dialect) -> String {
    let examples = Examples::from_csv(training_csv).unwrap();
    let model = Model::of_definition(&examples, &Definition::parse(formula, examples.schema()).unwrap());
    let sql = Case { model, probability: false, expected: Vec::new() }.export(Format::Sql, dialect);
    format!("SELECT {} FROM t;", sql.unwrap())
}

const PEOPLE: &str = "age,plan,2019,born,y\n70,gold,a,1950-01-02,yes\n40,tin,b,1980-03-04,no\n";

#[test]
fn sqlite_agrees_with_predict_on_typed_and_imported_tables() {
    if !is_installed(&["sqlite3", "--version"]) {
        return;
    }
    let scratch = TempDirectory::new();
    let import = format!(
        ".import --csv '{}' imported\nCREATE VIEW t AS SELECT rowid AS row_index, * FROM imported;",
        scratch.write_file("new.csv", &FIXTURE.new_csv)
    );
    let mut cases = list_cases();
    cases.retain(|case| match case.export(Format::Sql, Dialect::Sqlite) {
        Ok(_) => true,
        Err(error) => {
            assert!(case.describe().contains("wait") && error.to_string().contains("durations"), "{error}");
            false
        }
    });
    for time_zone in TIME_ZONES {
        for dialect in [Dialect::Portable, Dialect::Sqlite] {
            for setup in [&build_table_script(Dialect::Sqlite), &import] {
                assert_dialect_agrees(&cases, dialect, setup, |script| run_sqlite(time_zone, script));
            }
        }
    }
}

#[test]
fn sqlite_fails_on_an_absent_column_or_a_formatted_value() {
    if !is_installed(&["sqlite3", "--version"]) {
        return;
    }
    for dialect in [Dialect::Portable, Dialect::Sqlite] {
        let run_query = |columns: &str, formula| {
            let query = build_query(PEOPLE, formula, dialect);
            run_sqlite("UTC", &format!("CREATE TABLE t AS SELECT {columns};\n{query}"))
        };
        for formula in ["age >= 65", "age is missing", "plan != gold", "`2019` = a", "born < 1960-01-01"] {
            assert!(run_query("1 AS other", formula).unwrap_err().contains("column"), "{formula}");
        }
        for age in ["'1,234'", "'$70'", "'70-'"] {
            assert!(
                run_query(&format!("{age} AS age"), "age >= 65").unwrap_err().contains("wrong type"),
                "{age}"
            );
        }
        for born in ["'02/01/1950'", "1950", "-631065600"] {
            let result = run_query(&format!("{born} AS born"), "born < 1960-01-01");
            assert!(result.unwrap_err().contains("wrong type"), "{born}");
        }
        // A cell that equals the name of its column is not mistaken for an absent column.
        assert_eq!(run_query("'plan' AS plan", "plan != gold").unwrap(), "1\n");
    }
}

#[test]
fn duckdb_agrees_with_predict() {
    if !is_installed(&["python3", "-c", "import duckdb"]) {
        return;
    }
    for time_zone in TIME_ZONES {
        let setup = format!("{}SET TimeZone = '{time_zone}';", build_table_script(Dialect::DuckDb));
        for dialect in [Dialect::Portable, Dialect::DuckDb] {
            assert_dialect_agrees(&list_cases(), dialect, &setup, run_duckdb);
        }
    }
}

#[test]
fn postgresql_agrees_with_predict_and_rejects_the_portable_dialect() {
    let Some(server) = Server::start_postgresql() else { return };
    server.run_script(&build_table_script(Dialect::PostgreSql)).unwrap();
    for (time_zone, date_style) in TIME_ZONES.into_iter().zip(["ISO", "German", "SQL, DMY"]) {
        let setup = format!("SET TimeZone = '{time_zone}'; SET DateStyle = '{date_style}';");
        assert_dialect_agrees(&list_cases(), Dialect::PostgreSql, &setup, |script| server.run_script(script));
    }
    assert_rejects_portable_dialect(&server, "");
}

#[test]
fn mariadb_agrees_with_predict_and_rejects_what_it_would_misread() {
    let Some(server) = Server::start_mariadb() else { return };
    let table_script = build_table_script(Dialect::MySql);
    server.run_script(&format!("CREATE DATABASE d CHARACTER SET utf8mb4; USE d;\n{table_script}")).unwrap();
    for (offset, mode) in [("+00:00", ""), ("-05:00", "NO_BACKSLASH_ESCAPES"), ("+05:30", "ANSI")] {
        let setup = format!("USE d; SET time_zone = '{offset}', sql_mode = '{mode}';");
        assert_dialect_agrees(&list_cases(), Dialect::MySql, &setup, |script| server.run_script(script));
    }
    assert_rejects_portable_dialect(&server, "USE d;");
    for (columns, formula) in
        [("'1,234' AS age", "age >= 65"), ("'1950-01-02T10:00+02:00' AS born", "born < 1960-01-01")]
    {
        let query = build_query(PEOPLE, formula, Dialect::MySql);
        let result =
            server.run_script(&format!("USE d; CREATE TEMPORARY TABLE t SELECT {columns};\n{query}"));
        assert!(result.unwrap_err().contains("another format"), "{columns}");
    }
}

fn assert_rejects_portable_dialect(server: &Server, setup: &str) {
    for case in FIXTURE.cases.iter().step_by(4) {
        let sql = case.export(Format::Sql, Dialect::Portable).unwrap();
        let is_constant = !sql.contains("CASE");
        assert_eq!(server.run_script(&format!("{setup} SELECT {sql} FROM t;")).is_ok(), is_constant, "{sql}");
    }
}
