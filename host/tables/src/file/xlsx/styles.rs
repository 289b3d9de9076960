//! The two things in a cell's style that change what it says: its number format, and a line through it.

use std::collections::HashMap;
use std::rc::Rc;

use super::package::walk;
use super::xml::Step;
use crate::Error;
use crate::file::errors;
use crate::file::formats::{self, Format};

/// Excel allows 255 characters in a format.
const LONGEST_FORMAT: usize = 1 << 10;
/// Excel allows about 250 formats.
const MOST_FORMATS: usize = 2_000;
/// Excel allows 65,490 styles.
const MOST_STYLES: usize = 200_000;

#[derive(Clone)]
pub(super) struct Style {
    pub(super) format: Rc<Format>,
    pub(super) is_struck: bool,
}

pub(super) struct Styles {
    /// Cells name these by their place. There is at least one.
    pub(super) of_cells: Vec<Style>,
    /// Whether each of the styles that conditional formats name by their place draws a line through a cell.
    pub(super) strikes: Vec<bool>,
}

pub(super) fn read(file: &str, text: &str, counts_from_1904: bool) -> Result<Styles, Error> {
    let (mut codes, mut fonts, mut styles) = (HashMap::<u32, String>::new(), Vec::new(), Vec::new());
    let (mut list, mut strikes) = ("", Vec::new());
    walk(file, text, |step, _| {
        match (list, step) {
            ("", Step::Open(name, _)) => {
                list = ["numFmts", "fonts", "cellXfs", "dxfs"].into_iter().find(|own| *own == name).unwrap_or("")
            }
            (_, Step::Close(name)) if name == list => list = "",
            ("numFmts", Step::Open("numFmt", element)) => {
                codes.extend(element.number("numFmtId").zip(element.get("formatCode")))
            }
            ("fonts", Step::Open("font", _)) => fonts.push(false),
            ("fonts", Step::Open("strike", element)) => {
                fonts.last_mut().into_iter().for_each(|own| *own = element.flag("val").unwrap_or(true));
            }
            ("dxfs", Step::Open("dxf", _)) => strikes.push(false),
            ("dxfs", Step::Open("strike", element)) => {
                strikes.last_mut().into_iter().for_each(|own| *own = element.flag("val").unwrap_or(true));
            }
            ("cellXfs", Step::Open("xf", element)) => {
                styles.push(["numFmtId", "fontId"].map(|name| element.number::<u32>(name).unwrap_or(0)))
            }
            _ => {}
        }
        match (styles.len() > MOST_STYLES, codes.len() > MOST_FORMATS) {
            (true, _) => Err(errors::too_many(file, MOST_STYLES, "styles")),
            (_, true) => Err(errors::too_many(file, MOST_FORMATS, "number formats")),
            _ => Ok(()),
        }
    })?;
    if codes.values().any(|code| code.len() > LONGEST_FORMAT) {
        return Err(errors::too_many(file, LONGEST_FORMAT, "bytes in one number format"));
    }
    styles.resize(styles.len().max(1), [0, 0]);
    let mut formats = HashMap::new();
    let style = |[format, font]: [u32; 2]| {
        let code = codes.get(&format).map_or_else(|| formats::built_in(format), String::as_str);
        let format = formats.entry(format).or_insert_with(|| Rc::new(Format::new(code, counts_from_1904)));
        Style { format: Rc::clone(format), is_struck: fonts.get(font as usize) == Some(&true) }
    };
    Ok(Styles { of_cells: styles.into_iter().map(style).collect(), strikes })
}
