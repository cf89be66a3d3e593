//! Who hears which notice. Through the public API a poll would hide any that went missing.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use crate::jobs::store::migration::Migrate;
use crate::jobs::store::open::Access;
use crate::jobs::store::postgres::server::Server;
use crate::jobs::store::postgres::test_server::{Cluster, psql};
use crate::jobs::store::subscription::{Notice, Subscription};

fn open(url: &str) -> Server {
    Server::open(url.strip_prefix("postgres:").unwrap(), Access::ReadWrite(Migrate::UntilDone))
        .unwrap()
}

struct Heard {
    notices: Receiver<Option<String>>,
    _subscription: Subscription,
}

impl Heard {
    /// Returns once `server` is listening.
    fn by(server: &Server) -> Self {
        let (hear, notices) = mpsc::channel();
        let on_notice =
            move |notice: Option<Notice>| drop(hear.send(notice.map(|it| it.job.to_string())));
        let heard = Self { notices, _subscription: server.listen(Box::new(on_notice)) };
        assert_eq!(heard.next(), None);
        heard
    }

    fn next(&self) -> Option<String> {
        self.notices.recv_timeout(Duration::from_secs(90)).unwrap()
    }
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_notice_reaches_only_the_other_stores_of_its_schema() {
    let url = Cluster::shared().fresh_database();
    let billing_url = format!("{url}?schema=billing");
    let [first, second, billing, billing_too] =
        [&url, &url, &billing_url, &billing_url].map(|url| open(url));
    let [by_first, by_second, by_billing] = [&first, &second, &billing].map(Heard::by);

    first.notify(Notice::of_change("a name with 'spaces'"));
    assert_eq!(by_second.next().unwrap(), "a name with 'spaces'");
    // Notices arrive in order, so a stray one would come before these.
    second.notify(Notice::of_change("reply"));
    assert_eq!(by_first.next().unwrap(), "reply");
    billing_too.notify(Notice::of_change("invoice"));
    assert_eq!(by_billing.next().unwrap(), "invoice");
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_store_sends_its_last_notices_as_it_is_dropped() {
    let url = Cluster::shared().fresh_database();
    let (listener, sender) = (open(&url), open(&url));
    let heard = Heard::by(&listener);
    sender.notify(Notice::of_change("first"));
    assert_eq!(heard.next().unwrap(), "first");
    sender.notify(Notice::of_change("last"));
    drop(sender);
    assert_eq!(heard.next().unwrap(), "last");
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_listener_that_reconnects_says_that_it_may_have_missed_notices() {
    let url = Cluster::shared().fresh_database();
    let listener = open(&url);
    let heard = Heard::by(&listener);
    psql(
        &url,
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
         WHERE datname = current_database() AND application_name = 'punctual'",
    );
    assert_eq!(heard.next(), None);
    open(&url).notify(Notice::of_change("mail"));
    assert_eq!(heard.next().unwrap(), "mail");
}
