//! Loads a sheet's cells together with what the library reports apart from them: percentages, merges and formulas.

use std::io::{self, BufReader, Cursor};

use calamine::{Cell, Data, DataRef, Dimensions, Range, Reader, Sheets, Style, Xlsx};
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::cells::format_percentage;
use super::worksheet::Worksheet;
use crate::table::read::stream::to_read_error;
use crate::{Error, Result};

type Contents<'a> = Cursor<&'a [u8]>;

/// Verifies the CRC-32 of each member of a zipped workbook. The library stops reading a sheet before its checksum.
pub(super) fn verify_checksums(contents: &[u8]) -> Result<()> {
    let Ok(mut archive) = ZipArchive::new(Cursor::new(contents)) else { return Ok(()) };
    for index in 0..archive.len() {
        io::copy(&mut archive.by_index(index).map_err(to_read_error)?, &mut io::sink()).map_err(|cause| {
            Error::input(format!("the workbook is damaged: its checksum fails ({cause})"))
                .hint("get another copy of it")
        })?;
    }
    Ok(())
}

pub(super) fn load_worksheet(
    workbook: &mut Sheets<Contents>,
    name: &str,
    contents: &[u8],
) -> Result<Worksheet> {
    if let Sheets::Xlsx(workbook) = workbook {
        return load_xlsx_worksheet(workbook, name).map_err(to_read_error);
    }
    let cells = workbook.worksheet_range(name).map_err(to_read_error)?;
    let mut sheet = Worksheet { cells, ..Worksheet::default() };
    match workbook {
        Sheets::Xls(workbook) => {
            sheet.merged_ranges = workbook.merge_cells_by_sheet_name(name).map_err(to_read_error)?
        }
        Sheets::Xlsb(workbook) => {
            sheet.merged_ranges = workbook.merge_cells_by_sheet_name(name).map_err(to_read_error)?
        }
        _ => annotate_ods_worksheet(&mut sheet, name, contents).map_err(to_read_error)?,
    }
    Ok(sheet)
}

type LoadResult<T> = Result<T, Box<dyn std::error::Error>>;

fn load_xlsx_worksheet(workbook: &mut Xlsx<Contents>, name: &str) -> LoadResult<Worksheet> {
    let mut reader = workbook.worksheet_cells_reader(name)?;
    let is_percentage: Vec<bool> = reader.styles().iter().map(is_percentage_style).collect();
    let (mut cells, mut has_empty_element) = (Vec::new(), false);
    while let Some((cell, style_index)) = reader.next_cell_with_style_id()? {
        match cell.get_value() {
            DataRef::Empty => has_empty_element = true,
            DataRef::Float(fraction) if is_percentage.get(style_index) == Some(&true) => {
                cells.push(Cell::new(cell.get_position(), format_percentage(*fraction)));
            }
            value => cells.push(Cell::new(cell.get_position(), value.clone().into())),
        }
    }
    drop(reader);
    let cell_count = cells.len();
    let mut sheet = Worksheet { cells: Range::from_sparse(cells)?, ..Worksheet::default() };
    // Each of these parses the sheet again, and can only explain an empty cell.
    if cell_count < sheet.get_used_range().count_cells() {
        sheet.merged_ranges = workbook.merge_cells_by_sheet_name(name)?;
    }
    if has_empty_element {
        let mut reader = workbook.worksheet_cells_reader(name)?;
        while let Some(cell) = reader.next_cell_with_formula_metadata()? {
            if cell.formula.is_some() && cell.value == DataRef::Empty {
                sheet.uncalculated_cells.push(cell.pos);
            }
        }
    }
    Ok(sheet)
}

/// Whether the number format multiplies by 100. A `%` that is quoted or escaped is only displayed.
fn is_percentage_style(style: &Style) -> bool {
    let format_code = style.number_format.as_ref().map_or("", |format| &format.format_code);
    let mut unquoted_parts = format_code.split('"').step_by(2);
    unquoted_parts
        .any(|part| part.match_indices('%').any(|(index, _)| !part[..index].ends_with(['\\', '_', '*'])))
}

/// Reads the percentages and merges of an OpenDocument sheet from the attributes of its cells.
fn annotate_ods_worksheet(sheet: &mut Worksheet, name: &str, contents: &[u8]) -> LoadResult<()> {
    let mut archive = ZipArchive::new(Cursor::new(contents))?;
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(archive.by_name("content.xml")?));
    let get_attribute = |element: &BytesStart, key: &str| {
        let attribute = element.try_get_attribute(key).ok()??;
        Some(quick_xml::escape::unescape(&attribute.value).ok()?.into_owned())
    };
    let get_count = |element: &BytesStart, key| {
        get_attribute(element, key).and_then(|count| count.parse().ok()).unwrap_or(1_u32).max(1)
    };
    let used_range = sheet.get_used_range();
    let (mut buffer, mut is_selected_sheet, mut rows, mut columns) = (Vec::new(), false, 0..0_u32, 0..0_u32);
    loop {
        buffer.clear();
        let element = match reader.read_event_into(&mut buffer)? {
            Event::Start(element) | Event::Empty(element) => element,
            Event::Eof => return Ok(()),
            _ => continue,
        };
        match element.name().as_ref() {
            "table:table" => {
                is_selected_sheet = get_attribute(&element, "table:name").as_deref() == Some(name)
            }
            "table:table-row" if is_selected_sheet => {
                rows = rows.end..rows.end.saturating_add(get_count(&element, "table:number-rows-repeated"));
                columns = 0..0;
            }
            "table:table-cell" | "table:covered-table-cell" if is_selected_sheet => {
                columns = columns.end
                    ..columns.end.saturating_add(get_count(&element, "table:number-columns-repeated"));
                let start = (rows.start, columns.start);
                let end = (
                    start.0.saturating_add(get_count(&element, "table:number-rows-spanned") - 1),
                    start.1.saturating_add(get_count(&element, "table:number-columns-spanned") - 1),
                );
                sheet.merged_ranges.extend((start != end).then_some(Dimensions { start, end }));
                if get_attribute(&element, "office:value-type").as_deref() == Some("percentage") {
                    for row in rows.start..rows.end.min(used_range.rows.end) {
                        for column in columns.start..columns.end.min(used_range.columns.end) {
                            if let Some(&Data::Float(fraction)) = sheet.cells.get_value((row, column)) {
                                sheet.cells.set_value((row, column), format_percentage(fraction));
                            }
                        }
                    }
                }
            }
            _ => {}
        }
    }
}
