//! The cells that a conditional format can strike through. Such a row may look switched off, though its own style
//! does not say so.

use super::xml::Step;
use crate::formulas::references::Area;

/// It takes the steps of a sheet that lie outside its cells.
#[derive(Default)]
pub(super) struct Striking {
    pub(super) areas: Vec<Area>,
    /// The areas of the format that is being read, and whether one of its rules strikes.
    open: Option<(String, bool)>,
    is_in_areas: bool,
}

impl Striking {
    /// A format that refers to another sheet is stored as an extension, with its style and its areas within it.
    pub(super) fn take(&mut self, step: &Step, strikes: &[bool]) {
        match (&mut self.open, step) {
            (_, Step::Open("conditionalFormatting", element)) => {
                self.open = Some((element.get("sqref").unwrap_or_default(), false))
            }
            (Some((_, does_strike)), Step::Open("cfRule", element)) => {
                *does_strike |= element.number::<usize>("dxfId").and_then(|id| strikes.get(id)) == Some(&true)
            }
            (Some((_, does_strike)), Step::Open("strike", element)) => {
                *does_strike |= element.flag("val").unwrap_or(true)
            }
            (Some(_), Step::Open("sqref", _)) => self.is_in_areas = true,
            (_, Step::Close("sqref")) => self.is_in_areas = false,
            (Some((areas, _)), Step::Text(text)) if self.is_in_areas => *areas += text,
            (_, Step::Close("conditionalFormatting")) => {
                if let Some((areas, true)) = self.open.take() {
                    self.areas.extend(areas.split_whitespace().filter_map(Area::named));
                }
            }
            _ => {}
        }
    }
}
