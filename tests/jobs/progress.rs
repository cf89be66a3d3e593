//! A run's progress, as `running` shows it.

use punctual::{Job, Run, current};

use crate::rig::{HOUR, MINUTE, Probe, Rig, start};

#[test]
fn the_expected_end_follows_the_rate_of_this_attempt() {
    let rig = Rig::memory();
    // It resumes at step 40, and makes a step a minute.
    let body = |run: &Run| {
        for done in 40..100 {
            run.progress(done, 100);
            current::sleep(MINUTE)?;
        }
        Ok(())
    };
    rig.add(Job::on_demand("purge", body)).unwrap();
    rig.send("purge", "events");
    let shown = || rig.running().unwrap().pop().map(|run| (run.progress, run.expected_end));
    rig.pass(MINUTE / 2);
    assert_eq!(shown(), Some((Some((40, 100)), None)));
    rig.pass(10 * MINUTE);
    assert_eq!(shown(), Some((Some((50, 100)), Some(start() + HOUR))));
    rig.pass(HOUR);
    assert_eq!(shown(), None);
}

on_every_store!(any_numbers_show_in_this_process_and_in_another);

fn any_numbers_show_in_this_process_and_in_another(rig: Rig) {
    let (rig, probe) = (rig.restart(|store| store.poll_interval(crate::rig::TICK)), Probe::shut());
    rig.add(Job::on_demand("purge", probe.body())).unwrap();
    rig.send("purge", "events");
    rig.until(|| probe.count() == 1);
    assert_eq!(rig.running().unwrap()[0].progress, None);

    let run = probe.each(Run::clone).remove(0);
    let reader = match rig.is_database() {
        #[cfg(any(feature = "sqlite", feature = "postgres"))]
        true => rig.client(),
        _ => punctual::Jobs::clone(&rig),
    };
    for (done, total) in [(0, 0), (1, u64::MAX), (7, 3), (u64::MAX, u64::MAX)] {
        run.progress(done, total);
        rig.until(|| reader.running().unwrap().iter().any(|it| it.progress == Some((done, total))));
    }
    probe.let_go();
}
