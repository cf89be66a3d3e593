//! The manual shows the code that the other tests run.

use std::fs;

#[test]
fn each_rust_block_of_the_page_occurs_in_the_sources() {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap();
    let sources = Vec::from_iter(files.map(|it| fs::read_to_string(it.unwrap().path()).unwrap()));

    let page = include_str!("../../docs/recipes.md");
    let after_fences = page.split("```rust\n").skip(1);
    let blocks = Vec::from_iter(after_fences.map(|rest| rest.split_once("```").unwrap().0));
    assert!(!blocks.is_empty());
    assert_eq!(blocks.len() * 2, page.matches("```").count(), "a block is not marked `rust`");
    for block in blocks {
        assert!(sources.iter().any(|source| source.contains(block)), "no source has:\n{block}");
    }
}
