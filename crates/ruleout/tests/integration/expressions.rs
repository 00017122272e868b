//! Expressions: syntax, evaluation, saving and comparison, against direct computation and brute force.

use fastrand::Rng;
use ruleout::check::read_formula;
use ruleout::logic::{Definition, Notation, Relation, Value, compare};
use ruleout::model::{Answer, Model};
use ruleout::table::{Examples, Knowledge, RawTable, TableOptions};

const ORDERS: &str = "\
ship,bill,spent,budget,due,delivered,sku,ok
de,de,80,100,2024-01-05,2024-01-06 21:00,KX-1.rs,yes
de,FR,81,100,2024-01-05,2024-01-08 00:00,kx-2,no
fr,,120,100,2024-12-01,2024-12-04 00:01,AKX,yes
,de,,100,,2024-12-01 08:00,,no
";

fn list_covered_rows(formula: &str, examples: &Examples) -> Vec<usize> {
    let (definition, _) =
        read_formula(formula, examples).unwrap_or_else(|error| panic!("{formula}: {error}"));
    examples.table().evaluate_definition(&definition).unwrap().iter().collect()
}

fn read_orders() -> Examples {
    let options = TableOptions { keep: vec!["sku".into()], ..Default::default() };
    RawTable::from_csv(ORDERS).unwrap().examples(&options).unwrap()
}

#[test]
fn each_kind_covers_the_expected_rows() {
    let examples = read_orders();
    let cases: &[(&str, &[usize])] = &[
        ("ship = bill", &[0]),
        ("ship != bill", &[1]),
        ("not ship = bill", &[1, 2, 3]),
        ("spent > 0.8 * budget", &[1, 2]),
        ("budget*0.8 >= spent", &[0]),
        ("spent-budget in {-19, 20}", &[1, 2]),
        ("spent > budget - 20", &[1, 2]),
        ("delivered - due > 3 days", &[2]),
        ("delivered >= due + 72 hours", &[1, 2]),
        ("1 day < delivered - due <= 3 days", &[0, 1]),
        ("weekday(delivered) in {Sat, sunday}", &[0, 3]),
        ("hour(delivered(x)) >= 20", &[0]),
        ("month(due) = Dec and day(due) = 1 and year(due) = 2024", &[2]),
        ("sku starts with \"KX\"", &[0, 1]),
        ("sku does not start with KX", &[2]),
        ("sku ends with \".rs\"", &[0]),
        ("sku contains kx", &[0, 1, 2]),
        ("(spent > budget) is missing", &[3]),
        ("count(ship = de, bill = de, spent < budget) >= 2", &[0, 1]),
        ("count(ship = de or spent > 100, not bill = de) = 0", &[3]),
    ];
    for (formula, expected) in cases {
        assert_eq!(list_covered_rows(formula, &examples), *expected, "{formula}");
    }
}

#[test]
fn a_count_has_the_size_of_its_conditions_and_other_expressions_have_size_one() {
    let examples = read_orders();
    for (formula, size) in
        [("count(ship = de, bill in {de, fr}, spent > budget) = 2", 4), ("weekday(due) in {Sat, Sun}", 1)]
    {
        assert_eq!(Definition::parse(formula, examples.schema()).unwrap().size(), size);
    }
}

#[test]
fn a_bare_word_is_a_value_if_the_column_holds_it() {
    let examples =
        Examples::from_csv("kind,size,month,d,q\nsize,big,1,2024-05-01,yes\nbig,big,5,2024-01-01,no\n")
            .unwrap();
    let cases = [
        ("kind = size", 0, "kind = size"),
        ("kind = `size`", 1, "`kind` = `size`"),
        ("size = kind", 1, "size = kind"),
        ("month(d) = 5", 1, "month = 5"),
        ("month(`d`) = 5", 0, "month(`d`) = 5"),
    ];
    for (formula, row, printed) in cases {
        assert_eq!(list_covered_rows(formula, &examples), [row], "{formula}");
        assert_eq!(Definition::parse(formula, examples.schema()).unwrap().to_string(), printed);
    }
    assert!(list_covered_rows("size = \"kind\"", &examples).is_empty());
}

#[test]
fn ill_typed_expressions_name_the_cause() {
    let examples = read_orders();
    for (formula, expected) in [
        ("ship < bill", "no common order"),
        ("spent > due", "different types"),
        ("delivered - due > 3", "needs a unit"),
        ("spent - budget > 3 days", "no unit of time"),
        ("hour(spent) = 3", "needs a column of dates"),
        ("spent contains 8", "needs a column of text"),
        ("spent * budget > 3", "only by a number"),
        ("count(ship = de)", "expected a comparison"),
        ("<de, ?>", "2 entries, but the table has 7 columns"),
    ] {
        let error = Definition::parse(formula, examples.schema()).unwrap_err().to_string();
        assert!(error.contains(expected), "{formula}: {error}");
    }
}

