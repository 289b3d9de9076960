use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::process::Stdio;

use serde_json::json;

use crate::support::{Output, Scratch};

#[test]
fn an_error_shows_the_users_line_with_a_caret() {
    let scratch = Scratch::new();
    scratch.write("rule.js", "const a = 1;\nif (a) input.order.total");
    scratch
        .run("eval rule.js")
        .expect(1, &["error[exception]: TypeError", "--> rule.js:2:8", "2 | if (a) input.order.total\n  |        ^"]);
    let error = &scratch.run("eval rule.js --json").json()["error"];
    assert_eq!(json!([error["kind"], error["line"], error["column"]]), json!(["exception", 2, 8]));
}

#[test]
fn values_logs_and_standard_input() {
    let scratch = Scratch::new();
    scratch
        .write("rule.js", "console.log('a', {b: 1}); _log('\\x1b[2J'); ({n: input.n + 1})")
        .write("scope", "\u{feff}{\"n\": 1}\r\n");
    let from_stdin =
        |arguments| Output::of(scratch.command(arguments).stdin(std::fs::File::open(scratch.path("scope")).unwrap()));
    assert_eq!(from_stdin("eval rule.js --value --scope -").expect(0, &["a {\"b\":1}\n\\u{1b}[2J"]).out, "{\"n\":2}\n");
    let report = from_stdin("eval rule.js --value --scope - --json").json();
    assert_eq!(report.as_object().unwrap().keys().collect::<Vec<_>>(), ["value", "fuel", "memory", "seed", "logs"]);
    assert!(
        scratch
            .write("rule.rego", "tags := input.no")
            .run("eval rule.rego --value --json")
            .json()
            .get("value")
            .is_none()
    );
}

