//! A notice as text: `SENDER JOB` for any change, `SENDER@MICROSECONDS JOB` for an enqueue, and
//! `SENDER@end JOB`.
//!
//! Release 0.2.0 takes all that comes before the space for the sender, so it reads every form.

use crate::jobs::store::subscription::{News, Notice};
use crate::time::Moment;

const END: &str = "end";

pub(super) fn write(sender: &str, Notice { job, news }: &Notice) -> String {
    match news {
        News::Enqueued(due_at) => format!("{sender}@{} {job}", due_at.div_euclid(1_000)),
        News::Changed => format!("{sender} {job}"),
        News::Ended => format!("{sender}@{END} {job}"),
    }
}

/// Gives the sender and the notice. News that cannot be read counts as any change.
pub(super) fn read(payload: &str) -> Option<(&str, Notice)> {
    let (head, job) = payload.split_once(' ')?;
    let (sender, news) = head.split_once('@').unwrap_or((head, ""));
    if news == END {
        return Some((sender, Notice::of_end(job)));
    }
    let due_at = news.parse::<i64>().ok().map(|micros| Moment::from(micros) * 1_000);
    Some((sender, Notice::of_work(job, due_at)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_notice_reads_back() {
        let times = [-5_000, 1_798_761_600_000_001_000].map(News::Enqueued);
        for news in times.into_iter().chain([News::Changed, News::Ended]) {
            let notice = Notice { job: "mail @ 9 am".into(), news };
            assert_eq!(read(&write("1f.2e", &notice)), Some(("1f.2e", notice)));
        }
    }

    #[test]
    fn a_time_out_of_range_means_any_change() {
        let notice = Notice::of_work("mail", Some(Moment::MIN));
        assert_eq!(read(&write("a", &notice)), Some(("a", Notice::of_change("mail"))));
    }
}
