//! Maps a row index to its file and line, for error messages.

/// A run of rows on consecutive lines of one source. `first_row` is relative to the source.
#[derive(Debug, Clone, Copy)]
struct LineRun {
    first_row: usize,
    first_line: usize,
}

/// One of the files or frames that were concatenated into a table.
#[derive(Debug, Clone, Default)]
struct RowSource {
    first_row: usize,
    name: Option<String>,
    /// Empty for a source that has no lines.
    runs: Vec<LineRun>,
}

/// The source and line number of every row, run-length encoded.
#[derive(Debug, Clone)]
pub(super) struct SourceMap {
    sources: Vec<RowSource>,
    /// For each skipped row of empty cells, the number of data rows before it.
    pub empty_rows: Vec<u32>,
}

impl Default for SourceMap {
    fn default() -> Self {
        Self { sources: vec![RowSource::default()], empty_rows: Vec::new() }
    }
}

impl SourceMap {
    /// Records that `row` of the first source is on `line`. An unrecorded row is on the line after its predecessor.
    pub fn record_line(&mut self, row: usize, line: usize) {
        let runs = &mut self.sources[0].runs;
        if runs.last().is_none_or(|run| run.first_line + row != line + run.first_row) {
            runs.push(LineRun { first_row: row, first_line: line });
        }
    }

    /// Inserts a row on `line` before the other rows of the first source.
    pub fn prepend_row(&mut self, line: usize) {
        let runs = &mut self.sources[0].runs;
        runs.iter_mut().for_each(|run| run.first_row += 1);
        runs.insert(0, LineRun { first_row: 0, first_line: line });
        self.empty_rows.iter_mut().for_each(|position| *position += 1);
    }

    /// The map of the table once its `empty_rows` are reinserted.
    pub fn with_empty_rows(&self) -> Self {
        let shift_row =
            |row: usize| row + self.empty_rows.partition_point(|&position| position as usize <= row);
        let mut sources = self.sources.clone();
        for (index, source) in sources.iter_mut().enumerate() {
            let start = std::mem::take(&mut source.first_row);
            if index > 0 {
                source.first_row = shift_row(start);
            }
            for run in &mut source.runs {
                run.first_row = shift_row(start + run.first_row) - source.first_row;
            }
        }
        Self { sources, empty_rows: Vec::new() }
    }

    /// Sets the name of the first source.
    pub fn set_name(&mut self, name: String) {
        self.sources[0].name = Some(name);
    }

    /// The name of the first source.
    pub fn name(&self) -> Option<&str> {
        self.sources[0].name.as_deref()
    }

    /// Appends `other`, whose first row has the index `row_offset` in the concatenated table.
    pub fn append(&mut self, row_offset: usize, other: Self) {
        self.empty_rows.extend(other.empty_rows.iter().map(|position| position + row_offset as u32));
        let shift_source =
            |source: RowSource| RowSource { first_row: row_offset + source.first_row, ..source };
        self.sources.extend(other.sources.into_iter().map(shift_source));
    }

    /// The location of `row`, such as "members.csv: line 12".
    pub fn locate_row(&self, row: usize) -> String {
        let source = &self.sources[self.sources.partition_point(|source| source.first_row <= row) - 1];
        let local_row = row - source.first_row;
        let run_count = source.runs.partition_point(|run| run.first_row <= local_row);
        let position = match source.runs[..run_count].last() {
            Some(run) => format!("line {}", run.first_line + local_row - run.first_row),
            None => format!("row {}", 1 + if source.name.is_some() { local_row } else { row }),
        };
        source.name.iter().map(|name| format!("{name}: ")).chain([position]).collect()
    }
}
