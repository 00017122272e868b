//! `induce` against brute force, on fresh worlds, and when it is cut short.

use std::collections::{BTreeMap, BTreeSet};

use ruleout::induce::{InduceOptions, Induced, Obstacle, Source, Task, induce};
use ruleout::search::Budget;

fn create_task(facts: &str, bias: Option<&str>, target: Option<&str>) -> ruleout::Result<Task> {
    let bias = bias.map(|text| Source::new("bias.pl", text));
    Task::new(
        &Vec::from_iter(bias.into_iter().chain([Source::new("facts.pl", facts)])),
        target,
        &Budget::default(),
    )
}

fn learn_target(facts: &str, target: &str, exact: bool) -> Induced {
    let options = InduceOptions { exact, ..Default::default() };
    induce(&create_task(facts, None, Some(target)).unwrap(), &options, &Budget::default()).unwrap()
}

const CONSTANT_COUNT: usize = 4;
const VARIABLE_COUNT: usize = 4;
const SMALL_BIAS: &str =
    "head_pred(t,2). body_pred(p,2). body_pred(q,2). body_pred(u,1). max_vars(4). max_body(3).";

/// Relations as bit masks over pairs of constants. `u` holds of the first of a pair.
struct SmallWorld {
    relations: [u16; 3],
    positives: u16,
    negatives: u16,
}

impl SmallWorld {
    fn generate(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let unary =
            (0..CONSTANT_COUNT).fold(0, |mask, constant| mask | (15 * rng.u16(..2)) << (4 * constant));
        let (labels, labelled) = (rng.u16(..) | 1, rng.u16(..) | rng.u16(..) | 1);
        let mut world =
            Self { relations: [rng.u16(..) & rng.u16(..), rng.u16(..), unary], positives: 0, negatives: 0 };
        let rules = Vec::from_iter(world.list_rules().into_keys());
        let planted = (0..2).fold(0, |mask, _| mask | rules[rng.usize(..rules.len())]);
        let labels = if seed.is_multiple_of(3) { labels } else { planted | 1 << rng.usize(..16) };
        let labelled = labelled | labels.isolate_lowest_one();
        (world.positives, world.negatives) = (labels & labelled, !labels & labelled);
        world
    }

    fn format_facts(&self) -> String {
        let mut text = String::new();
        let templates = ["p(X,Y).", "q(X,Y).", "u(X).", "pos(t(X,Y)).", "neg(t(X,Y))."];
        for (template, mask) in
            templates.iter().zip(self.relations.iter().chain([&self.positives, &self.negatives]))
        {
            for pair in (0..16).filter(|pair| mask >> pair & 1 == 1) {
                text +=
                    &template.replace('X', &format!("c{}", pair / 4)).replace('Y', &format!("c{}", pair % 4));
            }
        }
        text
    }

    /// The least size of a rule for each coverage, from every set of up to 3 literals and every assignment.
    fn list_rules(&self) -> BTreeMap<u16, usize> {
        let pairs = (0..VARIABLE_COUNT).flat_map(|left| (0..VARIABLE_COUNT).map(move |right| (left, right)));
        let mut literals: Vec<(u8, Vec<bool>)> = Vec::new();
        for (left, right) in pairs {
            for relation in if left == right { &self.relations[2..] } else { &self.relations[..2] } {
                let holds = |assignment: usize| {
                    relation >> (4 * (assignment >> (2 * left) & 3) + (assignment >> (2 * right) & 3)) & 1
                        == 1
                };
                literals.push((1 << left | 1 << right, (0..256).map(holds).collect()));
            }
        }
        let (mut rules, count) = (BTreeMap::new(), literals.len());
        for indices in (0..count)
            .flat_map(|a| (a..count).flat_map(move |b| (b..count).map(move |c| BTreeSet::from([a, b, c]))))
        {
            let masks = || indices.iter().map(|&index| literals[index].0);
            let connected = (0..3).fold(3, |reached, _| {
                masks().filter(|mask| mask & reached != 0).fold(reached, |all, mask| all | mask)
            });
            if masks().fold(0, |all, mask| all | mask) == connected {
                let assignments =
                    (0..256).filter(|&assignment| indices.iter().all(|&index| literals[index].1[assignment]));
                let coverage = assignments
                    .fold(0, |mask, assignment| mask | 1 << (4 * (assignment & 3) + (assignment >> 2 & 3)));
                let size = rules.entry(coverage).or_insert(usize::MAX);
                *size = (indices.len() + 1).min(*size);
            }
        }
        rules
    }

