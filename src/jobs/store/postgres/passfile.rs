//! libpq's password file, whose lines are `HOST:PORT:DATABASE:USER:PASSWORD`.

use std::fs;
use std::io;
use std::mem;

use tokio_postgres::Config;

use super::destination::ServerAddress;

/// A file calls the socket in the usual folder `localhost`. Builds of libpq differ on that folder.
const USUAL_SOCKET_FOLDERS: [&str; 3] = ["/tmp", "/run/postgresql", "/var/run/postgresql"];
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone)]
pub(super) struct Passfile {
    path: String,
    user: String,
    database: String,
}

// An error here is its cause, as text. It never repeats the file's contents.
impl Passfile {
    /// The defaults of the user and the database are the ones that the driver and the server apply.
    pub fn new(path: String, driver: &Config) -> Self {
        let user = match driver.get_user() {
            Some(user) => user.to_owned(),
            None => whoami::username().unwrap_or_default(),
        };
        let database = driver.get_dbname().unwrap_or(&user).to_owned();
        Self { path, user, database }
    }

    /// Reads the file, and returns the password on the first line that matches.
    pub fn password_for(&self, server: &ServerAddress) -> Result<Vec<u8>, String> {
        let Self { path, user, database } = self;
        let contents = read_private(path)
            .map_err(|cause| format!("`passfile` {path} cannot be used: {cause}"))?;
        let is_usual_socket = USUAL_SOCKET_FOLDERS.contains(&&*server.host);
        let port = server.port.to_string();
        let contents = contents.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&contents);
        for line in contents.split(|&byte| byte == b'\n') {
            let fields = split_fields(line.strip_suffix(b"\r").unwrap_or(line));
            let [for_host, for_port, for_database, for_user, password, ..] = &fields[..] else {
                continue;
            };
            // A comment starts with `#`, which no host does, so it matches nothing.
            if (for_host.matches(&server.host) || is_usual_socket && for_host.matches("localhost"))
                && for_port.matches(&port)
                && for_database.matches(database)
                && for_user.matches(user)
            {
                return Ok(password.text.clone());
            }
        }
        let wanted = format!("{server}:{}:{}", database.escape_debug(), user.escape_debug());
        Err(format!("`passfile` {path} has no line for {wanted}"))
    }
}

fn read_private(path: &str) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0 {
        return Err(io::Error::other("others have access to it; run `chmod 600` on it"));
    }
    fs::read(path)
}

#[derive(Default)]
struct Field {
    text: Vec<u8>,
    /// An escaped `*` is no wildcard.
    has_escape: bool,
}

impl Field {
    fn matches(&self, value: &str) -> bool {
        self.text == value.as_bytes() || (self.text == b"*" && !self.has_escape)
    }
}

/// Splits at each colon. A backslash makes the next byte plain text.
fn split_fields(line: &[u8]) -> Vec<Field> {
    let (mut fields, mut field) = (Vec::new(), Field::default());
    let mut bytes = line.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b':' => fields.push(mem::take(&mut field)),
            b'\\' => {
                field.text.push(bytes.next().unwrap_or(byte));
                field.has_escape = true;
            }
            _ => field.text.push(byte),
        }
    }
    fields.push(field);
    fields
}
