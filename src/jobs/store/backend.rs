//! A whole store.

use super::admin::Admin;
use super::fleet::Fleet;
use super::groups::Groups;
use super::queue::Queue;

pub(crate) trait Backend: Queue + Admin + Fleet + Groups {}

impl<T: Queue + Admin + Fleet + Groups> Backend for T {}
