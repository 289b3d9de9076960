use pointsman_rules::{Call, ErrorKind, Source};

use crate::{js, tags};

#[test]
fn return_and_the_last_expression_work_together() {
    for (text, expected) in [
        ("if (input.no) return 'early'\n'last'", "last"),
        ("for (const x of [1, 2]) { switch (x) { case 2: return 'inner' } }\n'last'", "inner"),
        ("try { return 'tried' } catch { 'caught' } finally { 'finally' }", "tried"),
        ("if (true) return f(); else return 'no'\nfunction f() { return 'hoisted' }", "hoisted"),
        ("'use strict'\nreturn typeof (function () { return this })() // comment", "undefined"),
        ("return { a: 'object' }.a, 'comma'", "comma"),
        ("return Promise.resolve('awaited')", "awaited"),
        ("input = 'assigned'; input", "assigned"),
    ] {
        assert_eq!(tags(&Source::javascript(text), "{}").unwrap(), [expected], "{text}");
    }
    assert_eq!(tags(&Source::javascript("'a'; return"), "{}").unwrap_err().kind, ErrorKind::Result);
}

#[test]
fn errors_point_into_the_users_own_source() {
    for (text, kind, line, column) in [
        ("1;\nconst é = 'é'; input.a.b", ErrorKind::Exception, 2, 16),
        ("if (input.no) return 'a'; input.a.b", ErrorKind::Exception, 1, 27),
        ("if (input.no) throw 'a';\n  throw 'plain text'", ErrorKind::Exception, 2, 3),
        ("(async () => {\n  await 1;\n  input.a.b })()", ErrorKind::Exception, 3, 3),
        ("return 1;\nlet x = = 3", ErrorKind::Compile, 2, 9),
    ] {
        let error = tags(&Source::javascript(text), "{}").unwrap_err();
        let place = error.place.as_ref().unwrap();
        assert_eq!((error.kind, place.line.unwrap(), place.column.unwrap()), (kind, line, column), "{text}: {error}");
    }
}

#[test]
fn a_wrong_result_is_shown() {
    assert!(tags(&Source::javascript("['a', 7]"), "{}").unwrap_err().message.contains("`[\"a\",7]`"));
    let value = |text| js(text).value(&Call::new("{}")).outcome;
    assert_eq!(value("({a: null})"), Ok(Some(r#"{"a":null}"#.to_owned())));
    assert_eq!(value("({rate: 0 / 0})").unwrap_err().message, "the result is not JSON: `rate` is NaN");
    assert_eq!(value("const a = []; a.push(a); a").unwrap_err().kind, ErrorKind::Result);
}

#[test]
fn exact_gives_long_numbers_as_text() {
    let scope = r#"{"id":9007199254740993,"small":1.5,"text":"\" 12345678901234567890"}"#;
    let expected = r#"{"id":"9007199254740993","small":1.5,"text":"\" 12345678901234567890"}"#;
    assert_eq!(js("_exact().input").value(&Call::new(scope)).outcome.unwrap().unwrap(), expected);
}

#[test]
fn possible_tags_are_read_from_the_syntax_or_unknown() {
    for (text, expected) in [
        ("input.a ? ['x', 'y'] : 'z'", Some("x y z")),
        ("'only'", Some("only")),
        ("input.n > 1", Some("false true")),
        ("if (input.a) return ['x']\nconst f = () => { return 'no' }\n;['y']", Some("x y")),
        ("if (input.a) { next = ['x'] } else { next = ['y'] }\nnext", Some("x y")),
        ("const tags = []; if (input.a) tags.push('x'); tags.length ? tags : 'y'", Some("x y")),
        ("switch (input.a) { case 1: 'x'; break; default: 'y' }", Some("x y")),
        ("input.tag", None),
        ("['x' + input.a]", None),
        ("const tags = ['x']; tags[0] = input.a; tags", None),
        ("const tags = ['x']; const alias = tags; alias.push(input.a); tags", None),
        ("let t = 'x'; eval(input.code); t", None),
        ("var t = 'x'; for (var t of input.list); t", None),
        ("switch (1) { case 1: if (input.a) { input.b; break } 'x' }", None),
    ] {
        assert_eq!(js(text).possible_tags().map(|tags| tags.join(" ")).as_deref(), expected, "{text}");
    }
}
