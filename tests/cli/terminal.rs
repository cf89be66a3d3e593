//! What changes on a terminal: colour, layout, questions and progress.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Command;

use punctual::Job;
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::command::{Running, add_dead_letters, enqueue_for_later, stored_keys};
use crate::harness::{Database, HOUR, Replica};

/// A command that runs on a pseudo-terminal.
struct Terminal {
    process: Running,
    /// Writing types, and reading gives what is shown.
    user: File,
    screen: Vec<u8>,
}

impl Terminal {
    fn start(mut command: Command, columns: u16) -> Self {
        let user = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
        grantpt(&user).and_then(|()| unlockpt(&user)).unwrap();
        let name = ptsname(&user, Vec::new()).unwrap().into_string().unwrap();
        let device = File::options().read(true).write(true).open(name).unwrap();
        let size = Winsize { ws_row: 24, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        tcsetwinsize(&device, size).unwrap();
        let copy = || device.try_clone().unwrap();
        command.env("TERM", "xterm").stdin(copy()).stdout(copy()).stderr(copy());
        Self { process: Running(command.spawn().unwrap()), user, screen: Vec::new() }
    }

    #[track_caller]
    fn await_text(&mut self, text: &str) {
        while !self.screen.ends_with(text.as_bytes()) {
            let mut byte = [0];
            let read = self.user.read_exact(&mut byte);
            assert!(read.is_ok(), "no {text:?} in {}", String::from_utf8_lossy(&self.screen));
            self.screen.extend(byte);
        }
    }

    fn answer(&mut self, typed: &str) {
        self.await_text("[y/N] ");
        self.user.write_all(typed.as_bytes()).unwrap();
    }

    /// The exit code, and all that was shown.
    fn finish(mut self) -> (i32, String) {
        // Linux reports the end as an error.
        let _ = self.user.read_to_end(&mut self.screen);
        let code = self.process.0.wait().unwrap().code().unwrap();
        (code, String::from_utf8(self.screen).unwrap().replace('\r', "\n"))
    }
}

fn screen_of(command: Command, columns: u16) -> String {
    Terminal::start(command, columns).finish().1
}

fn deleting_several_asks_first(database: &Database) {
    let app = Replica::start(&database.url);
    app.on_demand("mail");
    enqueue_for_later(&app, "mail", &["a", "b", "c"]);
    let answer = |command, typed| {
        let mut terminal = Terminal::start(database.punctual(&[command, "mail"]), 80);
        terminal.answer(typed);
        terminal.finish()
    };

    for (command, typed) in [("cancel", "n\n"), ("cancel", "\n"), ("remove", "\x04")] {
        let (code, screen) = answer(command, typed);
        assert!(screen.contains("3 one-shots"), "{screen}");
        assert!(code == 1 && screen.contains("nothing was deleted"), "{screen}");
        assert_eq!(stored_keys(&app, "mail"), ["a", "b", "c"]);
    }

    let (code, screen) = answer("cancel", " Yes \n");
    assert!(code == 0 && screen.contains("Cancelled 3 one-shots"), "{screen}");
    assert!(stored_keys(&app, "mail").is_empty());
}

fn the_answer_takes_only_what_the_question_counted(database: &Database) {
    let app = Replica::start(&database.url);
    app.on_demand("mail");
    enqueue_for_later(&app, "mail", &["a", "b", "c"]);
    let mut terminal = Terminal::start(database.punctual(&["cancel", "mail"]), 80);
    terminal.await_text("Delete 3 one-shots");

    enqueue_for_later(&app, "mail", &["d", "e"]);
    terminal.answer("y\n");
    let (code, screen) = terminal.finish();
    assert!(code == 0 && screen.contains("Cancelled 3 one-shots"), "{screen}");
    assert_eq!(stored_keys(&app, "mail"), ["d", "e"]);
}

on_each_database!(
    an_output_stays_text,
    deleting_several_asks_first,
    the_answer_takes_only_what_the_question_counted
);

#[test]
fn colour_is_only_for_a_terminal_that_wants_it() {
    let database = Database::sqlite();
    let app = Replica::start(&database.url);
    app.on_demand("mail");

    assert!(screen_of(database.punctual(&["health"]), 80).contains("\x1b[32mhealthy"));
    assert!(!screen_of(database.punctual(&["health", "--json"]), 80).contains('\x1b'));
    assert!(!database.cli(&["health"]).says("healthy").stdout.contains('\x1b'));
    let mut command = database.punctual(&["health"]);
    command.env("NO_COLOR", "1");
    assert!(!screen_of(command, 80).contains('\x1b'));
}

#[test]
fn an_error_that_does_not_fit_goes_whole_below_its_row() {
    const ERROR: &str = "the mail server refused the message: 550 no such mailbox";
    let database = Database::sqlite();
    let app = Replica::start(&database.url);
    add_dead_letters(&app, "mail", ERROR, &["a"]);
    let line_of_error = |columns| {
        let mut command = database.punctual(&["health"]);
        command.env("NO_COLOR", "1");
        let screen = screen_of(command, columns);
        screen.lines().find(|line| line.contains(ERROR)).unwrap().to_owned()
    };

    assert!(line_of_error(200).starts_with("mail  failing"));
    assert_eq!(line_of_error(80), format!("  > {ERROR}"));
}

#[test]
fn a_slow_action_shows_that_it_is_working() {
    let database = Database::sqlite();
    let app = Replica::start(&database.url);
    app.on_demand("mail");
    enqueue_for_later(&app, "mail", &["a", "b"]);
    app.stop();
    let mut terminal = Terminal::start(database.punctual(&["cancel", "mail"]), 80);
    terminal.await_text("Delete 2 one-shots");

    // Another connection has the write lock until the command has said that it is working.
    let link = database.link();
    link.cut();
    terminal.answer("y\n");
    terminal.await_text("Cancelling... ");
    link.mend();
    let (code, screen) = terminal.finish();
    assert!(code == 0 && screen.contains("\nCancelled 2 one-shots"), "{screen}");
}

fn an_output_stays_text(database: &Database) {
    let app = Replica::start(&database.url);
    let export = Job::on_demand("export", |run| Ok(run.set_output("one\n\u{1b}[2Jtwo")?));
    app.add(export.keep_successes(HOUR)).unwrap();
    app.submit("export", "acme");
    let screen = screen_of(database.punctual(&["wait", "export", "acme"]), 80);
    assert!(screen.contains("one\n") && screen.contains(r"\u{1b}[2Jtwo"), "{screen}");
}
