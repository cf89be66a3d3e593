//! The job that each driver's recipe enqueues.

use punctual::TypedJob;
use serde::{Deserialize, Serialize};

pub type Error = Box<dyn std::error::Error + Send + Sync>;

#[derive(Serialize, Deserialize)]
pub struct Welcome {
    pub email: String,
}

pub const WELCOME: TypedJob<Welcome> = TypedJob::new("welcome");