    /// The least size of an exact program, and the least size plus errors.
    fn solve_by_brute_force(&self) -> (Option<usize>, usize) {
        let mut sizes = BTreeMap::from([(0u16, 0usize)]);
        for (coverage, rule_size) in self.list_rules() {
            for (covered, size) in sizes.clone() {
                let least =
                    sizes.entry(covered | coverage & (self.positives | self.negatives)).or_insert(usize::MAX);
                *least = (size + rule_size).min(*least);
            }
        }
        let costs =
            sizes.iter().map(|(covered, size)| size + (covered ^ self.positives).count_ones() as usize);
        (sizes.get(&self.positives).copied(), costs.min().unwrap())
    }
}

#[test]
fn sizes_and_costs_agree_with_brute_force() {
    let mut outcomes = BTreeSet::new();
    for seed in 0..30 {
        let world = SmallWorld::generate(seed);
        let (exact_size, least_cost) = world.solve_by_brute_force();
        let task = create_task(&world.format_facts(), Some(SMALL_BIAS), None).unwrap();
        let [exact, noisy] = [true, false].map(|exact| {
            induce(&task, &InduceOptions { exact, ..Default::default() }, &Budget::default()).unwrap()
        });
        assert_eq!(
            (exact.smallest.then_some(exact.size), exact.lower_bound),
            (exact_size, exact_size),
            "seed {seed}"
        );
        if least_cost < world.positives.count_ones() as usize {
            assert_eq!((noisy.cost, noisy.smallest, noisy.exact), (least_cost, true, false), "seed {seed}");
        } else {
            assert_eq!(noisy, exact, "seed {seed}");
        }
        outcomes.extend([("feasible", exact_size.is_some()), ("believed", noisy.exact)]);
    }
    assert_eq!(outcomes.len(), 4);
}

/// A random acyclic graph as `edge` facts, and the atoms of `name` for its paths whose length `is_included`.
fn generate_paths(
    node_count: usize,
    name: &str,
    is_included: fn(usize) -> bool,
) -> (String, BTreeSet<String>) {
    let mut rng = fastrand::Rng::with_seed(node_count as u64);
    let edges = BTreeSet::from_iter((1..node_count).flat_map(|to| {
        [(rng.usize(to.saturating_sub(3)..to), to), (rng.usize(..to), to)].into_iter().take(1 + to % 2)
    }));
    let (mut paths, mut atoms) = (edges.clone(), BTreeSet::new());
    for length in 1..node_count {
        atoms.extend(
            paths.iter().filter(|_| is_included(length)).map(|(from, to)| format!("{name}(n{from},n{to})")),
        );
        paths = paths
            .iter()
            .flat_map(|&(from, via)| edges.range((via, 0)..(via + 1, 0)).map(move |&(_, to)| (from, to)))
            .collect();
    }
    (edges.iter().map(|(from, to)| format!("edge(n{from},n{to}).\n")).collect(), atoms)
}

fn join_facts((facts, atoms): (String, BTreeSet<String>)) -> String {
    atoms.iter().fold(facts, |text, atom| text + atom + ".\n")
}

fn assert_generalizes(
    target: &str,
    size: usize,
    generate: impl Fn(usize) -> (String, BTreeSet<String>),
    counts: [usize; 2],
) {
    let induced = learn_target(&join_facts(generate(counts[0])), target, false);
    assert_eq!(
        (induced.size, induced.smallest, induced.error_count()),
        (size, true, 0),
        "{}",
        induced.program
    );
    let (facts, expected) = generate(counts[1]);
    let consequences =
        induced.model().unwrap().predict(&[Source::new("fresh", facts)], &Budget::default()).unwrap();
    assert_eq!(BTreeSet::from_iter(consequences.atoms), expected, "{}", induced.program);
}

#[test]
fn paths_of_two_edges_and_of_any_length_generalize() {
    assert_generalizes("two/2", 3, |count| generate_paths(count, "two", |length| length == 2), [14, 80]);
    assert_generalizes("reaches/2", 5, |count| generate_paths(count, "reaches", |_| true), [14, 80]);
    // Here the negatives are too many to list, so they are sampled.
    assert_generalizes("two/2", 3, |count| generate_paths(count, "two", |length| length == 2), [120, 150]);
}

#[test]
fn constants_and_thresholds_generalize() {
    let generate_trains = |count: usize| {
        let (mut rng, mut facts, mut atoms) =
            (fastrand::Rng::with_seed(count as u64), String::new(), BTreeSet::new());
        for car in 0..2 * count {
            let (length, roof) = (["short", "long"][rng.usize(..2)], ["closed", "open"][rng.usize(..2)]);
            facts += &format!("has_car(t{},c{car}). {length}(c{car}). roof(c{car},{roof}).\n", car / 2);
            atoms.extend(((length, roof) == ("short", "closed")).then(|| format!("east(t{})", car / 2)));
        }
        (facts, atoms)
    };
    assert_generalizes("east/1", 4, generate_trains, [30, 300]);
    let generate_ages = |count: usize| {
        let get_age = |person: usize| person * 37 % count * 90 / count;
        let facts = (0..count)
            .map(|person| format!("child(p{person},k{person}). age(k{person},{}).\n", get_age(person)));
        (
            facts.collect(),
            (0..count)
                .filter(|&person| get_age(person) >= 20)
                .map(|person| format!("has_adult(p{person})"))
                .collect(),
        )
    };
    assert_generalizes("has_adult/1", 4, generate_ages, [30, 900]);
}

