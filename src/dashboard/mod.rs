//! The web dashboard. It uses the crate's public API alone.
//!
//! `service` checks a request and `routes` picks its handler, from `pages` or `actions`. A handler
//! blocks on the store, turns the answers into the plain values of `view` and `charts`, and fills
//! in a template.

mod access;
mod actions;
mod charts;
mod pages;
mod routes;
mod service;
mod view;
mod web;

pub use access::Access;
pub use service::Dashboard;
