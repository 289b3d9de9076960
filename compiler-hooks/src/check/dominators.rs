//! A dominator tree that says where the ways to two vertices part, in logarithmic time.
//!
//! It is built in one pass that leaves out the edges that close loops. That is exact for every graph
//! whose loops have one entry.

pub(super) struct Dominators {
    parent: Vec<usize>,
    /// A further ancestor, chosen so that any is a logarithmic number of hops away.
    jump: Vec<usize>,
    depth: Vec<usize>,
    /// Each reachable vertex's place in a depth-first walk of the tree.
    preorder: Vec<Option<usize>>,
}

/// Reverse postorder from `root`, without recursion: flows can be long chains.
fn ordered(successors: &[Vec<usize>], root: usize) -> Vec<usize> {
    let mut order = Vec::new();
    let mut stack = vec![(root, 0)];
    let mut seen = vec![false; successors.len()];
    seen[root] = true;
    while let Some((vertex, taken)) = stack.pop() {
        match successors[vertex].get(taken) {
            Some(next) => {
                stack.push((vertex, taken + 1));
                stack.extend((!std::mem::replace(&mut seen[*next], true)).then_some((*next, 0)));
            }
            None => order.push(vertex),
        }
    }
    order.reverse();
    order
}

impl Dominators {
    pub(super) fn new(successors: &[Vec<usize>], root: usize) -> Self {
        let count = successors.len();
        let mut tree = Self {
            parent: vec![root; count],
            jump: vec![root; count],
            depth: vec![0; count],
            preorder: vec![None; count],
        };
        let mut meeting = vec![None; count];
        let mut children = vec![Vec::new(); count];
        for vertex in ordered(successors, root) {
            if let Some(parent) = meeting[vertex] {
                tree.attach(vertex, parent);
                children[parent].push(vertex);
            }
            for next in &successors[vertex] {
                meeting[*next] = Some(meeting[*next].map_or(vertex, |other| tree.parting(other, vertex).0));
            }
        }
        // In a tree, reverse postorder is a preorder.
        ordered(&children, root)
            .into_iter()
            .enumerate()
            .for_each(|(place, vertex)| tree.preorder[vertex] = Some(place));
        tree
    }

    fn attach(&mut self, vertex: usize, parent: usize) {
        let first = self.jump[parent];
        let second = self.jump[self.jump[parent]];
        let are_equal_spans = self.depth[parent] - self.depth[first] == self.depth[first] - self.depth[second];
        self.parent[vertex] = parent;
        self.depth[vertex] = self.depth[parent] + 1;
        self.jump[vertex] = if are_equal_spans { second } else { parent };
    }

    pub(super) fn preorder(&self, vertex: usize) -> Option<usize> {
        self.preorder[vertex]
    }

    fn ancestor(&self, mut vertex: usize, depth: usize) -> usize {
        while self.depth[vertex] > depth {
            vertex = if self.depth[self.jump[vertex]] >= depth { self.jump[vertex] } else { self.parent[vertex] };
        }
        vertex
    }

    /// The last vertex on every way to both, and its child towards each, unless one dominates the other.
    pub(super) fn parting(&self, left: usize, right: usize) -> (usize, Option<[usize; 2]>) {
        let depth = self.depth[left].min(self.depth[right]);
        let mut left = self.ancestor(left, depth);
        let mut right = self.ancestor(right, depth);
        if left == right {
            return (left, None);
        }
        while self.parent[left] != self.parent[right] {
            let hops = if self.jump[left] == self.jump[right] { &self.parent } else { &self.jump };
            left = hops[left];
            right = hops[right];
        }
        (self.parent[left], Some([left, right]))
    }
}
