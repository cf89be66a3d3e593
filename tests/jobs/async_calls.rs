//! `Jobs::call_async`, and what a client refuses on any build.

use std::sync::mpsc;
use std::thread;

use futures_executor::block_on;
use punctual::{ErrorKind, Jobs, OneShot, Store};

use crate::checks::assert_refused;
use crate::rig::{HOUR, PATIENCE, Rig};

on_every_store!(
    call_async_gives_the_result_or_the_error,
    call_async_leaves_the_callers_thread_free,
    a_panic_in_call_async_is_an_error_and_harms_no_later_call,
    call_async_reads_after_a_shutdown,
);

fn call_async_gives_the_result_or_the_error(rig: Rig) {
    rig.on_demand("mail");
    let waiting = rig.call_async(|jobs| {
        jobs.enqueue(OneShot::new("mail").after(HOUR))?;
        Ok(jobs.status("mail")?.waiting)
    });
    assert_eq!(thread::spawn(|| block_on(waiting)).join().unwrap().unwrap(), 1);

    let missing = block_on(rig.call_async(|jobs| jobs.status("ghost")));
    assert_refused(missing, ErrorKind::UnknownJob, "ghost");
}

fn call_async_leaves_the_callers_thread_free(rig: Rig) {
    let (release, released) = mpsc::channel();
    let call =
        rig.call_async(move |_| Ok((released.recv_timeout(PATIENCE), thread::current().id())));
    release.send(()).unwrap();

    let (received, thread) = block_on(call).unwrap();
    assert_eq!(received, Ok(()));
    assert_ne!(thread, thread::current().id());
}

fn a_panic_in_call_async_is_an_error_and_harms_no_later_call(rig: Rig) {
    let error = block_on(rig.call_async::<(), _>(|_| panic!("a bug in the caller"))).unwrap_err();
    assert!(error.to_string().contains("a bug in the caller"), "{error}");
    assert_eq!(block_on(rig.call_async(Jobs::statuses)).unwrap(), []);
}

fn call_async_reads_after_a_shutdown(rig: Rig) {
    use punctual::prelude::*;

    rig.on_demand("mail");
    rig.executor.shutdown();
    rig.await_termination();
    assert_eq!(block_on(rig.call_async(|jobs| jobs.status("mail"))).unwrap().name, "mail");
}

#[test]
fn a_client_refuses_the_memory_store() {
    let client = Jobs::client(Store::open("memory:").unwrap());
    assert_refused(client, ErrorKind::InvalidConfig, "memory");
}
