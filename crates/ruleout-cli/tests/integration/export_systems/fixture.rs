//! Fixed and seeded random models, new rows, and the output of `predict` on them.

use std::sync::LazyLock;

use fastrand::Rng;
use ruleout::export::{self, Format, Options};
use ruleout::logic::Definition;
use ruleout::model::Model;
use ruleout::rule_list::RuleList;
use ruleout::table::{Examples, Knowledge, RawTable, ReadOptions, TableOptions};

pub const ROW_COUNT: usize = 40;
const RANDOM_FORMULA_COUNT: usize = 80;

const KNOWLEDGE: &str = r#"
columns.Size.order = ["Small", "Medium", "Large"]
columns.box.order = ["Small", "Medium", "Large"]
columns.select.kinds = { Quoted = ["it's", 'say "hi"'] }
define = { Senior = "length >= 65", Plain = "not Senior and not (select is Quoted)" }
"#;

/// The type that a column has in a typed database or frame.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum ColumnType {
    Text,
    Boolean,
    Double,
    Single,
    Integer,
    Date,
    Timestamp,
    ZonedTimestamp,
    Time,
    Duration,
}

/// Each column's name, type and cells. Those after `|` are in the new rows only.
pub const COLUMNS: [(&str, ColumnType, &str); 19] = [
    (
        "select",
        ColumnType::Text,
        "it's;say \"hi\";Red; RED\t;a\\b;None;7;;?;5% off;a_b;[x]*|unseen;%;red\u{a0}; ? ;red\n;unknown;axb",
    ),
    ("ship", ColumnType::Text, "red;None;it's;a\\b;${x};;?|RED ;réd;unknown"),
    (
        "Größe \"x\"",
        ColumnType::Text,
        "Été;ÉTÉ;οδός;名前;İz;съешь же ещё этих мягких французских булок;|ΟΔΌΣ;ete;e\u{301}te\u{301};E\u{301}TE\u{301};\
         СЪЕШЬ ЖЕ ЕЩЁ ЭТИХ МЯГКИХ ФРАНЦУЗСКИХ БУЛОК",
    ),
    (
        "length",
        ColumnType::Double,
        "65;64.5;-3;0;0.30000000000000004;1e-9;|650;6.5;-30;-2.95;-3.05;0.3;1e20;NaN;NA;-999",
    ),
    ("budget", ColumnType::Integer, "65;80;0;-3;13;9|;-999;?"),
    ("ratio", ColumnType::Single, "0.1;0.3;0.25;6.5;-2.95|;NaN;0.7"),
    ("x1", ColumnType::Text, "a;A;ab|AB;b;"),
    ("x2", ColumnType::Text, "a;A;ab|AB;B;"),
    ("code", ColumnType::Integer, "06;07;12|"),
    ("Size", ColumnType::Text, "Small;Medium;Large|large ;;NA"),
    ("box", ColumnType::Text, "Small;Medium;Large|"),
    ("due", ColumnType::Date, "2024-01-27;2024-01-30;2024-02-01;2024-03-09|2023-12-31;;1969-07-20"),
    (
        "when",
        ColumnType::Timestamp,
        "2024-01-30;2024-02-01;2024-01-30 10:00:00;|2023-12-31;2024-01-30 10:00:01;2024-10-10;2024-01-30 10:00:00.25;\
         2024-03-10 02:30:00;2024-01-30T23:59:59.999",
    ),
    (
        "at",
        ColumnType::ZonedTimestamp,
        "2024-01-30T01:00:00+02:00;2024-01-29T23:00:00-05:00;2024-01-30T15:30:00+05:30;2024-03-12T00:00:00+00:00|\
         2024-11-03T01:30:00-05:00;2024-11-03T01:30:00-04:00;2023-12-31T22:00:00-02:00;",
    ),
    ("start", ColumnType::Time, "09:30:00;00:00:00;17:45:10|09:30;09:30:00.5;23:59:59;"),
    ("wait", ColumnType::Duration, "01:30:00;00:00:05;36:00:00|00:00:00;01:30:00.5;"),
    (":-", ColumnType::Text, "Yes;No;|maybe;true;0;YES;NA;1.0"),
    ("member", ColumnType::Boolean, "yes;no;"),
    ("Is it", ColumnType::Text, "yes;no;it's\\"),
];