#[test]
fn each_answers_every_line_in_order_and_goes_on_after_a_failure() {
    let scratch = Scratch::new();
    let lines: String = (0..3_000).map(|n| format!("{{\"n\": {n}}}\r\n")).collect();
    scratch
        .write("rule.js", "if (input.n < 0) for (;;); String(input.n)")
        .write("lines", format!("{{\"n\": -1}}\nnot JSON\n{lines}\n"));
    for jobs in ["", "--jobs 1", "--jobs 3"] {
        let output = scratch.run(&format!("eval rule.js --each lines --fuel 100_000 {jobs}")).expect(1, &[]);
        let results: Vec<_> = output.out.lines().collect();
        assert!(
            results[0].contains(r#""kind":"fuel""#) && results[1].contains("line 2 is not JSON"),
            "{:?}",
            &results[..2]
        );
        assert_eq!(results[2..], (0..3_000).map(|n| format!("[\"{n}\"]")).collect::<Vec<_>>());
    }
}

#[test]
fn each_answers_a_line_before_the_next_one_comes() {
    let scratch = Scratch::new();
    let mut command = scratch.write("rule.js", "String(input)").command("eval rule.js --each -");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    for (sent, answers) in [("1\n", &["1"][..]), ("2\n\n3\n4", &["2", "3"]), ("5\n", &["45"])] {
        input.write_all(sent.as_bytes()).unwrap();
        answers.iter().for_each(|answer| assert_eq!(output.next().unwrap().unwrap(), format!("[\"{answer}\"]")));
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn bad_files_are_named() {
    let scratch = Scratch::new();
    scratch
        .write("rule.js", "'a'")
        .write("broken.json", "{\n  \"a\": 1,\n}")
        .write("rule.txt", "")
        .write("rule.wasm", "text");
    scratch.run("eval rule.js --scope broken.json").expect(2, &["`broken.json` is not JSON", "line 3 column 1"]);
    scratch.run("eval rule.js --data absent.json").expect(2, &["cannot read `absent.json`"]);
    scratch.run("eval absent.js").expect(2, &["cannot read `absent.js`"]);
    scratch.run("eval rule.txt").expect(2, &["`rule.txt` is not a rule", "`.js`, `.rego`, `.ts`", "`.xlsx`, `.wasm`"]);
    scratch.run("eval rule.wasm").expect(1, &["error[component]: `rule.wasm`: this is not a WebAssembly component"]);
    scratch
        .run("eval rule.js --scope broken.json --max-input 4 --json")
        .expect(1, &[r#""kind":"limit""#, "--max-input"]);
    scratch.run("eval rule.js --now yesterday").expect(2, &["2030-01-02T03:04:05Z"]);
    scratch.run("eval rule.js --memory 1MiB").expect(1, &["error[memory]", "1.0 MiB (--memory)"]);
}

#[cfg(target_os = "linux")]
#[test]
fn the_first_call_compiles_nothing_and_gives_what_compiled_code_does() {
    let scratch = Scratch::new();
    scratch
        .write("rule.ts", "export default (): string => `${Math.random() / 3}`")
        .write("rule.csv", "n,then tags\n-,a");
    scratch.write("rule.rego", "tags := sprintf(\"%v\", [rand.intn(\"a\", 100) / 3])");
    for rule in ["rule.ts", "rule.rego", "rule.csv"] {
        let eval = |cache: &str| {
            Output::of(scratch.command(&format!("eval {rule} --json --seed 1")).env("POINTSMAN_CACHE", cache))
                .expect(0, &[])
        };
        let (first, with_none) = (eval("cache"), eval("rule.ts/impossible"));
        assert_eq!((&*first.err, &*with_none.err), ("", ""));
        assert!(first.out == with_none.out && first.out == eval("cache").out);
        // With so few addresses wasmtime needs other code, which it has to compile.
        let script = format!("ulimit -v 4000000; exec {} eval {rule} --json --seed 1", env!("CARGO_BIN_EXE_pointsman"));
        let mut limited = Command::new("sh");
        limited.args(["-c", &script]).env("POINTSMAN_CACHE", "cache").current_dir(scratch.path(""));
        assert_eq!(Output::of(&mut limited).expect(0, &["to native code once"]).out, first.out);
    }
}

#[test]
fn the_cache_survives_concurrent_writers_damage_and_being_unusable() {
    let scratch = Scratch::new();
    scratch.write("rule.js", "'a'");
    let eval = |cache: &str| {
        Output::of(scratch.command("eval rule.js").env("POINTSMAN_CACHE", cache)).expect(0, &["[\"a\"]"]);
    };
    std::thread::scope(|threads| (0..3).for_each(|_| _ = threads.spawn(|| eval("cache"))));
    let mut files = std::fs::read_dir(scratch.path("cache")).unwrap().map(|entry| entry.unwrap().path());
    let code = files.find(|path| path.extension().unwrap() == "cwasm").unwrap();
    let sound = std::fs::read(&code).unwrap();
    // A cache that is used gets its damaged file replaced, and one that is not trusted is left alone.
    let is_used = || {
        let mut damaged = sound.clone();
        damaged[100_000] ^= 1;
        std::fs::write(&code, damaged).unwrap();
        eval("cache");
        std::fs::read(&code).unwrap() == sound
    };
    assert!(is_used());
    let written = || code.metadata().unwrap().modified().unwrap();
    let before = written();
    eval("cache");
    assert_eq!(written(), before);

    // Whoever can write above the folder can put another in its place, unless the sticky bit forbids that.
    let chmod =
        |name: &str, mode| std::fs::set_permissions(scratch.path(name), PermissionsExt::from_mode(mode)).unwrap();
    std::fs::create_dir_all(scratch.path("shared/inner")).unwrap();
    std::fs::rename(scratch.path("cache"), scratch.path("shared/inner/cache")).unwrap();
    std::os::unix::fs::symlink("shared/inner/cache", scratch.path("cache")).unwrap();
    chmod("shared", 0o1777);
    assert!(is_used());
    chmod("shared", 0o777);
    assert!(!is_used());
    chmod("shared", 0o755);
    chmod("cache", 0o1777);
    assert!(!is_used());
}

#[cfg(target_os = "linux")]
#[test]
fn under_a_4_gib_address_limit_answers_fuel_and_limits_are_the_same() {
    let scratch = Scratch::new();
    scratch.write("rule.js", "String(new Uint8Array(input).length)").write("lines", "30000000\n90000000\n1\n");
    let script = format!(
        "ulimit -v 4194304 && exec {} eval rule.js --each lines --json --seed 1",
        env!("CARGO_BIN_EXE_pointsman")
    );
    let limited = Output::of(Command::new("sh").args(["-c", &script]).current_dir(scratch.path("")))
        .expect(1, &["30000000", "--memory"]);
    assert_eq!(limited.out, scratch.run("eval rule.js --each lines --json --seed 1").out);
}

#[test]
fn a_yaml_scope_is_read_as_a_test_file_is_but_for_rego() {
    let scratch = Scratch::new();
    let scope = "{country: NO, on: yes, at: 1:30, id: 9007199254740993, base: &base {a: 1}, own: {<<: *base, b: 2}}";
    let read = json!({"country": "NO", "on": "yes", "at": "1:30", "id": 9007199254740993_u64, "base": {"a": 1}, "own": {"a": 1, "b": 2}});
    scratch.write("echo.js", "input").write("echo.rego", "tags := input.country").write("scope.yaml", scope);
    assert_eq!(scratch.run("eval echo.js --scope scope.yaml --value").json(), read);
    scratch.write("echo.test.yaml", format!("rule: echo.js\ncases: [{{name: same, scope: {scope}, value: {read}}}]"));
    scratch.run("test echo.test.yaml").expect(0, &["1 passed"]);
    assert_eq!(scratch.run("eval echo.rego --scope scope.yaml --value").json(), false);
    for rule in ["echo.js", "echo.rego"] {
        scratch
            .write("scope.yaml", "# nothing\n")
            .run(&format!("eval {rule} --scope scope.yaml"))
            .expect(2, &["is empty"]);
    }
}
