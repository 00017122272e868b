//! Formula syntax: accepted and rejected input, and print-parse round trips.

use fastrand::Rng;
use ruleout::ErrorKind;
use ruleout::logic::{Attribute, Condition, Definition, Kind, Predicate, Rule, Scale, Schema, Target, Value};

const FRAGMENTS: &[&str] = &[
    "and", "OR", "not", "in", "is", "if", "true", "forall", "missing", "x", "a", "É", "名", " ", "\n#", "\t",
    "\u{1b}", "\\", "\"", "'", "`", "“", "(", ")", "{", ",", "=", "<=>", "<", "∀", "∧", "¬", "/\\", "-", ".",
    "007", "1e3", "\\u{41}", "#", "@", "\u{feff}", "\u{2028}",
];

fn generate_special_text(rng: &mut Rng) -> String {
    let text: String = (0..rng.usize(1..4)).map(|_| FRAGMENTS[rng.usize(..FRAGMENTS.len())]).collect();
    if text.trim().is_empty() { generate_special_text(rng) } else { text.trim().to_owned() }
}

fn generate_condition(rng: &mut Rng, schema: &Schema) -> Condition {
    let attribute = &schema.columns[rng.usize(..schema.columns.len())];
    let choice = rng.usize(..if attribute.is_ordered() { 14 } else { 6 });
    let mut value = || match (&attribute.scale, &attribute.declared) {
        (Scale::Number, _) => Value::Number([-2.5, 0.0, 65.0, 1e-9, -3e20, 0.1 + 0.2][rng.usize(..6)]),
        (Scale::YesNo { yes, no }, _) => if rng.bool() { yes } else { no }.as_str().into(),
        (_, Some(declared)) => declared[rng.usize(..declared.len())].clone(),
        _ => Value::Text(generate_special_text(rng)),
    };
    let test = match choice {
        0 => Predicate::Equal(value()),
        1 => Predicate::NotEqual(value()),
        2 => Predicate::In(vec![value(), value()]),
        3 => Predicate::NotIn(vec![value()]),
        4 => attribute.kinds.first().map_or(Predicate::Known, |kind| Predicate::Is(kind.name.clone())),
        5 => Predicate::Missing,
        _ => [Predicate::Below, Predicate::AtMost, Predicate::Above, Predicate::AtLeast][choice % 4](value()),
    };
    Condition::new(&attribute.name, test)
}

#[test]
fn printed_formulas_round_trip_with_arbitrary_names() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..3000 {
        let yes_no = Scale::YesNo { yes: "+".into(), no: "-".into() };
        let scales = [Scale::Text, Scale::Ranked, Scale::Number, yes_no];
        let mut schema = Schema {
            columns: scales.map(|scale| Attribute::new(generate_special_text(&mut rng), scale)).into(),
            ..Schema::default()
        };
        if (0..4).any(|column| schema.find_column(&schema.columns[column].name) != Ok(column)) {
            continue;
        }
        schema.columns[0].kinds =
            vec![Kind { name: generate_special_text(&mut rng), members: vec!["a".into()] }];
        // A value may equal a column name.
        schema.columns[1].declared = Some(vec![schema.columns[2].name.as_str().into(), "last one".into()]);
        let generate_rule =
            |rng: &mut Rng| (0..rng.usize(..5)).map(|_| generate_condition(rng, &schema)).collect::<Rule>();
        let definition: Definition = (0..rng.usize(..3)).map(|_| generate_rule(&mut rng)).collect();
        let target = Target::new(generate_special_text(&mut rng), generate_special_text(&mut rng));
        for text in [
            definition.to_string(),
            definition.first_order(&target, &schema),
            format!("{target} if {definition}"),
        ] {
            assert!(!text.contains(char::is_control), "{text:?}");
            assert_eq!(Definition::parse(&text, &schema).as_ref(), Ok(&definition), "{text}");
        }
    }
}

fn build_schema() -> Schema {
    let yes_no = Scale::YesNo { yes: "T".into(), no: "F".into() };
    let columns = [
        ("age", Scale::Number),
        ("state", Scale::Text),
        ("Hungry", yes_no),
        ("Enjoy sport", Scale::Text),
        ("flag", Scale::Number),
    ];
    Schema { columns: columns.map(|(name, scale)| Attribute::new(name, scale)).into(), ..Schema::default() }
}