#[test]
fn knowledge_and_label_formulas_take_expressions() {
    let load = |knowledge: &str| {
        let options = TableOptions { knowledge: Knowledge::parse(knowledge).unwrap(), ..Default::default() };
        RawTable::from_csv(ORDERS).unwrap().examples(&options)
    };
    let examples = load("impossible = ['delivered < due']\ndefine.Over = 'spent > budget'").unwrap();
    assert_eq!(list_covered_rows("Over", &examples), [2]);
    let parse = |text| Definition::parse(text, examples.schema()).unwrap();
    for (first, second) in [("Over", "budget < spent"), ("delivered - due < 0 days", "false")] {
        assert_eq!(
            compare(&parse(first), &parse(second), examples.schema()).unwrap().relation,
            Relation::Equivalent
        );
    }
    assert!(load("impossible = ['ship != bill']").unwrap_err().to_string().contains("row 2"));

    let options = TableOptions { label_formula: Some("spent > 0.8 * budget".into()), ..Default::default() };
    let examples = RawTable::from_csv(ORDERS).unwrap().examples(&options).unwrap();
    assert_eq!(Vec::from_iter(examples.labels().iter()), [1, 2]);
    assert!(examples.schema().find_column("budget").is_err());
}

#[test]
fn common_relations_are_decided() {
    use Relation::{Equivalent, Incomparable, MoreGeneral, MoreSpecific, Undecided};
    let examples = read_orders();
    let parse = |text| Definition::parse(text, examples.schema()).unwrap();
    for (first, second, expected) in [
        ("spent > budget", "budget - spent < 0", Equivalent),
        ("spent >= budget", "spent > budget", MoreGeneral),
        ("spent > 5 and budget <= 5", "spent > budget", MoreSpecific),
        ("spent > 0.8 * budget", "spent > budget", Incomparable),
        ("sku starts with KX", "sku contains k", MoreSpecific),
        ("sku = KX-1", "sku starts with kx", MoreSpecific),
        ("hour(delivered) > 19", "hour(delivered) >= 20", Equivalent),
        ("weekday(due) >= Sat", "weekday(due) in {Sat, Sun}", Equivalent),
        ("weekday(due) = Sat", "month(due) = 2", Incomparable),
        ("count(ship = de, bill = de) >= 2", "ship = de and bill = de", Equivalent),
        // Both are false, but only the calendar says so.
        ("month(due) = 2 and day(due) = 30", "false", Undecided),
    ] {
        let comparison = compare(&parse(first), &parse(second), examples.schema()).unwrap();
        assert_eq!(comparison.relation, expected, "{first} against {second}");
    }
}

fn generate_table(rng: &mut Rng, row_count: usize) -> String {
    let (numbers, texts) = (["", "-2", "0", "1", "2", "2.5", "4"], ["", "ab", "AB c", "b", "cab"]);
    let dates = ["", "2024-01-06", "2024-01-06 20:30", "2024-01-09", "2024-02-29 03:00"];
    let mut draw_row = |_| {
        let cells = [&numbers[..], &numbers, &numbers, &texts, &texts, &dates, &dates, &["yes", "no"]];
        cells.map(|values| *rng.choice(values).unwrap()).join(",") + "\n"
    };
    format!("a,b,c,s,t,d,e,q\n{}", String::from_iter((0..row_count).map(&mut draw_row)))
}

