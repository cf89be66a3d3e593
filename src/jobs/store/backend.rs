//! A whole store.

use super::admin::Admin;
use super::fleet::Fleet;
use super::groups::Groups;
use super::queue::Queue;
use super::statements::Statements;

pub(crate) trait Backend: Queue + Admin + Fleet + Groups + Statements {}

impl<T: Queue + Admin + Fleet + Groups + Statements> Backend for T {}