#[test]
fn each_syntax_variant_parses() {
    for (text, expected) in [
        ("18<=AGE<65 AND state == OR", "18 <= age < 65 and state = \"OR\""),
        ("65 > age >= 18", "age < 65 and age >= 18"),
        ("-1 < age", "age > -1"),
        ("state in ('a b', 0-10,) || state <> $$$", "state in {\"a b\", \"0-10\"} or state != \"$$$\""),
        ("\"Enjoy sport\" = Yes and age is not missing", "`Enjoy sport` = Yes and age is known"),
        ("forall r. (Q(r) <=> state(r,a) & Hungry(r) | flag(r))", "state = a and Hungry = T or flag = 1"),
        ("∀x Q(x) ⇔ ¬Hungry(x)", "Hungry != T or Hungry is missing"),
        ("Hungry = false /\\ (age = 1 \\/ age = 2)", "Hungry = F and age = 1 or Hungry = F and age = 2"),
        ("\u{feff}# policy\r\nage > 3\r\n  or Hungry\r\n", "age > 3 or Hungry = T"),
        ("not not true", "true"),
    ] {
        assert_eq!(
            Definition::parse(text, &build_schema()).map(|parsed| parsed.to_string()).as_deref(),
            Ok(expected),
            "{text}"
        );
    }
}

#[test]
fn errors_show_the_source_location() {
    let get_error = |text| Definition::parse(text, &build_schema()).unwrap_err().to_string();
    assert_eq!(
        get_error("age > 3 and stat = a"),
        "there is no column called \"stat\"\n  age > 3 and stat = a\n              ^^^^\nhint: did you mean \"state\"?"
    );
    for (text, phrase) in [
        ("", "expected a condition"),
        ("age >", "expected a value, but the text ends"),
        ("age = old", "not a number"),
        ("state < b", "have no order"),
        ("state = south east", "in \"quotes\""),
        ("Enjoy sport = Yes", "`Enjoy sport`"),
        ("state = \"a", "never closed"),
        ("state = ?", "state is missing"),
        ("state is a", "for a value, use ="),
        ("state(x)", "not a yes/no column"),
        ("∀x Q(x) ⇔ state(a,x)", "the variable comes first"),
        ("∀x ¬Q(x) ⇔ Hungry(x)", "what is defined"),
        ("age > 1\nor (age < 0", "line 2"),
    ] {
        assert!(get_error(text).contains(phrase), "{text}: {}", get_error(text));
    }
}

#[test]
fn nesting_and_expansion_are_limited() {
    let parse = |text: String| Definition::parse(&text, &build_schema()).map_err(|error| error.kind());
    let nest_negations = |depth| format!("{}Hungry{}", "not (true and ".repeat(depth), ")".repeat(depth));
    assert!(parse(nest_negations(200)).is_ok());
    assert_eq!(parse(nest_negations(100_000)), Err(ErrorKind::Limit));
    assert!(parse("not ".repeat(100_000) + "Hungry").is_ok());
    let factors = (0..40).map(|index| format!("(age > {index} or flag > {index})"));
    assert_eq!(parse(factors.collect::<Vec<_>>().join(" and ")), Err(ErrorKind::Limit));
}

#[test]
fn random_input_is_rejected_or_round_trips() {
    let (mut rng, schema) = (Rng::with_seed(4), build_schema());
    let words = [FRAGMENTS, &["age", "state", "Hungry", " ", " ", "3"]].concat();
    for _ in 0..30_000 {
        let text: String = (0..rng.usize(..9)).map(|_| words[rng.usize(..words.len())]).collect();
        if let Ok(definition) = Definition::parse(&text, &schema) {
            assert_eq!(Definition::parse(&definition.to_string(), &schema), Ok(definition), "{text}");
        }
    }
}

#[test]
fn an_error_with_a_source_excerpt_keeps_its_options() {
    let error = Definition::parse("state < b", &build_schema()).unwrap_err();
    assert!(error.to_string().contains("--knowledge"));
    let python_text = error.render(ruleout::OptionSyntax::Python);
    assert!(python_text.contains("^^^^^") && python_text.contains("knowledge="), "{python_text}");
}