#[test]
fn a_search_cut_at_any_step_claims_no_proof() {
    let recursive =
        create_task(&join_facts(generate_paths(7, "reaches", |_| true)), None, Some("reaches/2")).unwrap();
    let separable = create_task(&SmallWorld::generate(1).format_facts(), Some(SMALL_BIAS), None).unwrap();
    for (task, exact) in [(&recursive, false), (&separable, false), (&separable, true)] {
        let options = InduceOptions { exact, ..Default::default() };
        let complete = induce(task, &options, &Budget::default()).unwrap();
        for work in std::iter::successors(Some(0), |work| Some(work + work / 3 + 1)) {
            let cut = induce(task, &options, &Budget::default().with_work_limit(work)).unwrap();
            if cut.stopped.is_none() {
                assert!(
                    work > 0 && (cut.cost, cut.lower_bound) == (complete.cost, complete.lower_bound),
                    "work {work}"
                );
                break;
            }
            assert!(
                !cut.smallest && cut.lower_bound.unwrap() <= complete.lower_bound.unwrap_or(usize::MAX),
                "work {work}"
            );
        }
    }
}

#[test]
fn the_answer_is_the_same_on_any_thread_count() {
    let facts = join_facts(generate_paths(20, "near", |length| length == 1 || length == 3));
    let [serial, parallel] = [1, 4].map(|count| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(count)
            .build()
            .unwrap()
            .install(|| learn_target(&facts, "near/2", true))
    });
    assert_eq!((serial.size, &serial), (6, &parallel));
}

#[test]
fn background_rules_with_negation_are_used_and_saved() {
    let rules = "leaf(X) :- edge(_,X), \\+ edge(X,_).\n";
    let induced = learn_target(
        &format!("{rules}edge(a,b). edge(b,c). edge(a,d). edge(e,f). edge(g,e). t(c). t(d). t(f)."),
        "t",
        false,
    );
    assert_eq!(induced.program, "t(A) :- leaf(A).\n");
    let consequences =
        induced.model().unwrap().predict(&[Source::new("new", "edge(x,y). edge(y,z).")], &Budget::default());
    assert_eq!(consequences.unwrap().atoms, ["t(z)"]);
}

#[test]
fn failures_are_explained() {
    let twins = "has(t1,c1). has(t2,c2). has(t3,c3). long(c1). long(c2). short(c3). pos(f(t1)). neg(f(t2)). neg(f(t3)).";
    let (positive, negative) = ("f(t1)".to_owned(), "f(t2)".to_owned());
    assert_eq!(
        learn_target(twins, "f/1", true).obstacle,
        Some(Obstacle::Indistinguishable { positive: positive.clone(), negative: negative.clone() })
    );
    let contradiction = learn_target("u(t1). pos(f(t1)). neg(f(t1)).", "f/1", true);
    assert_eq!(
        (contradiction.model(), &contradiction.obstacle),
        (None, &Some(Obstacle::Contradiction { example: positive.clone() }))
    );
    let task = create_task(&twins.replace("long(c2)", "short(c2)"), None, None).unwrap();
    let bounded = induce(
        &task,
        &InduceOptions { exact: true, max_body: Some(1), ..Default::default() },
        &Budget::default(),
    )
    .unwrap();
    assert!(
        bounded.reached_max_body
            && matches!(bounded.obstacle, Some(Obstacle::IndistinguishableWithinBounds { .. }))
    );
}

#[test]
fn prolog_beyond_datalog_is_refused_with_its_line() {
    let cases = [
        ("p([a,b]).", "a list"),
        ("p(X) :- t0(X), !.", "a cut"),
        ("p(X) :- t0(Y), X is Y + 1.", "arithmetic"),
        ("p(X) :- t0(X) ; t0(X).", "a disjunction"),
        ("p(X,Y) :- t0(X).", "binds the variable Y"),
        ("p(X) :- t0(X), \\+ p(X).", "its own negation"),
        ("p(X) :- t0(X), atom(X).", "atom/1 has no facts"),
        ("p(Ann).", "the variable Ann"),
        ("p(a", "the file ends"),
    ];
    for (clause, phrase) in cases {
        let error = create_task(&format!("t0(a). t(a).\n% comment\n{clause}"), None, Some("t/1"))
            .err()
            .unwrap()
            .to_string();
        assert!(error.starts_with("facts.pl: line 3: ") && error.contains(phrase), "{error}");
    }
}
