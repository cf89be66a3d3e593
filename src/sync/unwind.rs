//! Keeps the panics of user code from unwinding through ours.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs user code whose panic must reach nobody, such as a hook, a waker or a destructor.
#[inline]
pub(crate) fn contain(what: &'static str, user_code: impl FnOnce()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(user_code)) {
        log_panic(what, payload);
    }
}

#[cold]
fn log_panic(what: &'static str, payload: PanicPayload) {
    // The subscriber and the payload's destructor are user code too.
    let logged = catch_unwind(AssertUnwindSafe(move || {
        let payload = std::mem::ManuallyDrop::new(payload);
        tracing::error!(panic = message_of(&payload), "{what} panicked");
        drop(std::mem::ManuallyDrop::into_inner(payload));
    }));
    // A payload that panics in its destructor could go on doing so for ever.
    std::mem::forget(logged);
}

/// What a panic carries.
pub(crate) type PanicPayload = Box<dyn std::any::Any + Send>;

pub(crate) fn message_of(payload: &PanicPayload) -> &str {
    let literal = payload.downcast_ref::<&str>().copied();
    let formatted = || payload.downcast_ref::<String>().map(String::as_str);
    literal.or_else(formatted).unwrap_or("the panic's payload is not text")
}
