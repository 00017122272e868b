//! The block-parallel readers return the expected cells for any block boundaries and thread count.

use fastrand::Rng;
use ruleout::table::{RawTable, ReadOptions, TableOptions};

/// A random CSV cell in one of the first `form_count` forms. The last two forms need the scalar parser.
fn generate_cell(rng: &mut Rng, form_count: u8, value_count: u32) -> String {
    let value = rng.u32(..value_count);
    match rng.u8(..form_count) {
        0 => format!("{value}"),
        1 => format!("a longer text é{value}"),
        2 => String::new(),
        3 => format!("\"{value},;\t\""),
        4 => format!("\"say \"\"{value}\"\"\""),
        5 => "\"\"".to_owned(),
        6 => format!("\"{}\"", "line,\r\n\"\"\n".repeat(rng.usize(1..9))),
        _ => format!("{value}\" disk"),
    }
}

#[test]
fn delimited_reader_matches_the_csv_crate() {
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let (delimiter, line_ending) =
            ([",", ";", "\t"][rng.usize(..3)], ["\n", "\r\n", "\r"][rng.usize(..3)]);
        let (random_column_count, row_count) =
            (rng.usize(1..6), if seed % 10 == 0 { 40_000 } else { rng.usize(..300) });
        let (form_count, value_count, irregular_row_interval) =
            (rng.u8(1..=8), 1 << rng.u32(1..20), rng.u32(..2) * 5000);
        let mut text = String::new();
        for _ in 0..=row_count {
            let form_count = if rng.u32(..=irregular_row_interval) == 1 { 8 } else { form_count };
            let mut cells: Vec<String> =
                (0..random_column_count).map(|_| generate_cell(&mut rng, form_count, value_count)).collect();
            cells.insert(if text.is_empty() { 0 } else { rng.usize(..=random_column_count) }, "x".to_owned());
            if text.is_empty() {
                cells = (0..=random_column_count).map(|column| format!("c{column}")).collect();
            }
            text += &(cells.join(delimiter) + line_ending);
        }
        text.truncate(text.len() - rng.usize(..2) * line_ending.len());

        let mut reader =
            csv::ReaderBuilder::new().delimiter(delimiter.as_bytes()[0]).from_reader(text.as_bytes());
        let pool = rayon::ThreadPoolBuilder::new().num_threads(rng.usize(1..4)).build().unwrap();
        let options = ReadOptions { header: Some(true), ..ReadOptions::default() };
        let table = pool
            .install(|| RawTable::from_bytes(text.as_bytes(), &options))
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_eq!(
            (table.row_count(), table.names().len()),
            (row_count, random_column_count + 1),
            "seed {seed}"
        );
        for (row, record) in reader.records().enumerate() {
            let cells: Vec<_> =
                (0..=random_column_count).map(|column| table.cell(row, column).into_owned()).collect();
            assert_eq!(record.unwrap(), cells, "seed {seed}, row {row}");
        }
    }
}

#[test]
fn line_numbers_account_for_blocks_empty_lines_and_quoted_line_endings() {
    let valid_lines = format!("note,size,ok\r\n{}", "a,1,yes\r\n\r\n\"b\nc\",2,no\r\n".repeat(30_000));
    let error = RawTable::from_csv(&format!("{valid_lines}a,1\r\n")).unwrap_err();
    assert!(error.to_string().starts_with("line 120002: the row has 2 cells"), "{error}");
    let table = RawTable::from_csv(&format!("{valid_lines}a,x,no\r\n")).unwrap();
    assert!(
        table.examples(&TableOptions::default()).unwrap_err().to_string().starts_with("line 120002: \"x\"")
    );
}

#[test]
fn high_cardinality_column_with_late_duplicates_keeps_every_value() {
    let rows = (0..600_000).map(|row| format!("{},{},yes\n", row % 70_000, row.min(300)));
    let table = RawTable::from_csv(&("cycle,early,ok\n".to_owned() + &rows.collect::<String>())).unwrap();
    assert!((0..600_000).all(|row| table.cell(row, 0) == (row % 70_000).to_string()));
    let examples = table.examples(&TableOptions::default()).unwrap();
    assert_eq!(
        Vec::from_iter(examples.table().columns().iter().map(|column| column.distinct_count())),
        [70_000, 301]
    );
}

#[test]
fn sparse_rows_are_independent_of_batch_boundaries() {
    let mut rng = Rng::with_seed(1);
    // Columns 0 and 5 are always present. Any other column first appears after row `9000 * column`.
    let mut generate_value = |row: usize, column: usize| {
        (column.is_multiple_of(5) || row > 9000 * column && rng.bool()).then(|| rng.u32(1..2 << (4 * column)))
    };
    let rows: Vec<Vec<_>> =
        (0..60_000).map(|row| (0..6).map(|column| generate_value(row, column)).collect()).collect();
    let format_rows = |format_entry: fn(usize, u32) -> String| {
        let format_row = |row: &Vec<Option<u32>>| {
            let entries =
                row.iter().enumerate().filter_map(|(column, cell)| Some(format_entry(column, (*cell)?)));
            format!("{{{}}}\r\n", Vec::from_iter(entries).join(", "))
        };
        rows.iter().map(format_row).collect::<String>()
    };
    let header: String = (0..6).map(|column| format!("@attribute c{column} numeric\n")).collect();
    let arff =
        format!("@relation r\n{header}@data\n") + &format_rows(|column, cell| format!("{column} {cell}"));
    let json = format_rows(|column, cell| format!("\"c{column}\": {cell}"));
    for (text, default_value, thread_count) in [(&arff, "0", 2), (&json, "", 1), (&json, "", 3)] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
        let read_table =
            |text: &str| pool.install(|| RawTable::from_bytes(text.as_bytes(), &ReadOptions::default()));
        let table = read_table(text).unwrap();
        assert_eq!(table.row_count(), rows.len());
        for (index, name) in table.names().iter().enumerate() {
            let entries = rows.iter().map(|row| row[name[1..].parse::<usize>().unwrap()]);
            let expected = entries.map(|cell| cell.map_or(default_value.to_owned(), |cell| cell.to_string()));
            assert!(expected.eq((0..rows.len()).map(|row| table.cell(row, index))), "{name}");
        }
        assert_eq!([&table.names()[0], &table.names()[5]], ["c0", "c5"]);
        let error = read_table(&format!("{text}{{9")).unwrap_err();
        assert!(error.to_string().starts_with(&format!("line {}:", text.lines().count() + 1)), "{error}");
    }
}
