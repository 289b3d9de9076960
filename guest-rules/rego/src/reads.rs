//! The parts of `input` that a policy can read. Rego has no way to it but by name.

use std::collections::BTreeSet;

use regorus::unstable::{Expr, Module, Ref};

use crate::syntax;

pub fn of(modules: &[Ref<Module>]) -> Vec<Vec<String>> {
    let (mut paths, mut seen_roots) = (Vec::new(), BTreeSet::new());
    // A reference is visited before its own beginnings, so the first sight of a root is the whole of it.
    let mut note = |expression: &Expr, _| {
        let mut root = expression;
        while let Expr::RefDot { refr, .. } | Expr::RefBrack { refr, .. } = root {
            root = refr;
        }
        if let Some(("input", path)) =
            syntax::names(expression).split_first().map(|(first, path)| (first.as_str(), path))
            && seen_roots.insert(std::ptr::from_ref(root))
        {
            paths.push(path.to_vec());
        }
    };
    for module in modules {
        module.imports.iter().for_each(|import| note(&import.refr, false));
        module.policy.iter().for_each(|rule| syntax::each_expression(rule, &mut note));
    }
    paths
}
