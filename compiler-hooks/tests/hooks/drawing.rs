use pointsman_flow::{Edge, Node};
use pointsman_hooks::Drawing;

use crate::flow;

const SLY: &str = "\"]; <b>&amp;</b> \\N\n`x` #35;";

fn sly() -> Drawing {
    Drawing::of_flows(&[flow([Node::void(SLY).on(SLY, "b"), Node::void("b")])])
}

#[test]
fn titles_and_tags_stay_text() {
    let svg = sly().svg().unwrap();
    let document = roxmltree::Document::parse(&svg).unwrap();
    let texts: Vec<_> =
        document.descendants().filter(|node| node.has_tag_name("text")).map(|node| node.text().unwrap()).collect();
    assert_eq!(texts, [&SLY.replace('\n', " "), &SLY.replace('\n', " "), "b"]);

    assert!(sly().dot().contains(r##"n0 -> n1 [label="\"]; <b>&amp;amp;</b> \\N `x` #35;","##));
    assert!(
        sly()
            .mermaid()
            .contains("n0 -->|\"#34;#93;#59; #60;b#62;#38;amp#59;#60;#47;b#62; #92;N #96;x#96; #35;35#59;\"| n1")
    );
}

#[test]
fn boxes_never_overlap_whatever_the_graph() {
    let id = |n: usize| format!("n{}", n % 40);
    let tangle = (0..40).map(|n| {
        Node::void(&id(n)).on("a", &id(n * 7 + 1)).on("b", &id(n * 7 + 1)).to(&id(n * n)).edge(Edge::to("absent").off())
    });
    let chain = (0..700).map(|n| Node::void(&n.to_string()).to(&(n + 1).to_string()));
    for nodes in [tangle.collect::<Vec<_>>(), chain.collect()] {
        let svg = Drawing::of_flows(&[flow(nodes.clone())]).svg().unwrap();
        let document = roxmltree::Document::parse(&svg).unwrap();
        let frames = document.descendants().filter(|node| node.has_attribute("rx"));
        let boxes: Vec<_> = frames
            .map(|frame| {
                ["x", "y", "width", "height"].map(|name| frame.attribute(name).unwrap().parse::<f64>().unwrap())
            })
            .collect();
        assert!(boxes.len() > nodes.len());
        for (index, a) in boxes.iter().enumerate() {
            assert!(
                boxes[..index]
                    .iter()
                    .all(|b| (0..2).any(|axis| a[axis] + a[axis + 2] <= b[axis] || b[axis] + b[axis + 2] <= a[axis]))
            );
        }
    }
    let huge = (0..2_000).map(|n| Node::void(&n.to_string()));
    assert!(Drawing::of_flows(&[flow(huge)]).svg().unwrap_err().to_string().contains("limited to 1500"));
}
