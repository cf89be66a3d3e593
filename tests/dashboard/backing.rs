//! A fresh store of each kind, for a test to run on.

use std::time::Duration;

use punctual::Store;

use crate::site::Site;

/// Makes a test of each function for each store.
macro_rules! on_every_store {
    ($($test:ident),+ $(,)?) => {
        mod memory {
            $(#[test]
            fn $test() {
                super::$test(&crate::backing::Backing::memory());
            })+
        }
        on_each_database!($($test),+);
    };
}

/// Makes a test of each function for each database.
macro_rules! on_each_database {
    ($($test:ident),+ $(,)?) => {
        #[cfg(feature = "sqlite")]
        mod sqlite {
            $(#[test]
            fn $test() {
                super::$test(&crate::backing::Backing::sqlite());
            })+
        }
        #[cfg(all(unix, feature = "postgres"))]
        mod postgres {
            $(#[test]
            #[ignore = "needs PostgreSQL"]
            fn $test() {
                super::$test(&crate::backing::Backing::postgres());
            })+
        }
    };
}

pub struct Backing {
    url: String,
    _folder: Option<tempfile::TempDir>,
}

impl Backing {
    pub fn memory() -> Self {
        Self { url: "memory:".into(), _folder: None }
    }

    #[cfg(feature = "sqlite")]
    pub fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let url = format!("sqlite:{}", folder.path().join("jobs.db").display());
        Self { url, _folder: Some(folder) }
    }

    #[cfg(all(unix, feature = "postgres"))]
    pub fn postgres() -> Self {
        Self { url: crate::postgres::Cluster::shared().fresh_database(), _folder: None }
    }

    pub fn store(&self, instance: &str) -> Store {
        let store = Store::open(&self.url).unwrap().instance_name(instance);
        store.poll_interval(Duration::from_millis(20))
    }

    /// A process named `web-1` that runs jobs and serves the dashboard.
    pub fn site(&self) -> Site {
        Site::on(self.store("web-1"))
    }

    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    pub fn sql(&self, statement: &str) {
        #[cfg(feature = "sqlite")]
        if let Some(path) = self.url.strip_prefix("sqlite:") {
            return rusqlite::Connection::open(path).unwrap().execute_batch(statement).unwrap();
        }
        #[cfg(all(unix, feature = "postgres"))]
        crate::postgres::psql(&self.url, statement);
    }
}
