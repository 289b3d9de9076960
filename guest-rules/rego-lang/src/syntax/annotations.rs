//! `# METADATA` blocks, for `rego.metadata.*`. A block is read only if a rule asks for it.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use pointsman_contract::yaml::Dialect;

use super::ast::Module;
use super::{Strings, parse_path};
use crate::error::{Place, Problem, Result};
use crate::value::{self, EMPTY_OBJECT, Node, Value, array, json, record, string, text};

const LARGEST_BLOCK: usize = 16 << 20;

#[derive(Default)]
pub struct Annotations {
    /// The comments, by the path of the package or rule that they stand above.
    blocks: BTreeMap<Vec<Value>, Vec<Block>>,
    /// Whether any may write a schema out. Most only name one, which says nothing here.
    pub may_define_schemas: bool,
}

struct Block {
    /// The source from the start of the comment to the end of the module.
    source: &'static str,
    place: Place,
    /// The rule that it stands above. There is none above a package.
    rule: Option<Place>,
    read: OnceCell<Value>,
}

impl Annotations {
    pub fn add(&mut self, source: &'static str, index: u32, module: &Module) {
        for &offset in &module.metadata {
            let next = module.rules.get(module.rules.partition_point(|rule| rule.at < offset));
            let (path, rule) = match next {
                _ if offset < module.package_at && source[module.package_at as usize..].starts_with("package") => {
                    (module.package.clone(), None)
                }
                Some(rule) => ([&module.package[..], &rule.path].concat(), Some(rule.at)),
                None => continue,
            };
            let place = |offset| Place { module: index, offset };
            let source = &source[offset as usize..];
            let block = Block { source, place: place(offset), rule: rule.map(place), read: OnceCell::new() };
            self.may_define_schemas = self.may_define_schemas || block.may_define_a_schema();
            self.blocks.entry(path).or_default().push(block);
        }
    }

    /// The annotations from the rule outward. `path` is the rule's, and its first `package` names are its package's.
    pub fn chain(&self, path: &[Value], package: usize, rule: Place) -> Result<Value> {
        let mut links = Vec::new();
        let outward = (1..=package).rev().map(|length| (&path[..length], "subpackages"));
        for (path, scope) in
            [(path, "rule"), (path, "document"), (&path[..package], "package")].into_iter().chain(outward)
        {
            let path_member = ("path", array(path.iter().copied()));
            let blocks = self.blocks.get(path).into_iter().flatten().rev();
            for block in blocks.filter(|block| scope != "rule" || block.rule == Some(rule)) {
                let annotations = block.annotations()?;
                if annotations.field("scope").and_then(Node::as_text) == Some(scope) {
                    links.push(record([path_member, ("annotations", annotations)]));
                }
            }
            if links.is_empty() {
                links.push(record([path_member]));
            }
        }
        Ok(array(links))
    }
}

/// What `rego.metadata.rule` gives.
pub fn of_rule(chain: Value) -> Value {
    chain.entry(0).and_then(|(_, link)| link.field("annotations")).unwrap_or(EMPTY_OBJECT)
}

impl Block {
    fn lines(&self) -> impl Iterator<Item = &'static str> {
        let comments = self.source.lines().map_while(|line| line.trim_start().strip_prefix('#'));
        comments.skip(1).take_while(|line| line.trim() != "METADATA")
    }

    /// It goes by the text, as parsing every block would make a large library load half as slowly again.
    fn may_define_a_schema(&self) -> bool {
        let mut lines = self.lines().skip_while(|line| !line.trim_start().starts_with("schemas"));
        let Some(first) = lines.next() else { return false };
        let indent = |line: &str| line.len() - line.trim_start_matches([' ', '-']).len();
        let below = lines.take_while(|line| line.trim().is_empty() || indent(line) > indent(first));
        below.chain([first]).any(|line| line.contains("type"))
    }

    fn annotations(&self) -> Result<Value> {
        if let Some(read) = self.read.get() {
            return Ok(read);
        }
        let yaml: String = self.lines().flat_map(|line| [line, "\n"]).collect();
        let malformed = |why: &dyn ToString| Problem::Metadata(why.to_string()).at(self.place);
        let json = pointsman_contract::yaml::first_to_json(&yaml, Dialect::Annotations, LARGEST_BLOCK);
        let written = json::read(json.map_err(|why| malformed(&why))?.leak()).map_err(|why| malformed(&why))?;
        Ok(self.read.get_or_init(|| self.tidied(written)))
    }

    /// Keeps only the members that OPA knows, in the forms that it gives them.
    fn tidied(&self, written: Value) -> Value {
        let is_entrypoint = written.field("entrypoint") == Some(value::TRUE);
        let scope = match (self.rule, is_entrypoint) {
            (None, _) => "package",
            (_, true) => "document",
            _ => "rule",
        };
        let each = |list: Value, tidy: fn(Value) -> Value| array(list.entries().map(|(_, item)| tidy(item)));
        let members = written.entries().filter_map(|(name, member)| {
            let is_blank = matches!(member, Node::Null | Node::String("") | Node::Array([]) | Node::Object([]));
            let tidied = match name.as_text().filter(|_| !is_blank)? {
                "scope" | "title" | "description" => as_text(member),
                "entrypoint" if is_entrypoint => member,
                "organizations" => each(member, as_text),
                "authors" => each(member, author),
                "related_resources" => each(member, |link| link.as_text().map_or(link, |_| record([("ref", link)]))),
                "schemas" => array(member.entries().flat_map(|(_, schemas)| schemas.entries()).map(schema)),
                "custom" | "labels" | "compile" => member,
                _ => return None,
            };
            Some((name, tidied))
        });
        value::object([(text("scope"), text(scope))].into_iter().chain(members))
    }
}

fn as_text(scalar: Value) -> Value {
    scalar.as_text().map_or_else(|| string(scalar.to_string()), |_| scalar)
}

/// `Name <address>` in two members.
fn author(written: Value) -> Value {
    let Some(line) = written.as_text() else { return written };
    let mut words: Vec<_> = line.split_whitespace().collect();
    let address = words.last().and_then(|last| last.strip_prefix('<')?.strip_suffix('>'));
    words.truncate(words.len() - usize::from(address.is_some()));
    let name = (!words.is_empty()).then(|| ("name", string(words.join(" "))));
    record(name.into_iter().chain(address.map(|address| ("email", text(address)))))
}

fn schema((path, schema): value::Member) -> Value {
    let names = |dotted: Value| Some(array(parse_path(dotted.as_text()?, &mut Strings::default()).ok()?));
    let given = names(schema).map_or(("definition", schema), |names| ("schema", names));
    record([("path", names(path).unwrap_or(path)), given])
}
