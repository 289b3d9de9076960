//! Every command that the docs and `--help` show, each page in a folder that `pointsman init` made.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::support::{Host, Nats, Output, Process, Scratch, free_port, repository};

/// These need a registry, a release build or a wasm toolchain. `make test`, `check-install` and `guests` stand for them.
const NOT_RUN: [&str; 5] = [
    "python3 -m venv venv && . venv/bin/activate && pip install flask standardwebhooks",
    "npm install zod big.js",
    "cargo install --locked --path host/cli",
    "rustup target add wasm32-wasip2",
    "cargo build --release --target wasm32-wasip2",
];

fn pages() -> Vec<PathBuf> {
    let manual = std::fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    let manual = manual.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    manual.chain(["README.md", "CHANGELOG.md", "host/cli/starter/README.md"].map(repository)).collect()
}

fn starter() -> Scratch {
    let scratch = Scratch::new().with_npm_packages();
    scratch.run("init").expect(0, &[]);
    std::os::unix::fs::symlink(repository("examples"), scratch.path("examples")).unwrap();
    let built = scratch.write("target/wasm32-wasip2/release/.keep", "").path("target/wasm32-wasip2/release");
    std::fs::copy(repository("guest-rules/examples/shipping.wasm"), built.join("shipping_rule.wasm")).unwrap();
    scratch
}

/// Whether an output is as a comment shows it, in which `…` stands for any text.
fn is_like(output: &str, shown: &str) -> bool {
    let mut parts = shown.split('…');
    let rest = output.strip_prefix(parts.next().unwrap());
    let rest = rest.and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)));
    rest.is_some_and(|rest| rest.trim().is_empty() || shown.ends_with('…'))
}

/// Waits for something that a program in the background is bound to do.
fn soon(what: &str, has_happened: impl Fn() -> bool) {
    let pause = |_| std::thread::sleep(std::time::Duration::from_millis(20));
    assert!((0..3_000).map(pause).any(|()| has_happened()), "never happened: {what}");
}

