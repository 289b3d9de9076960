//! SVG, laid out in layers by `dagre`.

use dagre::graph::{Graph, GraphOptions};
use dagre::layout::types::LabelPos;
use dagre::{EdgeLabel, LayoutOptions, NodeLabel, Point};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{Arrow, Drawing, Look, Shape, printable};
use crate::Error;

/// Layout time grows much faster than the graph, and nobody can read a larger picture.
const MOST_SHAPES_AND_ARROWS: usize = 1_500;
const LONGEST_TEXT: usize = 40;
/// No font is at hand to measure with, so this is a generous average, as a share of the font's size.
const CHARACTER_WIDTH: f64 = 0.62;
const TITLE_SIZE: f64 = 14.0;
const SMALL_SIZE: f64 = 12.0;
const MARGIN: f64 = 16.0;

fn shortened(text: &str) -> String {
    let mut width = 0;
    let mut short: String = printable(text)
        .take_while(|character| {
            width += character.width().unwrap_or(0);
            width <= LONGEST_TEXT
        })
        .collect();
    short.extend((width > LONGEST_TEXT).then_some('…'));
    short
}

fn width_of(text: &str, size: f64) -> f64 {
    shortened(text).width() as f64 * size * CHARACTER_WIDTH
}

fn escaped(text: &str) -> String {
    printable(text).collect::<String>().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn label(text: &str, (x, y): (f64, f64), size: f64, colour: &str, is_bold: bool) -> String {
    let weight = if is_bold { "bold" } else { "normal" };
    let text = escaped(&shortened(text));
    format!(
        r#"<text x="{x:.1}" y="{:.1}" font-size="{size}" font-weight="{weight}" fill="{colour}">{text}</text>"#,
        y + size * 0.35
    )
}

/// Where an edge meets a box: on the side that faces its next point, so that it crosses no neighbour.
fn port(node: &NodeLabel, next: &Point) -> Point {
    let x = node.x.unwrap_or(0.0);
    let y = node.y.unwrap_or(0.0);
    let reach = (node.width / 2.0 - MARGIN).max(0.0);
    Point { x: x + ((next.x - x) / 3.0).clamp(-reach, reach), y: y + (next.y - y).signum() * node.height / 2.0 }
}

/// Through each point, upright at every one.
fn path(points: &[Point], ends: Option<[&NodeLabel; 2]>) -> String {
    let ([_, bends @ .., _], Some([from, to])) = (points, ends) else {
        let corners: Vec<_> = points.iter().map(|point| format!("{:.1},{:.1}", point.x, point.y)).collect();
        return format!("M{}", corners.join(" L"));
    };
    let (Some(first), Some(last)) = (bends.first(), bends.last()) else { return String::new() };
    let start = port(from, first);
    let end = port(to, last);
    // The arrowhead takes its direction from a last straight piece.
    let approach = Point { x: end.x, y: end.y + (last.y - end.y).signum() * 8.0 };
    let stops: Vec<_> = [&start].into_iter().chain(bends).chain([&approach]).collect();
    let curves = stops.windows(2).map(|pair| {
        let middle = pair[0].y.midpoint(pair[1].y);
        format!(" C{:.1},{middle:.1} {1:.1},{middle:.1} {1:.1},{2:.1}", pair[0].x, pair[1].x, pair[1].y)
    });
    format!("M{:.1},{:.1}{} L{:.1},{:.1}", start.x, start.y, curves.collect::<String>(), end.x, end.y)
}

fn draw_shape(shape: &Shape, placed: &NodeLabel) -> String {
    let x = placed.x.unwrap_or(0.0);
    let y = placed.y.unwrap_or(0.0);
    let width = placed.width;
    let height = placed.height;
    let [line, fill, text] = shape.look.colours();
    let radius = if shape.is_rounded { height / 2.0 } else { 6.0 };
    let left = x - width / 2.0;
    let top = y - height / 2.0;
    let stroke = shape.look.line_width().min(2);
    let frame = format!(
        r#"<rect x="{left:.1}" y="{top:.1}" width="{width:.1}" height="{height}" rx="{radius}" fill="{fill}" stroke="{line}" stroke-width="{stroke}"/>"#
    );
    let words = match shape.caption.as_str() {
        "" => label(&shape.title, (x, y), TITLE_SIZE, text, true),
        caption => {
            label(&shape.title, (x, y - 8.0), TITLE_SIZE, text, true)
                + &label(caption, (x, y + 10.0), SMALL_SIZE, text, false)
        }
    };
    format!("<g><title>{}</title>{frame}{words}</g>", escaped(&shape.title))
}

/// The line, and the label that goes over all lines.
fn draw_arrow(arrow: &Arrow, placed: &EdgeLabel, graph: &Graph<NodeLabel, EdgeLabel>) -> (String, String) {
    let [line, _, text] = arrow.look.colours();
    let width = arrow.look.line_width();
    let look = arrow.look as u8;
    let ends =
        graph.node(&arrow.from.to_string()).zip(graph.node(&arrow.to.to_string())).filter(|_| arrow.from != arrow.to);
    let path = path(&placed.points, ends.map(Into::into));
    let dashes = if arrow.is_dashed { "5 4" } else { "none" };
    let shaft = format!(
        r#"<path d="{path}" fill="none" stroke="{line}" stroke-width="{width}" stroke-dasharray="{dashes}" marker-end="url(#head{look})"/>"#
    );
    let words = placed.x.zip(placed.y).filter(|_| !arrow.label.is_empty()).map(|(x, y)| {
        let left = x - placed.width / 2.0;
        let top = y - placed.height / 2.0;
        let width = placed.width;
        let height = placed.height;
        let backing =
            format!(r##"<rect x="{left:.1}" y="{top:.1}" width="{width:.1}" height="{height}" fill="#fff"/>"##);
        backing + &label(&arrow.label, (x, y), SMALL_SIZE, text, arrow.look == Look::Lit)
    });
    (shaft, words.unwrap_or_default())
}

impl Drawing {
    fn layout(&self) -> Graph<NodeLabel, EdgeLabel> {
        let mut graph = Graph::with_options(GraphOptions { directed: true, multigraph: true, compound: true });
        for (index, shape) in self.shapes.iter().enumerate() {
            let width = width_of(&shape.title, TITLE_SIZE).max(width_of(&shape.caption, SMALL_SIZE)) + 2.0 * MARGIN;
            let height = if shape.caption.is_empty() { 34.0 } else { 48.0 };
            graph.set_node(index.to_string(), Some(NodeLabel { width, height, ..NodeLabel::default() }));
        }
        for (index, arrow) in self.arrows.iter().enumerate() {
            let (width, height) =
                if arrow.label.is_empty() { (0.0, 0.0) } else { (width_of(&arrow.label, SMALL_SIZE) + 6.0, 16.0) };
            let label = EdgeLabel { width, height, labelpos: LabelPos::Center, ..EdgeLabel::default() };
            graph.set_edge(arrow.from.to_string(), arrow.to.to_string(), Some(label), Some(&index.to_string()));
        }
        let spacing = LayoutOptions { nodesep: 28.0, ranksep: 52.0, ..LayoutOptions::default() };
        dagre::layout(&mut graph, Some(spacing));
        graph
    }

    /// A self-contained SVG. Fails if the flow is too large to lay out.
    pub fn svg(&self) -> Result<String, Error> {
        self.svg_with(&|_, shape| shape)
    }

    /// Draws an SVG in which `wrap` can dress each node, given its number and its markup.
    pub fn svg_with(&self, wrap: &dyn Fn(usize, String) -> String) -> Result<String, Error> {
        if self.shapes.len() + self.arrows.len() > MOST_SHAPES_AND_ARROWS {
            return Err(Error::of(
                pointsman_base::ErrorKind::Limit,
                format!("SVG is limited to {MOST_SHAPES_AND_ARROWS} nodes and edges together; Mermaid and DOT are not"),
            ));
        }
        let graph = self.layout();
        let shapes =
            self.shapes.iter().enumerate().filter_map(|(index, shape)| Some((shape, graph.node(&index.to_string())?)));
        let arrows = self.arrows.iter().enumerate().filter_map(|(index, arrow)| {
            Some((arrow, graph.edge(&arrow.from.to_string(), &arrow.to.to_string(), Some(&index.to_string()))?))
        });

        let corner = |x: Option<f64>, y: Option<f64>, width: f64, height: f64| {
            (x.unwrap_or(0.0) + width / 2.0, y.unwrap_or(0.0) + height / 2.0)
        };
        let corners = shapes.clone().map(|(_, node)| corner(node.x, node.y, node.width, node.height));
        let corners = corners.chain(arrows.clone().map(|(_, edge)| corner(edge.x, edge.y, edge.width, edge.height)));
        let corners = corners.chain(arrows.clone().flat_map(|(_, edge)| &edge.points).map(|point| (point.x, point.y)));
        let (right, bottom) = corners.fold((0.0, 0.0), |(right, bottom), (x, y)| (x.max(right), y.max(bottom)));
        let width = (right + 2.0 * MARGIN).ceil();
        let height = (bottom + 2.0 * MARGIN).ceil();

        let mut lines = vec![
            format!(
                r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="-{MARGIN} -{MARGIN} {width} {height}" font-family="Helvetica, Arial, sans-serif" text-anchor="middle">"#
            ),
            format!(r##"<rect x="-{MARGIN}" y="-{MARGIN}" width="{width}" height="{height}" fill="#fff"/>"##),
        ];
        lines.extend([Look::Plain, Look::Lit, Look::Grey].map(|look| {
            let id = look as u8;
            let colour = look.colours()[0];
            format!(r#"<marker id="head{id}" markerUnits="userSpaceOnUse" markerWidth="10" markerHeight="10" refX="9" refY="5" orient="auto"><path d="M0,0 L10,5 L0,10 z" fill="{colour}"/></marker>"#)
        }));
        let (shafts, labels): (Vec<_>, Vec<_>) =
            arrows.map(|(arrow, placed)| draw_arrow(arrow, placed, &graph)).unzip();
        lines.extend(shafts.into_iter().chain(labels).filter(|line| !line.is_empty()));
        lines.extend(shapes.enumerate().map(|(number, (shape, placed))| wrap(number, draw_shape(shape, placed))));
        Ok(lines.join("\n") + "\n</svg>\n")
    }
}
