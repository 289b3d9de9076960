use pointsman_hooks::Palette;
use pointsman_rules::{Options, Sandbox, SecretKey};

#[test]
fn a_sandbox_with_trusted_keys_knows_each_source_of_the_built_in_palette() {
    let mut options = Options::default();
    options.trusted_keys.push(SecretKey::generate().unwrap().public());
    let sandbox = Sandbox::with_options(options).unwrap();
    // The waits have no source.
    for entry in Palette::built_in().unwrap().entries().filter(|entry| !["approval", "delay"].contains(&entry.kind())) {
        let (rule, _) = entry.load(&sandbox).unwrap();
        assert_eq!(pointsman_rules::operator_of(rule.source().unwrap()), Some(entry.kind()));
    }
}
