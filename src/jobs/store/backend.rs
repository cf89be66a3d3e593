//! A whole store.

use super::admin::Admin;
use super::fleet::Fleet;
use super::queue::Queue;

pub(crate) trait Backend: Queue + Admin + Fleet {}

impl<T: Queue + Admin + Fleet> Backend for T {}
