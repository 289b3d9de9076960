//! The project as a whole: its manual, its layout and its shared cases.

mod cases;
mod docs;
mod layout;
