//! A table as a rule: `runtime.js`, which is the same for every table, and JSON for it to read. No cell becomes code.

mod tree;

use std::sync::LazyLock;

use indexmap::{IndexMap, IndexSet};
use pointsman_palette::CONDITIONS;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::atoms::{Axis, Kind, Point, Scale};
use crate::cells::{Cells, Tests, axes_of};
use crate::path::FieldPath;
use crate::set::{Atom, Set};
use crate::table::{Hit, Table};

/// The module that decides. It has the palette's own code for numbers, dates and members.
pub static RUNTIME: LazyLock<String> = LazyLock::new(|| {
    let palette =
        format!("((_exact) => {{\n{CONDITIONS}\nreturn {{ compare, decimal, instant, member }};\n}})(() => ({{}}))");
    format!("const {{ compare, decimal, instant, member }} = {palette};\n{}", include_str!("runtime.js"))
});
/// What it imports its JSON as.
pub const INDEX_IMPORT: &str = "index";
/// What follows a table's name in those of its two JSON files.
pub const STORED_FILES: [&str; 2] = [".index.json", ".table.json"];

/// All that a call reads is in flat lists of integers or of texts. A call writes to each object that it touches, to
/// count references, and the host would have to restore a page for each.
#[derive(Serialize)]
struct Index<'a> {
    hit: Hit,
    fields: Vec<Field<'a>>,
    /// Sets of atoms, each as the place after it and then its edges. Place 0 stands for no set.
    sets: Vec<u32>,
    /// For each row and then each field, the place of the set that does not rule the row out.
    admits: Vec<u32>,
    /// The same for the set that it cannot compare.
    fails: Vec<u32>,
    tree: Vec<i32>,
    numbers: Vec<u32>,
    /// Where in `tags` each row's list is.
    lists: Vec<usize>,
    /// Each different list, and each row's value, as JSON.
    tags: Vec<String>,
    values: Vec<String>,
}

#[derive(Serialize)]
struct Field<'a> {
    name: String,
    keys: &'a FieldPath,
    words: Vec<(&'a str, Atom)>,
    numbers: Option<Points<'a>>,
    dates: Option<Points<'a>>,
    texts: Option<Points<'a>>,
    /// The atoms that every cell can compare, and what to call those.
    comparable: [Atom; 2],
    wanted: String,
}

#[derive(Serialize)]
struct Points<'a> {
    points: Vec<String>,
    starts: &'a [Atom],
}

impl<'a> Field<'a> {
    fn new(keys: &'a FieldPath, axis: &'a Axis) -> Self {
        let text = |point: &Point| match point {
            Point::Number(number) => number.to_string(),
            Point::Text(text) => text.clone(),
        };
        let points =
            |scale: &'a Scale| Points { points: scale.points.iter().map(text).collect(), starts: &scale.starts };
        let ordered: Vec<_> = axis.scales.iter().filter(|scale| scale.is_ordered).collect();
        let comparable = match ordered[..] {
            [] => 0..axis.len,
            [only] => only.atoms(),
            _ => 0..0,
        };
        let wanted: Vec<_> = ordered.iter().map(|scale| scale.kind.name()).collect();
        Self {
            name: keys.to_string(),
            keys,
            words: axis.words.iter().map(|(word, atom)| (word.as_str(), *atom)).collect(),
            numbers: axis.scale(Kind::Numbers).map(points),
            dates: axis.scale(Kind::Dates).map(points),
            texts: axis.scale(Kind::Texts).map(points),
            comparable: [comparable.start, comparable.end],
            wanted: wanted.join(" or "),
        }
    }
}

/// The fields that [`RUNTIME`] reads, given this index. A host asks this of every upload, so it only parses.
pub fn fields_in(index: &str) -> Option<Vec<FieldPath>> {
    #[derive(Deserialize)]
    struct Fields {
        fields: Vec<Keys>,
    }
    #[derive(Deserialize)]
    struct Keys {
        keys: FieldPath,
    }
    Some(serde_json::from_str::<Fields>(index).ok()?.fields.into_iter().map(|field| field.keys).collect())
}

impl Table {
    /// The texts of [`STORED_FILES`]: what [`RUNTIME`] reads, and the table itself.
    pub fn lower(&self) -> [String; 2] {
        // Nothing in it is a map, so this cannot fail.
        [self.index(), serde_json::to_string(self).unwrap_or_default()]
    }

    /// The table that was lowered to these, but only if lowering it again gives the very same. So what is proved of it
    /// holds for what runs, whoever made the package.
    pub fn lowered_to([index, stored]: [&str; 2]) -> Option<Self> {
        serde_json::from_str(stored).ok().filter(|table: &Self| table.is_sound() && table.index() == index)
    }

    fn index(&self) -> String {
        let mut tests = Tests::new();
        self.add_tests(&mut tests);
        let axes = axes_of(&tests);
        let cells = self.cells(&axes);
        let fields: Vec<_> = axes.iter().map(|(field, axis)| Field::new(field, axis)).collect();
        let mut tags = IndexSet::new();
        let mut index = Index {
            hit: self.hit,
            tree: tree::build(&cells, &fields.iter().map(|field| field.comparable[0]..field.comparable[1]).collect()),
            fields,
            sets: vec![0],
            admits: vec![0; self.rows.len() * axes.len()],
            fails: vec![0; self.rows.len() * axes.len()],
            numbers: self.row_numbers().collect(),
            lists: self.rows.iter().map(|row| tags.insert_full(&row.tags[..]).0).collect(),
            tags: tags.into_iter().map(|list| Value::from(list).to_string()).collect(),
            values: self.rows.iter().map(|row| self.value_of(row)).collect(),
        };
        index.add_cells(&cells);
        serde_json::to_string(&index).unwrap_or_default()
    }
}

impl Index<'_> {
    fn add_cells(&mut self, cells: &Cells) {
        let mut places = IndexMap::new();
        let mut place_of = |set: Set| {
            *places.entry(set).or_insert_with_key(|set| {
                let place = self.sets.len();
                self.sets.push((place + 1 + set.edges().len()) as u32);
                self.sets.extend(set.edges());
                place as u32
            })
        };
        let both: Vec<_> =
            cells.judged.iter().map(|(_, own)| [own.admits(), own.fails.clone()].map(&mut place_of)).collect();
        for (row, tested) in cells.rows.iter().enumerate() {
            for cell in tested {
                let at = row * self.fields.len() + cells.judged[*cell].0;
                [self.admits[at], self.fails[at]] = both[*cell];
            }
        }
    }
}
