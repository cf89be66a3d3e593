use diesel::{Connection, PgConnection};
use punctual_recipes::mail::Error;
use punctual_recipes::with_diesel::sign_up;

use crate::app::{App, COMMITTED, Database, ROLLED_BACK};

#[test]
fn a_commit_runs_the_job_and_a_rollback_does_not() {
    let database = Database::postgres();
    let app = App::start(&database);
    let mut connection = PgConnection::establish(&database.url()).unwrap();

    let rolled_back = connection.transaction::<(), Error, _>(|tx| {
        sign_up(tx, &app.jobs, ROLLED_BACK)?;
        Err("the card was declined".into())
    });
    assert_eq!(rolled_back.unwrap_err().to_string(), "the card was declined");

    connection.transaction(|tx| sign_up(tx, &app.jobs, COMMITTED)).unwrap();

    app.assert_only_the_commit_took_effect(&database);
}
