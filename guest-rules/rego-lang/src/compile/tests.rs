//! Each stage alone: what it makes of a small module, and what it refuses.

use super::flat::{Plain, Query, Step};
use super::*;
use crate::error::Problem;
use crate::machine::program::{Kind, Subject, dotted};
use crate::syntax::ast::{self, Expression};
use crate::value::{EMPTY_OBJECT, json, text};

fn parse(source: &'static str) -> Result<ast::Module> {
    syntax::parse(source, 0, false, &mut Strings::default())
}

fn outline(sources: &[&'static str]) -> Result<Outline> {
    let mut outline = Outline::new(false);
    sources.iter().try_for_each(|source| outline.add(&parse(source)?))?;
    outline.check().map(|()| outline)
}

/// Gives `stage` the last rule of a module, as it was parsed, and the names that it sees.
fn with_last_rule<T>(source: &'static str, stage: impl FnOnce(ast::Rule, &Names) -> Result<T>) -> Result<T> {
    let mut tree = parse(source)?;
    let Outline { documents, modules, .. } = outline(&[source])?;
    let (package, rules) = &modules[0];
    let names = Names {
        program: &Program { code: Vec::new(), sites: Vec::new(), documents, data: EMPTY_OBJECT, is_strict: false },
        annotations: &Annotations::default(),
        module: 0,
        is_v0: false,
        package: *package,
        imports: &tree.imports.into_iter().map(|import| (import.name, import.path)).collect(),
        rule: (*rules.last().unwrap(), Place { module: 0, offset: 0 }),
    };
    stage(tree.rules.pop().unwrap(), &names)
}

/// Each statement of the last rule that is a lone term.
fn resolved(source: &'static str) -> Result<Vec<String>> {
    with_last_rule(source, |mut rule, names| {
        let body = &mut rule.branches[0].body;
        Resolver::new(names).branch(&mut rule.parameters, body, &mut [])?;
        let terms =
            body.iter().filter_map(|own| if let Expression::Term(term) = &own.expression { Some(term) } else { None });
        Ok(terms.map(describe).collect())
    })
}

fn describe(term: &ast::Term) -> String {
    let parts = || term.parts().map(describe).collect::<Vec<_>>().join(" ");
    match &term.kind {
        ast::Kind::Constant(value) => value.to_string().replace('"', ""),
        ast::Kind::Name(name) => (*name).to_owned(),
        ast::Kind::Variable(number) => format!("#{number}"),
        ast::Kind::Input => "input".to_owned(),
        ast::Kind::Data => "data".to_owned(),
        ast::Kind::Operator(builtin, _) => format!("{}({})", builtin.name, parts()),
        ast::Kind::Function(..) => format!("function({})", parts()),
        _ => parts(),
    }
}

fn rewritten(source: &'static str) -> Query {
    let rewrite = |mut rule: ast::Rule, names: &Names| {
        let mut body = rule.branches.remove(0).body;
        let mut resolver = Resolver::new(names);
        resolver.branch(&mut [], &mut body, &mut [])?;
        let mut rewriter = Rewriter { program: names.program, module: 0, variables: &mut resolver.variables };
        rewriter.branch(Vec::new(), body, Vec::new(), 0, 0)
    };
    with_last_rule(source, rewrite).unwrap().1
}

fn shape(steps: &[Step]) -> String {
    let name = |step: &Step| match step {
        Step::Read { .. } => "read".to_owned(),
        Step::Call { .. } => "call".to_owned(),
        Step::Unify(pairs) => format!("unify×{}", pairs.len()),
        Step::Not(steps) => format!("not({})", shape(steps)),
        _ => "other".to_owned(),
    };
    steps.iter().map(name).collect::<Vec<_>>().join(" ")
}

/// The statements of the last rule as they are written, in the order in which they run.
fn ordered(source: &'static str) -> Result<Vec<&'static str>> {
    let branch = with_last_rule(source, |rule, names| branches(rule, names, false, &mut Vec::new()))?.remove(0);
    let written = |at: u32| source[at as usize..].split([';', '}']).next().unwrap().trim();
    Ok(branch.query.statements.iter().map(|statement| written(statement.at)).collect())
}

fn sources(source: &'static str) -> Sources {
    Sources {
        modules: vec![Module { source, is_v0: false }],
        data: json::read(r#"{"limits": {"eu": 5}}"#).unwrap(),
        unusable_data: Vec::new(),
        goal: Goal::Result("out"),
        is_project: false,
        is_strict: false,
    }
}

fn document<'a>(program: &'a Program, name: &'static str) -> &'a crate::machine::program::Document {
    program.document(program.locate(&[text(syntax::NO_PACKAGE), text(name)]).0)
}

/// The problem, and the source from its place on.
fn refusal<T>(source: &'static str, stage: impl FnOnce(&'static str) -> Result<T>) -> (Problem, &'static str) {
    let error = stage(source).err().unwrap_or_else(|| panic!("`{source}` was taken"));
    (*error.problem, &source[error.place.unwrap().offset as usize..])
}

#[test]
fn parsing_binds_operators_as_opa_does() {
    let value = |source| describe(&parse(source).unwrap().rules[0].branches[0].value);
    assert_eq!(value("x := 1 + 2 * 3 - 4"), "minus(plus(1 mul(2 3)) 4)");
    assert_eq!(value("x := a | b & c == d"), "equal(or(a and(b c)) d)");
    assert_eq!(value("x := a < b in c"), "internal.member_2(lt(a b) c)");
}

#[test]
fn parsing_knows_the_older_syntax_when_it_sees_it() {
    assert!(matches!(refusal("p[x] { x := 1 }", parse), (Problem::OlderSyntax(_), _)));
    assert!(matches!(refusal("p if { 1 + }", parse), (Problem::Expected { .. }, "}")));
    assert!(syntax::parse("p[x] { x := 1 }", 0, true, &mut Strings::default()).unwrap().rules[0].contains);
}

#[test]
fn the_outline_joins_a_package_that_lies_in_two_modules() {
    let outline =
        outline(&["package a\ns contains 1\nf(x) := x", "package a\ns contains 2\nk.eu[x] := 1 if x := 2"]).unwrap();
    let kinds: Vec<_> = outline.documents.iter().map(|own| (dotted(own.path), own.kind)).skip(2).collect();
    let expected = [("s", Kind::Set), ("f", Kind::Function(1)), ("k", Kind::Package), ("k.eu", Kind::Keyed)];
    assert_eq!(kinds, expected.map(|(name, kind)| (format!("data.a.{name}"), kind)));
}

#[test]
fn the_outline_refuses_rules_that_cannot_both_be() {
    for source in
        ["p := 1\np contains 2", "p := 1\np.q := 2", "f(a) := 1\nf(a, b) := 1", "default p := 1\ndefault p := 2"]
    {
        assert!(matches!(refusal(source, |source| outline(&[source])).0, Problem::ConflictingRules { .. }), "{source}");
    }
}

#[test]
fn resolving_prefers_variables_to_imports_and_rules_and_those_to_builtins() {
    let source = "package p\nimport input.order as o\nlimit := 1\nupper(x) := x\n\
                  f(limit) if { limit; o.total; data.p.limit; upper(1); lower(1) }";
    assert_eq!(resolved(source).unwrap(), ["#0", "input order total", "data p limit", "function(1)", "lower(1)"]);
    assert_eq!(
        resolved("package p\nlimit := 1\nq if { limit.a; x; _; _; x }").unwrap(),
        ["data p limit a", "#0", "#1", "#2", "#0"]
    );
}

#[test]
fn resolving_refuses_names_that_are_misused() {
    assert!(matches!(refusal("p if { x := 1; x := 2 }", resolved), (Problem::DeclaredTwice("x"), "x := 2 }")));
    assert!(matches!(refusal("p if { x > 0; x := 2 }", resolved), (Problem::UsedBeforeDeclared("x"), "x := 2 }")));
    assert!(matches!(refusal("p if cont(1)", resolved), (Problem::UnknownFunction { .. }, "cont(1)")));
}

#[test]
fn rewriting_leaves_under_not_only_what_opa_does() {
    let shapes = |source| rewritten(source).statements.iter().map(|own| shape(&own.steps)).collect::<Vec<_>>();
    assert_eq!(shapes("p if not is_string(input.a)"), ["read not(call)"]);
    assert_eq!(shapes("p if not input.a == 1"), ["not(read call)"]);
    assert_eq!(shapes("p if not count(input.a) == 1"), ["read call unify×1", "not(call)"]);
    assert_eq!(shapes("p if [a, 1] = [2, b]"), ["unify×2"]);
}

#[test]
fn rewriting_builds_a_constant_collection_once() {
    let query = rewritten("p if x := {\"a\": [1, {2}]}");
    let [Step::Unify(pairs)] = &query.statements[0].steps[..] else { panic!("{query:?}") };
    assert!(matches!(pairs[0].1, Plain::Constant(value) if json::write(value) == r#"{"a":[1,[2]]}"#));
}

#[test]
fn ordering_puts_each_statement_after_what_it_needs_and_moves_no_other() {
    assert_eq!(ordered("p if { a < b; b = a; input.x; a = 1 }").unwrap(), ["input.x", "a = 1", "b = a", "a < b"]);
    assert_eq!(ordered("p if { s = [y | y = x]; x = 1 }").unwrap(), ["x = 1", "s = [y | y = x]"]);
}

#[test]
fn ordering_refuses_a_variable_that_nothing_gives_a_value() {
    for source in ["p if not input.a[lost]", "p := lost if true", "p if { [1 | lost > 0] }"] {
        let (problem, rest) = refusal(source, ordered);
        assert!(matches!(problem, Problem::Unsafe { name: "lost", .. }) && rest.starts_with("lost"), "{source}");
    }
}

#[test]
fn guards_are_lifted_unless_something_else_decides_what_they_read_or_a_body_prints() {
    let first = |rest: &str| {
        let source: &str = format!("rule := 1\nf(x) if {{ count(x) > 0; {rest} }}").leak();
        let lifted = |rule, names: &Names| {
            let mut branch = branches(rule, names, false, &mut Vec::new())?.remove(0);
            guards::lift(&mut branch.query, &branch.arguments, names.program);
            Ok(branch.query.statements.iter().take(2).map(|own| shape(&own.steps)).collect::<Vec<_>>().join("; "))
        };
        with_last_rule(source, lifted).unwrap()
    };
    for rest in ["input.a == 1", "input.b > 0; y := data.a; y in {1, 2}"] {
        assert_eq!(first(rest), "read; call", "{rest}");
    }
    assert_eq!(first("x == 1"), "call; unify×1");
    for rest in ["not input.a == 1", "input.a == 1 with input as {}", "rule == 1", "input[x]", "input.a; print(1)"] {
        assert_eq!(first(rest), "unify×1; call unify×1", "{rest}");
    }
}

#[test]
fn generating_sends_a_failure_back_to_the_nearest_loop() {
    let (program, ..) = translate(&sources("out contains x if { x := input.a[_]; x > 1 }")).unwrap();
    let code: Vec<_> = (0..).zip(&program.code).collect();
    let find = |is_it: fn(&Op) -> bool| *code.iter().find(|(_, own)| is_it(&own.op)).unwrap();
    let (next_at, next) = find(|op| matches!(op, Op::Next { .. }));
    assert_eq!(find(|op| matches!(op, Op::Compare { .. })).1.fail, next_at);
    assert!(matches!(program.code[next.fail as usize].op, Op::Return));
}

#[test]
fn checking_names_the_circle_and_only_the_missing_builtins_that_can_be_reached() {
    let compiled = |source| compile(&sources(source));
    let (problem, _) = refusal("out := a\na := b\nb := f(1)\nf(_) := a", compiled);
    assert!(matches!(&problem, Problem::Recursion(circle) if circle.matches('→').count() == 3), "{problem}");
    let refused = refusal("out := a\na := http.send({})", compiled);
    assert!(matches!(refused, (Problem::UnsupportedFunction("http.send"), "http.send({})")));
    assert!(compiled("out := 1\na := http.send({})").is_ok());
    assert!(compiled("out := x if { x := a with http.send as 1 }\na := http.send({})").is_ok());
}

#[test]
fn folding_works_out_only_what_no_call_can_change() {
    let source = "out := [fixed, packaged, given, asked, timed, failing, x] if { x := replaced with replaced as 2 }
        fixed := {upper(x) | some x in [\"b\", \"a\"]}
        packaged := data.limits.eu + 1
        given := data.other
        asked := input.a
        timed := time.now_ns()
        failing := x if some x in [1, 2]
        replaced := 1";
    let program = compile(&sources(source)).unwrap().program;
    let constant = |name| document(&program, name).constant.get().map(|own| json::write(own.value.unwrap()));
    assert_eq!([constant("fixed").unwrap(), constant("packaged").unwrap()], [r#"["A","B"]"#, "6"]);
    for name in ["given", "asked", "timed", "failing", "replaced"] {
        assert_eq!(constant(name), None, "{name}");
    }
}

#[test]
fn indexing_picks_the_value_that_parts_the_most_definitions() {
    let source = "out contains 1 if { input.on == true; input.kind == \"a\" }
        out contains 2 if { input.on == true; \"b\" == input.kind }
        out contains 3 if input.kind == \"a\"
        out contains 4 if not input.kind == \"a\"";
    let program = compile(&sources(source)).unwrap().program;
    let index = document(&program, "out").index.as_ref().unwrap();
    assert!(matches!(index.subject, Subject::Input([kind]) if *kind == text("kind")));
    assert_eq!(
        (index.by_value.values().cloned().collect::<Vec<_>>(), &index.others),
        (vec![vec![0, 2], vec![1]], &vec![3])
    );
}

#[test]
fn a_loop_is_a_join_only_if_a_member_that_differs_does_nothing() {
    let is_join = |inner: &str| {
        let source = format!("out contains a if {{ some a in input.as; some b in input.bs; {inner} }}").leak();
        let program = compile(&sources(source)).unwrap().program;
        program.code.iter().any(|own| matches!(own.op, Op::Begin { join: Some(_), .. }))
    };
    for inner in ["b.owner.id == a.id", "b.kind == 1; a == b", "lower(b.id) == sprintf(\"%d\", [a])"] {
        assert!(is_join(inner), "{inner}");
    }
    for inner in [
        "concat(a, b) == a",
        "b.n / a > 1; b == a",
        "rand.intn(b, 9) == a",
        "b.id != a.id",
        "not b.id == a.id",
        "print(b); b == a",
        "b.id == b.other",
        "b[a] == a",
    ] {
        assert!(!is_join(inner), "{inner}");
    }
}

#[test]
fn only_what_no_member_changes_is_worked_out_once_for_a_loop() {
    let marks = |inner: &str| {
        let source = format!("out contains a if {{ some a in input.as; some b in input.bs; {inner} }}").leak();
        let program = compile(&sources(source)).unwrap().program;
        let is_marked = |op| matches!(op, Op::Build { once: Some(_), .. } | Op::Builtin { once: Some(_), .. });
        program.code.iter().filter(|own| is_marked(own.op)).count()
    };
    assert_eq!(marks("b == lower(a.name)"), 1);
    assert_eq!(marks("b == sprintf(\"%d\", [a])"), 2);
    for inner in ["a == lower(b.name)", "a == [b, a]", "b == rand.intn(a, 9)", "b == lower(a) with lower as b"] {
        assert_eq!(marks(inner), 0, "{inner}");
    }
}