/// One formula on each line.
const FIXED_FORMULAS: &str = r#"true
    false
    select = red or select = "it's" or select = "a\\b"
    select not in {red, None, 7}
    select is missing or length is missing and when is missing
    select is Quoted or x1 is known and length is known and `:-` is missing
    ship = "${x}" or ship = réd
    `Größe "x"` in {été, οδός, İz, "съешь же ещё этих мягких французских булок"}
    `Größe "x"` not in {ÉTÉ, 名前, "съешь же ещё этих мягких французских булок"}
    -3 < length <= 0.3 or length > 65
    length < -3 or 0.30000000000000004 <= length < 65
    length in {65, 1e-9, -3}
    length != 0 and x1 != A
    budget >= 65
    budget < 13 or budget is missing
    ratio <= 0.1 or ratio = 0.3 or ratio > 6.5
    x1 in {a, ab}
    `x1` = `x2`
    `x1` != `x2`
    code = "06" or code not in {"06", "07"}
    Size >= Medium
    Size < Small or not (Size < Large)
    when > 2024-01-29 and when <= "2024-01-30 10:00:00" or when >= 2024-10-10
    when = 2024-01-30 or when < 2024-01-01
    when != 2024-01-30 and due is known
    when in {"2024-01-30 10:00:00.25", 2024-10-10}
    at >= 2024-01-30
    at = "2024-01-30 10:00:00" or at >= "2024-11-03 06:00:00"
    due <= 2024-01-30
    start > "09:30"
    start in {"09:30", "00:00"} or start is missing
    wait >= "1 h 30 min"
    wait not in {"5 s", "1 h 30 min"}
    `:-` and member = no
    not `:-` and member != no
    Plain
    not Plain and not Senior"#;

/// A model, whether its probability is exported, and what `predict` gives for each new row.
pub struct Case {
    pub model: Model,
    pub probability: bool,
    /// `1` or `0`, a class, or a probability.
    pub expected: Vec<String>,
}

impl Case {
    pub fn export(&self, format: Format, dialect: export::Dialect) -> ruleout::Result<String> {
        let mut options = Options::from(format);
        (options.dialect, options.probability) = (dialect, self.probability);
        export::model_with_options(&self.model, options, &Default::default())
    }

    pub fn describe(&self) -> String {
        self.export(Format::Text, Default::default()).unwrap()
    }

    #[track_caller]
    pub fn assert_agrees(&self, values: &[&str], system: &str) {
        assert_eq!(values.len(), ROW_COUNT, "{system}: {}", self.describe());
        for (row, (value, expected)) in values.iter().zip(&self.expected).enumerate() {
            let is_equal =
                match (value.to_lowercase().as_str(), value.parse::<f64>(), expected.parse::<f64>()) {
                    ("t" | "true", ..) => expected == "1",
                    ("f" | "false", ..) => expected == "0",
                    (_, Ok(value), Ok(expected)) => (value - expected).abs() < 1e-12,
                    _ => value == expected,
                };
            let cells = Vec::from_iter(COLUMNS.iter().map(|column| column.0).zip(&FIXTURE.new_rows[row]));
            assert!(
                is_equal,
                "{system} gives {value:?}, not {expected:?}, for {}on {cells:?}",
                self.describe()
            );
        }
    }
}

/// Asserts that `output` has a line for each of `cases` and each row.
#[track_caller]
pub fn assert_all_agree(cases: &[&Case], output: &str, system: &str) {
    let lines = Vec::from_iter(output.lines());
    assert_eq!(lines.len(), cases.len() * ROW_COUNT, "{system}");
    cases.iter().zip(lines.chunks(ROW_COUNT)).for_each(|(case, values)| case.assert_agrees(values, system));
}

pub struct Fixture {
    pub new_rows: Vec<Vec<&'static str>>,
    pub new_csv: String,
    pub cases: Vec<Case>,
}

pub static FIXTURE: LazyLock<Fixture> = LazyLock::new(|| {
    let mut rng = Rng::with_seed(5);
    let (old_rows, new_rows) = (generate_rows(&mut rng, false), generate_rows(&mut rng, true));
    let new_csv = format_csv(&new_rows);
    let read_examples = |positive: Option<&str>| {
        let options = TableOptions {
            knowledge: Knowledge::parse(KNOWLEDGE).unwrap(),
            positive: positive.map(str::to_owned),
            nominal: vec!["code".to_owned()],
            ..Default::default()
        };
        let read_options =
            ReadOptions { blank: vec!["-999".to_owned(), "unknown".to_owned()], ..Default::default() };
        RawTable::from_bytes(format_csv(&old_rows).as_bytes(), &read_options)
            .unwrap()
            .examples(&options)
            .unwrap()
    };
    let (binary, multiclass) = (read_examples(Some("yes")), read_examples(None));
    let parse = |formula: &str| {
        Definition::parse(formula, binary.schema()).unwrap_or_else(|error| panic!("{formula}: {error}"))
    };
    let random_formulas = (0..RANDOM_FORMULA_COUNT).map(|_| generate_formula(&mut rng));
    let definitions =
        FIXED_FORMULAS.lines().map(str::to_owned).chain(random_formulas).map(|formula| parse(&formula));
    let definitions = Vec::from_iter(definitions);
    let mut models = Vec::from_iter(
        definitions.iter().map(|definition| (Model::of_definition(&binary, definition), false)),
    );
    let rules = Vec::from_iter(definitions.iter().flat_map(|definition| &definition.rules).skip(1));
    for rule_count in [0, 1, 3, 3, 5, 5] {
        let mut build_model = |examples: &Examples, choose_class: &dyn Fn(usize) -> usize| {
            let rules =
                (0..rule_count).map(|index| (rules[rng.usize(..rules.len())].clone(), choose_class(index)));
            Model::of_rule_list(examples, RuleList::new(rules, 0, examples).unwrap(), Vec::new())
        };
        let with_segments = build_model(&binary, &|index| usize::from(index == 0));
        models.extend([(with_segments.clone(), false), (with_segments, true)]);
        models.push((build_model(&multiclass, &|index| (index + 1) % 3), false));
    }
    let new_table = RawTable::from_csv(&new_csv).unwrap();
    let build_case = |(model, probability): (Model, bool)| {
        let predicted =
            serde_json::to_value(model.predict(&new_table, &Default::default()).unwrap()).unwrap();
        let format_value = |value: &serde_json::Value| match value.as_str() {
            Some(answer) if model.target.classes.is_empty() => u8::from(answer == "yes").to_string(),
            Some(class) => class.to_owned(),
            None => value.to_string(),
        };
        let values = predicted[if probability { "probabilities" } else { "predictions" }].as_array().unwrap();
        Case { expected: values.iter().map(format_value).collect(), model, probability }
    };
    Fixture { cases: models.into_iter().map(build_case).collect(), new_rows, new_csv }
});