/// A comment may give the exit status, or the output if that is JSON. What runs in the background must then print
/// `printed`. Returns how many commands were run.
fn follow<'a>(scratch: &Scratch, lines: impl Iterator<Item = &'a str>, printed: &str) -> usize {
    let [nats, empty_nats] = [(); 2].map(|()| Nats::with_jetstream());
    let (mut nats_url, mut background) = (nats.url.clone(), Vec::new());
    let ports = ["8001", "8002"].map(|shown| (shown, free_port()));
    let with_ports = |text: &str| ports.iter().fold(text.to_owned(), |text, (shown, port)| text.replace(shown, port));
    if scratch.path("host.toml").exists() {
        scratch.write("host.toml", with_ports(&scratch.read("host.toml")));
    }
    let mut hosts: Vec<Host> = Vec::new();
    let mut exports = String::new();
    let mut folder = scratch.path("");
    let binaries = Path::new(env!("CARGO_BIN_EXE_pointsman")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let run = |line: &str| {
        let (command, comment) = line.split_once(" # ").map_or((line, ""), |(command, rest)| (command.trim(), rest));
        let mut shell = Command::new("bash");
        shell.args(["-eo", "pipefail", "-c"]).current_dir(&folder);
        crate::support::forget_nats_settings(&mut shell).env("PATH", &path).env("NATS_URL", &nats_url);
        println!("{line}");
        let command = &*hosts.last().map_or(command.to_owned(), |host| command.replace("localhost:9001", &host.http));
        let command = &*command.replace("localhost:4333", &empty_nats.address);
        let mut start = |shell: &mut Command, command: String, port: &str| {
            let output = std::fs::File::options().create(true).append(true).open(scratch.path("printed")).unwrap();
            shell.arg(format!("{exports}exec {command}")).stdout(output).stderr(Stdio::null());
            background.push(Process(shell.spawn().unwrap()));
            soon(&command, || std::net::TcpStream::connect(format!("127.0.0.1:{port}")).is_ok());
        };
        let command = command.trim_end_matches(" &");
        match command.split_once(' ').unwrap() {
            ("nats-server", _) => {
                let port = free_port();
                start(&mut shell, format!("{command} -p {port}"), &port);
                nats_url = format!("nats://127.0.0.1:{port}");
            }
            ("python3", arguments) if line.ends_with('&') => {
                let (python, arguments) = (repository(".tools/venv/bin/python"), with_ports(arguments));
                start(
                    &mut shell,
                    format!("{} -B {arguments}", python.display()),
                    arguments.rsplit(' ').next().unwrap(),
                );
            }
            _ if NOT_RUN.contains(&command) => {}
            // Each command has a shell of its own, which starts with what has been exported so far.
            ("export", _) => {
                exports = Output::of(shell.arg(format!("{exports}{command}\nexport -p"))).expect(0, &[]).out
            }
            ("cd", name) => folder.push(name),
            ("make", target) => {
                Output::of(shell.arg(format!("make --dry-run {target}")).current_dir(repository(""))).expect(0, &[]);
            }
            _ if command.starts_with("pointsman studio") => {
                let mut studio =
                    Process(shell.arg(format!("exec {command} --http 0")).stdout(Stdio::piped()).spawn().unwrap());
                let first = BufReader::new(studio.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
                assert!(first.contains("/studio/#token="), "{first}");
            }
            _ if command.contains("pointsman serve") => {
                hosts.push(Host::of(scratch, shell.arg(format!("{exports}exec env {}", command.replace("9001", "0")))));
            }
            _ => {
                let output = Output::of(shell.arg(format!("{exports}{command}")));
                let output = output.expect(comment.starts_with("exits with 1").into(), &[]);
                assert!(!comment.starts_with(['[', '{']) || is_like(&output.out, comment), "{line}: {output:?}");
            }
        }
    };
    let count = lines.map(run).count();
    if !background.is_empty() {
        assert!(!printed.is_empty());
        soon(printed, || scratch.read("printed").contains(printed));
    }
    count
}

#[test]
fn every_command_in_the_docs_works() {
    let commands = pages().into_iter().map(|page| {
        let text = std::fs::read_to_string(page).unwrap();
        let blocks: Vec<_> = text.split("```").filter_map(|block| block.strip_prefix("sh\n")).collect();
        if blocks.is_empty() {
            0
        } else {
            let scratch = starter();
            let named =
                |block| ["toml\n# ", "yaml\n# ", "ts\n// "].iter().find_map(|start| str::strip_prefix(block, start));
            for file in text.split("```").filter_map(named) {
                let (name, content) = file.split_once('\n').unwrap();
                scratch.write(name, content);
            }
            let lines = blocks.into_iter().flat_map(str::lines).map(str::trim).filter(|line| !line.is_empty());
            follow(
                &scratch,
                lines,
                text.split("```").find_map(|block| block.strip_prefix("text\n")).unwrap_or_default(),
            )
        }
    });
    assert!(commands.sum::<usize>() > 30);
}

fn helps(scratch: &Scratch) -> Vec<String> {
    let overview = scratch.run("--help").expect(0, &[]).out;
    let listed = overview.split_once("Commands:\n").unwrap().1.lines().map_while(|line| line.split_whitespace().next());
    let helps: Vec<_> =
        listed.filter(|name| *name != "help").map(|name| scratch.run(&format!("{name} --help")).out).collect();
    assert!(helps.len() > 15);
    helps
}

#[test]
fn every_command_has_an_example_that_works() {
    let scratch = starter();
    scratch.write("limits.json", r#"{"limit": 500}"#).write("services.json", "{}");
    for name in ["canvas.json", "palette"] {
        std::os::unix::fs::symlink(repository("examples/canvas").join(name), scratch.path(name)).unwrap();
    }
    for name in ["rates.csv", "new-rates.csv"] {
        std::os::unix::fs::symlink(repository("examples/rates").join(name), scratch.path(name)).unwrap();
    }
    let mut helps = helps(&scratch);
    // `build` signs with what `keygen` made.
    helps.sort_by_key(|help| !help.contains("  pointsman keygen"));
    let examples = helps.iter().map(|help| help.split_once("Example:\n").unwrap_or_else(|| panic!("{help}")).1);
    // Some need a host or a run, which the guide shows how to get.
    let guide = std::fs::read_to_string(repository("docs/waits.md")).unwrap();
    let with_set_up = |line| {
        let is_needed = |step: &&str| {
            ["$PID", "--url"].iter().any(|need| str::contains(line, need))
                && ["export", "pointsman serve"].iter().any(|start| step.starts_with(start))
        };
        guide.lines().filter(is_needed).chain([line]).collect::<Vec<_>>()
    };
    assert!(follow(&scratch, examples.flat_map(str::lines).map(str::trim).flat_map(with_set_up), "") >= helps.len());
}

#[test]
fn every_flag_and_link_in_the_docs_exists() {
    let flags = |text: &str| -> Vec<String> {
        let words = text.split(|character: char| !character.is_ascii_lowercase() && character != '-');
        words
            .filter(|word| word.starts_with("--") && word.len() > 2 && !word.starts_with("---"))
            .map(str::to_owned)
            .collect()
    };
    let known = flags(&(helps(&Scratch::new()).concat() + &NOT_RUN.join(" ") + " --workspace --git --open --oauth"));
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        flags(&text).iter().for_each(|flag| assert!(known.contains(flag), "{flag} in {page:?}"));
        let prose = text.split('`').step_by(2).collect::<String>();
        for link in prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let linked = std::fs::read(target).unwrap_or_else(|_| panic!("{link} in {page:?}"));
            let linked = String::from_utf8_lossy(&linked);
            let mut anchors = linked.lines().filter_map(|line| line.strip_prefix('#')).map(|heading| {
                heading
                    .trim_start_matches(['#', ' '])
                    .to_lowercase()
                    .replace(' ', "-")
                    .replace(['\'', '`', ',', '?'], "")
            });
            assert!(anchor.is_empty() || anchors.any(|known| known == anchor), "{link} in {page:?}");
        }
    }
}

#[test]
fn the_guides_payment_service_is_the_examples_and_has_twenty_lines() {
    let [guide, service] = ["docs/http.md", "examples/payments/payments.py"]
        .map(|path| std::fs::read_to_string(repository(path)).unwrap());
    assert!(guide.contains(&format!("```python\n{service}```")) && service.lines().count() <= 20);
    Scratch::with_copy_of("examples/payments").run("test").expect(0, &["4 passed"]);
}

#[test]
fn the_starter_passes_every_check_and_overwrites_nothing() {
    let scratch = Scratch::new();
    scratch.write("README.md", "mine").run("init").expect(0, &["pointsman test"]);
    assert_eq!(scratch.read("README.md"), "mine");
    assert!(!scratch.run("test").expect(0, &["8 passed"]).out.contains("no case"));
    scratch.run("check flow.json --strict").expect(0, &[]);
    scratch.write("other/gate.js", "mine").run("init other").expect(2, &["gate.js", "nothing was written"]);
    assert_eq!(std::fs::read_dir(scratch.path("other")).unwrap().count(), 1);
}

#[test]
fn bash_completes_commands_and_flags() {
    let scratch = Scratch::new();
    scratch.write("script", scratch.run("completions bash").expect(0, &[]).out);
    let ask = r#". ./script
        try() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _pointsman "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"; }
        try pointsman rep; try pointsman replay --wi"#;
    assert_eq!(
        Output::of(Command::new("bash").args(["-c", ask]).current_dir(scratch.path(""))).out,
        "replay\n--with\n"
    );
}
