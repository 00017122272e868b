//! Orange's three-line header, whose second line has the type of each column and whose third has its role.

use crate::logic::{Attribute, QuotedName, Scale};
use crate::table::RawTable;
use crate::{Flag, message};

#[derive(Clone, Copy, PartialEq)]
enum ColumnRole {
    Feature,
    Class,
    Weight,
    /// A `meta` or `ignore` column, which Orange does not learn from.
    Excluded,
}

/// The type, if the header states one that is not inferred, and the role of each column.
pub(super) struct OrangeHeader(Vec<(Option<Scale>, ColumnRole)>);

impl OrangeHeader {
    /// The number of records below the column names.
    pub const RECORD_COUNT: usize = 2;

    /// Parses the `records` below `column_count` names. `None` if they could be data.
    pub fn parse(records: &[Vec<String>], column_count: usize) -> Option<Self> {
        let [types, roles, ..] = records else { return None };
        let mut keyword_count = 0;
        let parse_column = |index: usize| {
            let get_cell =
                |record: &Vec<String>| record.get(index).map_or(String::new(), |cell| cell.trim().to_owned());
            let (is_keyword, scale) = match get_cell(types).as_str() {
                "c" | "continuous" => (true, Some(Scale::Number)),
                "d" | "discrete" | "s" | "string" | "text" => (true, Some(Scale::Text)),
                "t" | "time" => (true, None),
                "" => (false, None),
                // A discrete column may list its values.
                values if values.contains(' ') => (false, Some(Scale::Text)),
                _ => return None,
            };
            keyword_count += usize::from(is_keyword);
            let mut role = ColumnRole::Feature;
            for flag in get_cell(roles).split_whitespace().filter(|flag| !flag.contains('=')) {
                role = match flag {
                    "c" | "class" => ColumnRole::Class,
                    "w" | "weight" => ColumnRole::Weight,
                    "m" | "meta" | "i" | "ignore" => ColumnRole::Excluded,
                    _ => return None,
                };
            }
            Some((scale, role))
        };
        let columns: Vec<_> = (0..column_count).map(parse_column).collect::<Option<_>>()?;
        let has_feature = columns.iter().any(|column| column.1 == ColumnRole::Feature);
        let has_class = roles.iter().any(|role| role.trim() == "class");
        (has_feature && (has_class || keyword_count > 0 && column_count > 1)).then_some(Self(columns))
    }

    /// Applies the header to `table`, whose columns are the fields at `field_indices`. The class becomes the last.
    pub fn apply(&self, table: RawTable, field_indices: &[usize]) -> RawTable {
        let declarations = field_indices.iter().map(|&index| &self.0[index]);
        let mut columns: Vec<_> = table.names.into_iter().zip(table.columns).zip(declarations).collect();
        columns.sort_by_key(|(_, (_, role))| *role == ColumnRole::Class);
        let (mut names, mut cells, mut attributes, mut warnings) =
            (Vec::new(), Vec::new(), Vec::new(), table.warnings);
        for ((name, column), (scale, role)) in columns {
            match role {
                ColumnRole::Excluded => {
                    warnings.push(message![format!(
                        "{} is not read: the header marks it meta or ignore",
                        QuotedName(&name)
                    )]);
                    continue;
                }
                ColumnRole::Weight => warnings.push(message![
                    format!("the header marks {} as row weights; ", QuotedName(&name)),
                    Flag::new("weight").with_text(&name),
                    " applies them"
                ]),
                ColumnRole::Feature | ColumnRole::Class => {}
            }
            attributes.push(scale.clone().map(|scale| Attribute::new(&name, scale)));
            names.push(name);
            cells.push(column);
        }
        RawTable {
            declared_attributes: attributes,
            source_map: table.source_map,
            warnings,
            ..RawTable::new(names, cells)
        }
    }
}
