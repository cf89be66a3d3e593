use punctual_recipes::with_tokio_postgres::sign_up;
use tokio_postgres::NoTls;

use crate::app::{App, COMMITTED, Database, ROLLED_BACK};

#[tokio::test(flavor = "multi_thread")]
async fn a_commit_runs_the_job_and_a_rollback_does_not() {
    let database = Database::postgres();
    let app = App::start(&database);
    let (mut client, connection) = tokio_postgres::connect(&database.url(), NoTls).await.unwrap();
    tokio::spawn(connection);

    let tx = client.transaction().await.unwrap();
    sign_up(&tx, &app.jobs, ROLLED_BACK).await.unwrap();
    tx.rollback().await.unwrap();

    let tx = client.transaction().await.unwrap();
    sign_up(&tx, &app.jobs, COMMITTED).await.unwrap();
    tx.commit().await.unwrap();

    app.assert_only_the_commit_took_effect(&database);
}
