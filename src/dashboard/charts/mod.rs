//! The geometry of the charts.
//!
//! They are SVG with positions in percent, so they stretch to any width while their text and marks
//! keep their size, and they need no inline style.

pub(super) mod axis;
pub(super) mod durations;
pub(super) mod strip;
pub(super) mod timeline;
