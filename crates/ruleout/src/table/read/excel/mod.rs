//! Reads a table from an Excel or OpenDocument workbook, selecting the sheet and the cell range.

mod cell_range;
mod cells;
mod load;
mod table;
mod worksheet;

use std::io::Cursor;

use calamine::{Reader, SheetType, SheetVisible};

use super::stream::to_read_error;
use crate::logic::find_by_name;
use crate::table::{RawTable, ReadOptions};
use crate::{Error, Flag, Result, message};
use cell_range::CellRange;

/// The maximum number of a sheet's table ranges that a warning lists.
const MAX_LISTED_RANGE_COUNT: usize = 12;

/// Reads the table that `options` selects, or else the first table of the first visible sheet that has one.
pub(super) fn read_workbook(contents: &[u8], options: &ReadOptions) -> Result<RawTable> {
    let (checksums, table) =
        rayon::join(|| load::verify_checksums(contents), || read_selected_table(contents, options));
    checksums.and(table)
}

fn read_selected_table(contents: &[u8], options: &ReadOptions) -> Result<RawTable> {
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(contents)).map_err(|cause| {
        if contents.starts_with(b"PK") {
            Error::input("this is a ZIP archive, not a workbook").hint("extract the table from it first")
        } else {
            to_read_error(cause).hint("if it is a workbook, remove its password")
        }
    })?;
    let mut sheets = workbook.sheets_metadata().to_vec();
    match &options.sheet {
        Some(name) => {
            sheets = vec![sheets.remove(find_by_name(&sheets, name, |sheet| &sheet.name, "sheet")?)]
        }
        None => {
            sheets.retain(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet)
        }
    }
    let mut selected: Option<(&str, RawTable)> = None;
    for name in sheets.iter().map(|sheet| &sheet.name) {
        let sheet = load::load_worksheet(&mut workbook, name, contents)?;
        let table_ranges = sheet.detect_tables();
        let has_explicit_range = options.range.is_some() && sheets.len() == 1;
        if table_ranges.is_empty() && !has_explicit_range && (sheets.len() > 1 || sheet.cells.is_empty()) {
            continue;
        }
        if let Some((selected_name, table)) = &mut selected {
            table.warnings.push(message![
                format!("several sheets hold tables; read {selected_name:?}, and "),
                Flag::new("sheet").with_text(name),
                " reads the next",
            ]);
            break;
        }
        let range = match &options.range {
            Some(range) => CellRange::parse(range)?,
            None => table_ranges.first().cloned().unwrap_or_else(|| sheet.get_used_range()),
        };
        let mut table = sheet.read_table(&range, options)?;
        if table_ranges.len() > 1 && options.range.is_none() {
            let listed_ranges: Vec<String> =
                table_ranges.iter().take(MAX_LISTED_RANGE_COUNT).map(CellRange::to_string).collect();
            table.warnings.push(message![
                format!(
                    "the sheet {name:?} holds {} tables ({})",
                    table_ranges.len(),
                    listed_ranges.join(", ")
                ),
                "; read the first, and ",
                Flag::new("range").with_text(&listed_ranges[1]),
                " reads the next",
            ]);
        }
        selected = Some((name, table));
    }
    selected.map(|(_, table)| table).ok_or_else(|| {
        Error::input("no table was found").hint(message![
            "select it with ",
            Flag::new("sheet"),
            " and ",
            Flag::new("range")
        ])
    })
}
