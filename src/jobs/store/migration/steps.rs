//! The steps of a schema, and which of them a database still needs.

use std::time::{Duration, Instant};

use super::Migrate;

/// How long `Store::open` spends on a migration.
const MIGRATION_DEADLINE: Duration = Duration::from_secs(30);
/// The only row of `punctual_schema`. Release 0.1.0 refuses a database with a higher one.
const FORMAT: i64 = 1;

/// One change to the tables. Once released, it is never edited or renamed.
///
/// The first step creates `punctual_schema`, which is its record. The second creates
/// `punctual_migrations`, where it and all later steps are recorded by name.
pub(crate) struct Step {
    pub name: &'static str,
    /// The oldest release of this crate that can run on a database that has this step.
    pub oldest_release: &'static str,
    pub sql: &'static str,
}

/// The step in the file `migrations/NAME.sql` beside the caller.
macro_rules! step {
    ($name:literal, oldest_release = $release:literal) => {
        Step {
            name: $name,
            oldest_release: $release,
            sql: include_str!(concat!("migrations/", $name, ".sql")),
        }
    };
}
pub(crate) use step;

impl Step {
    pub fn new_tables(&self) -> impl Iterator<Item = &'static str> + use<> {
        let definitions = self.sql.split("CREATE TABLE ").skip(1);
        definitions.filter_map(|definition| definition.split([' ', '(']).next())
    }
}

/// What a database says of itself.
#[derive(Default)]
pub(crate) struct Recorded {
    /// The rows of `punctual_schema`, if it exists.
    pub formats: Option<Vec<i64>>,
    pub steps: Vec<RecordedStep>,
}

pub(crate) struct RecordedStep {
    pub name: String,
    pub oldest_release: String,
    pub is_applied: bool,
}

impl Recorded {
    /// The steps to apply, in order, or why this release cannot use the database.
    pub fn pending<'a>(
        &self,
        steps: &'a [Step],
        migrate: Migrate,
    ) -> Result<Vec<&'a Step>, String> {
        let Some(formats) = &self.formats else {
            return match migrate {
                Migrate::Never => Err(NO_TABLES.into()),
                _ => Ok(steps.iter().collect()),
            };
        };
        let format =
            *formats.iter().max().ok_or("the table `punctual_schema` has lost its rows")?;
        if format > FORMAT {
            return Err(format!(
                "its schema has version {format}, and this release of punctual knows only \
                 version {FORMAT}; upgrade punctual"
            ));
        }
        let this_release = env!("CARGO_PKG_VERSION");
        let needed = self.steps.iter().map(|step| &*step.oldest_release).max_by_key(|r| numbers(r));
        if let Some(needed) = needed.filter(|needed| numbers(needed) > numbers(this_release)) {
            return Err(format!(
                "its tables need punctual {} or later, and this is {this_release}; upgrade punctual",
                needed.escape_debug()
            ));
        }
        let is_applied = |name| self.steps.iter().any(|step| step.name == name && step.is_applied);
        let pending = Vec::from_iter(steps[1..].iter().filter(|step| !is_applied(step.name)));
        if migrate == Migrate::Never && !pending.is_empty() {
            return Err("its tables are from an older release of punctual; bring them up to date \
                with `Store::migrate` or `Store::open`"
                .into());
        }
        Ok(pending)
    }
}

const NO_TABLES: &str = "it has no punctual tables; check the URL, or create them with \
    `Store::migrate` or `Store::open`";

/// `0.10.2` as numbers that compare as releases do.
fn numbers(release: &str) -> Vec<u64> {
    release.split(['.', '-', '+']).take(3).map(|part| part.parse().unwrap_or(u64::MAX)).collect()
}

/// When a migration that starts now must give up.
pub(crate) fn deadline_for(migrate: Migrate) -> Option<Instant> {
    (migrate != Migrate::UntilDone).then(|| Instant::now() + MIGRATION_DEADLINE)
}

pub(crate) fn out_of_time(obstacle: &str) -> String {
    format!(
        "the tables could not be migrated within {MIGRATION_DEADLINE:?}, because {obstacle}; \
         the finished steps are kept, so try again, or call `Store::migrate`, which has no deadline"
    )
}
