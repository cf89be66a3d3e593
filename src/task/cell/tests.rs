//! The cell's size and its reference count.

use super::TaskRef;
use crate::task::stage::Once;

#[test]
fn a_task_that_captures_one_word_takes_forty_bytes() {
    let word = 7_u64;
    let task = TaskRef::new(Once(move || _ = std::hint::black_box(word)));
    assert_eq!((size_of_val(task.body()), size_of::<Option<TaskRef>>()), (40, 8));
}

#[test]
fn a_count_that_wraps_does_not_free_the_cell() {
    let captured = std::sync::Arc::new(());
    let own = captured.clone();
    let task = TaskRef::new(Once(move || drop(own)));
    // After this many, the count reads one again.
    (0..1 << 24).for_each(|_| std::mem::forget(task.clone()));
    drop(task);
    assert_eq!(std::sync::Arc::strong_count(&captured), 2);
}