/// Rows in which every cell of each column occurs, in random combinations.
fn generate_rows(rng: &mut Rng, is_new: bool) -> Vec<Vec<&'static str>> {
    let columns = COLUMNS.map(|(.., cells)| {
        let cells = cells.split('|').take(1 + usize::from(is_new)).flat_map(|part| part.split(';'));
        let mut column = Vec::from_iter(cells.cycle().take(ROW_COUNT));
        rng.shuffle(&mut column);
        column
    });
    (0..ROW_COUNT).map(|row| columns.iter().map(|column| column[row]).collect()).collect()
}

fn format_csv(rows: &[Vec<&str>]) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(COLUMNS.iter().map(|column| column.0)).unwrap();
    rows.iter().for_each(|row| writer.write_record(row).unwrap());
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

fn generate_formula(rng: &mut Rng) -> String {
    let (first, second) = (generate_condition(rng), generate_condition(rng));
    match rng.usize(..6) {
        0 => format!("not ({first})"),
        1 => format!("{first} {} {second}", rng.choice(["and", "or"]).unwrap()),
        _ => first,
    }
}

/// A condition on a random expression of any kind.
fn generate_condition(rng: &mut Rng) -> String {
    const NUMBERS: &str = "length;budget;ratio";
    const DATES: &str = "due;when;at";
    let kind = rng.usize(..14);
    if kind == 0 {
        let conditions =
            [generate_condition(rng), generate_condition(rng), "Plain".to_owned(), "x1 != a".to_owned()];
        return format!("count({}) {} 2", conditions.join(", "), rng.choice([">=", "=", "<="]).unwrap());
    }
    let mut pick = |choices: &'static str| rng.choice(Vec::from_iter(choices.split(';'))).unwrap();
    let (order, equality) = (pick("<;<=;>;>=;=;!="), pick("=;!="));
    let mut pick_pair = |columns| loop {
        let (left, right) = (pick(columns), pick(columns));
        if left != right {
            break (left, right);
        }
    };
    let (numbers, dates) = (pick_pair(NUMBERS), pick_pair(DATES));
    let (texts, booleans) = (pick_pair("`select`;`ship`;`x1`;`x2`"), pick_pair("`:-`;`member`;`Senior`"));
    match kind {
        1 => format!("{} {order} {}{}", numbers.0, pick(";0.8 * ;-3 * ;0.1 * "), numbers.1),
        2 => format!("{} - {} {}", numbers.0, numbers.1, pick("> 0;<= -15;= 0;!= 3;>= 64.7;is missing")),
        3 => format!("{} {order} {}", dates.0, dates.1),
        4 | 5 => format!(
            "{} - {} {order} {}",
            dates.0,
            dates.1,
            pick("3 days;0 days;-10 hours;10 hours;0.25 seconds")
        ),
        6 => format!("{} {equality} {}", texts.0, texts.1),
        7 => format!("{} {equality} {}", booleans.0, booleans.1),
        8 => format!("`Size` {order} `box`"),
        9 => format!("weekday({}) {}", pick(DATES), pick("in {Sat, Sun};= Tue;!= Mon;>= Thu;is missing")),
        10 => format!("{}({}) {order} {}", pick("hour;day;month"), pick(DATES), pick("1;10")),
        _ => {
            let operator = pick("contains;starts with;ends with;does not contain;does not end with");
            match kind {
                11 => format!("`Größe \"x\"` {operator} \"{}\"", pick("ÉTÉ;ещё этих;名;οδ")),
                _ => format!("select {operator} \"{}\"", pick("RE;d;%;_;?;\\\\;[x]*;';n")),
            }
        }
    }
}
