//! Keeps Node's order among imports. The engine must run a CommonJS module as it is linked, to learn its names, which
//! would put it before every ES module.

use pointsman_contract::source::ModuleKind;

/// Each module's kind, and the modules of its `import` statements in their order.
type Graph<'a> = [(ModuleKind, &'a [usize])];

/// The modules to run one by one, each with its imports, before the first is linked. Empty if the order is right without.
pub fn runs_first(graph: &Graph) -> Vec<usize> {
    let mut walk = Walk { graph, depths: vec![None; graph.len()], order: Vec::new(), needed: 0 };
    walk.visit(0, 0);
    walk.order.truncate(walk.needed);
    let has_es = walk.order.iter().any(|module| graph[*module].0 == ModuleKind::Es);
    if has_es { walk.order } else { Vec::new() }
}

struct Walk<'a> {
    graph: &'a Graph<'a>,
    /// For each module that was met: the depth of the highest open module that it leads back to.
    depths: Vec<Option<usize>>,
    order: Vec<usize>,
    /// How much of `order` ends with a CommonJS module.
    needed: usize,
}

impl Walk<'_> {
    fn visit(&mut self, module: usize, depth: usize) -> usize {
        if let Some(known) = self.depths[module] {
            return known;
        }
        self.depths[module] = Some(depth);
        let (kind, imports) = self.graph[module];
        let start = self.order.len();
        let highest =
            imports.iter().map(|import| self.visit(*import, depth + 1)).min().filter(|highest| *highest < depth);
        self.depths[module] = Some(highest.unwrap_or(usize::MAX));
        // One that is in a circle with an open module can run only with that.
        if kind != ModuleKind::Json && highest.is_none() {
            self.order.truncate(start.max(self.needed));
            self.order.push(module);
        }
        if kind == ModuleKind::CommonJs {
            self.needed = self.order.len();
        }
        highest.unwrap_or(usize::MAX)
    }
}