fn generate_formula(rng: &mut Rng, depth: usize) -> String {
    let mut pick = |options: &[&'static str]| *rng.choice(options).unwrap();
    let (operator, number) = (pick(&["=", "!=", "<", "<=", ">", ">="]), pick(&["0", "1", "2"]));
    let (left, right, date) = (pick(&["a", "b", "c"]), pick(&["a", "b", "c"]), pick(&["d", "e"]));
    let atoms = [
        format!("{left} {operator} {number}"),
        format!("{left} {operator} {}`{right}`", pick(&["", "", "0.5 * ", "-2 * "])),
        format!("{left} - {right} {operator} {number}"),
        format!("s {} {}", pick(&["=", "!="]), pick(&["t", "ab"])),
        format!(
            "s {} {}",
            pick(&["starts with", "ends with", "contains", "does not contain"]),
            pick(&["\"a\"", "\"Ab\"", "\"b\""])
        ),
        format!("d - e {operator} {number} {}", pick(&["days", "hours"])),
        format!("{}({date}) {operator} 2", pick(&["hour", "day", "month"])),
        format!("weekday({date}) {operator} Sat"),
        format!("d {operator} {}", pick(&["e", "2024-01-06"])),
    ];
    if depth == 0 {
        return rng.choice(atoms).unwrap();
    }
    let [first, second] = [(); 2].map(|()| generate_formula(rng, depth - 1));
    match rng.u8(..5) {
        0 => format!("not ({first})"),
        1 => format!("({first}) and ({second})"),
        2 => format!("({first}) or ({second})"),
        3 => format!("count({first}, {second}) {operator} 1"),
        _ => first,
    }
}

#[test]
fn printing_saving_and_row_evaluation_agree_with_predict() {
    let mut rng = Rng::with_seed(1);
    let csv = generate_table(&mut rng, 60);
    let (examples, rows) = (Examples::from_csv(&csv).unwrap(), RawTable::from_csv(&csv).unwrap());
    let (table, schema) = (examples.table(), examples.schema());
    for _ in 0..150 {
        let definition = Definition::parse(&generate_formula(&mut rng, 2), schema).unwrap();
        let saved = Model::of_definition(&examples, &definition).to_json();
        assert!(saved.contains("\"format\": 2") || !definition.has_expressions());
        let predicted = Model::from_json(&saved).unwrap().predict(&rows, &Default::default()).unwrap();
        let expected = Vec::from_iter(predicted.predictions.iter().map(|answer| *answer == Answer::Yes));
        let simplified = definition.simplified(schema).unwrap().to_string();
        for text in [definition.to_string(), Notation::Logic.apply(|| definition.to_string()), simplified] {
            let parsed = Definition::parse(&text, schema).unwrap_or_else(|error| panic!("{text}: {error}"));
            let covered = (0..table.row_count()).map(|row| parsed.covers(schema, &table.row(row)).unwrap());
            assert_eq!(Vec::from_iter(covered), expected, "{text}");
        }
    }
}

#[test]
fn a_decided_comparison_is_never_refuted_by_a_row() {
    let mut rng = Rng::with_seed(2);
    let examples = Examples::from_csv(&generate_table(&mut rng, 3000)).unwrap();
    let (schema, mut undecided_count) = (examples.schema(), 0);
    for _ in 0..200 {
        let texts = [(); 2].map(|()| generate_formula(&mut rng, 1));
        // A conjunction with the first is often equivalent to it or more specific, which needs a proof.
        let [first, second] = [texts[0].clone(), format!("({}) and ({})", texts[0], texts[1])]
            .map(|text| Definition::parse(&text, schema).unwrap());
        let comparison = compare(&first, &second, schema).unwrap();
        let [first_rows, second_rows] =
            [&first, &second].map(|definition| examples.table().evaluate_definition(definition).unwrap());
        match comparison.relation {
            Relation::Equivalent => assert_eq!(first_rows, second_rows, "{texts:?}"),
            Relation::MoreGeneral => {
                let witness = comparison.witness.unwrap();
                assert!(
                    first.covers(schema, &witness).unwrap() && !second.covers(schema, &witness).unwrap(),
                    "{texts:?}"
                );
            }
            relation => {
                assert_eq!((relation, &first_rows), (Relation::Undecided, &second_rows), "{texts:?}");
                undecided_count += 1;
            }
        }
    }
    assert!(undecided_count <= 10, "{undecided_count} comparisons are undecided");
}

#[test]
fn lecture_notation_parses_as_printed() {
    let examples =
        Examples::from_csv("Sky,Est,Age,Q\nSunny,>60,70,yes\nRainy,0-10,30,no\nSunny,0-10,60,no\n").unwrap();
    let cases: &[(&str, &[usize])] = &[
        ("Sky(x,Sunny) ^ Est(x,>60)", &[0]),
        ("Sky(x,Rainy)^Est(x,0-10) v Age(x,>60)", &[0, 1]),
        ("<Sunny, ?, ?>", &[0, 2]),
        ("⟨?, 0-10, 60⟩ v <Rainy,?,?>", &[1, 2]),
        ("<∅, ∅, ∅>", &[]),
    ];
    for (formula, expected) in cases {
        assert_eq!(list_covered_rows(formula, &examples), *expected, "{formula}");
    }
    assert_eq!(examples.table().row(0)["Est"], Some(Value::from(">60")));
}
