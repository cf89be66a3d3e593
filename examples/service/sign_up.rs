//! A new user and their welcome mail are saved in one transaction, so neither exists alone.

use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use punctual::{Job, OneShot, Retry, Run, Statement, TypedJob};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;

use super::app::{App, Refusal, refusal};

pub const CREATE_TABLE: &str =
    "CREATE TABLE IF NOT EXISTS users (email TEXT PRIMARY KEY, name TEXT NOT NULL)";
const WELCOME: TypedJob<User> = TypedJob::new("welcome");
const THREE_DAYS: Duration = Duration::from_secs(3 * 24 * 3600);

#[derive(Serialize, Deserialize)]
struct User {
    email: String,
    name: String,
}

pub fn job() -> Job {
    let welcome = async |run: Run, user: User| {
        // A real service calls its mail provider here.
        tracing::info!("welcome mail for {:?} at {:?}", user.name, user.email);
        let reminder = OneShot::new("reminder").key(user.email).payload("finish your profile");
        Ok(run.then(reminder.after(THREE_DAYS))?)
    };
    let backoff = Retry::exponential(8, Duration::from_secs(1), Duration::from_secs(600));
    WELCOME.async_job(Handle::current(), welcome).retry(backoff)
}

pub fn routes() -> Router<App> {
    Router::new().route("/users", post(sign_up))
}

async fn sign_up(State(app): State<App>, Json(user): Json<User>) -> Result<StatusCode, Refusal> {
    // The statement is made on the request's task, where the hook can read the request's trace.
    let mail = WELCOME.one_shot(&user).map_err(refusal)?.key(&user.email);
    let enqueue_mail = app.jobs.enqueue_statement([mail]).map_err(refusal)?;

    let save = move || save(&mut app.database.lock().unwrap(), &user, &enqueue_mail);
    match tokio::task::spawn_blocking(save).await.expect("saving a user does not panic") {
        Ok(true) => Ok(StatusCode::CREATED),
        Ok(false) => Err((StatusCode::CONFLICT, "this address has already signed up".into())),
        Err(error) => Err((StatusCode::SERVICE_UNAVAILABLE, error.to_string())),
    }
}

/// Returns false, and saves nothing, if the address is taken.
fn save(database: &mut Connection, user: &User, mail: &Statement) -> rusqlite::Result<bool> {
    let transaction = database.transaction()?;
    let insert = "INSERT INTO users (email, name) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
    if transaction.execute(insert, [&user.email, &user.name])? == 0 {
        return Ok(false);
    }
    transaction.execute(mail.sql(), [mail.argument()])?;
    transaction.commit()?;
    Ok(true)
}
