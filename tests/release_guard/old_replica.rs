//! Built against release 0.1.0, as one of its examples.

#[path = "../durable/harness"]
mod harness {
    pub mod member;
}
mod program;

fn main() {
    harness::member::Member::run_if_child(program::run);
}
