//! A program that follows the released README and manual keeps working.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::release::{SOURCE, build};

#[test]
fn every_snippet_of_the_release_passes_against_todays_library() {
    let docs = fs::read_dir(SOURCE.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|it| it == "md"));
    let (mut crate_root, mut snippets) = (String::new(), 0);
    for page in pages.chain([SOURCE.join("README.md")]) {
        snippets += fs::read_to_string(&page).unwrap().matches("```rust").count();
        let module = page.file_stem().unwrap().display();
        writeln!(crate_root, "#[doc = include_str!({page:?})] mod {module} {{}}").unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("manual.rs"), crate_root).unwrap();

    // Cargo would build the library again for another package, so rustdoc gets the one at hand.
    let artifacts = build(Path::new(env!("CARGO_MANIFEST_DIR")), ["--test", "release_guard"]);
    let mut rustdoc = Command::new(Path::new(env!("CARGO")).with_file_name("rustdoc"));
    rustdoc.args(["--test", "--edition=2024", "manual.rs"]).current_dir(&folder);
    for name in ["punctual", "tempfile", "tokio"] {
        let built = artifacts.iter().filter(|artifact| artifact["target"]["name"] == name);
        let files = built.filter_map(|artifact| artifact["filenames"][0].as_str());
        let library = { files }.find(|file| file.ends_with(".rlib")).unwrap();
        rustdoc.arg(format!("--extern={name}={library}"));
    }
    rustdoc.arg("-L").arg(std::env::current_exe().unwrap().parent().unwrap());

    let output = rustdoc.output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{report}{}", String::from_utf8_lossy(&output.stderr));
    let passed = report.lines().filter(|line| line.ends_with("... ok")).count();
    assert_eq!(passed, snippets, "{report}");
}
