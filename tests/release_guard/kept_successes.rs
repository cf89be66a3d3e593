//! The previous release never runs a success that today's code keeps.

use punctual::{Job, OneShotState, Run};

use crate::harness::{Database, HOUR, PATIENCE, Replica, eventually};
use crate::program::run;
use crate::replicas::{Release, Replicas};

on_each_database![children run run; an_old_replica_leaves_it_until_its_key_is_enqueued_again];

fn an_old_replica_leaves_it_until_its_key_is_enqueued_again(database: &Database) {
    let new = Replica::start(&database.url);
    let body = |run: &Run| {
        run.checkpoint("half")?;
        if run.attempt() == 1 { Err("try again".into()) } else { Ok(run.set_output("done")?) }
    };
    let retry = punctual::Retry::fixed(2, std::time::Duration::ZERO);
    new.add(Job::on_demand("report", body).retry(retry).keep_successes(HOUR)).unwrap();
    new.submit("report", "ada");
    new.wait("report", "ada", PATIENCE).unwrap();
    new.stop();

    let replicas = Replicas::new(database, HOUR);
    let (old, client) = (replicas.start(Release::Old), replicas.client());
    replicas.command(Release::Old, "retry report");
    replicas.command(Release::Old, "enqueue report marker");
    eventually("the marker has run", || replicas.fleet.subjects("report") == ["marker"]);
    let kept = client.wait("report", "ada", PATIENCE).unwrap().unwrap();
    assert_eq!((kept.state, kept.output), (OneShotState::Succeeded, Some("done".into())));

    replicas.command(Release::Old, "enqueue report ada");
    assert_eq!(client.wait("report", "ada", PATIENCE).unwrap(), None);
    old.stop();
    assert_eq!(replicas.fleet.subjects("report"), ["marker", "ada"]);
}
