//! A case: what is chosen by name on the command line.

use crate::report::Row;
use crate::settings::Settings;
use crate::workload::Workload;

pub struct Case {
    pub name: &'static str,
    pub about: &'static str,
    pub workloads: &'static [&'static Workload],
    /// Another case's workload that this one is compared with. It runs for this one's contenders.
    pub baseline: Option<&'static Workload>,
    pub rows: fn(&Settings) -> Vec<Row>,
}
