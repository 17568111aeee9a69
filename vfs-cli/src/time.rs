//! Times as people type and read them.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, Timestamp, ZonedDateTime};
use vfs_core::store::At;

const TIMES: &str = "2030-01-31, '2030-01-31 09:30', 2030-01-31T09:30:00Z, or an age: 2h, 30d";

pub(crate) fn local(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%F %T").to_string()
}

/// An instant, a local date and time, or an age.
pub(crate) fn parse(text: &str) -> Result<Timestamp, String> {
    let local = || text.parse::<DateTime>()?.to_zoned_datetime(TimeZone::system());
    let ago = || ZonedDateTime::now().checked_sub(text.parse::<Span>()?.abs());
    let time = text.parse().or_else(|_| local().or_else(|_| ago()).map(|time| time.timestamp()));
    time.map_err(|_| format!("give a time such as {TIMES}"))
}

/// A version as `log` prints it, with or without its `v`.
pub(crate) fn parse_version(text: &str) -> Result<u64, String> {
    let number = text.strip_prefix('v').unwrap_or(text).parse();
    number.map_err(|_| "give a version's number, such as 3".to_owned())
}

/// A version or a time. A whole second counts to its end, so that a time copied from `log` finds
/// the version beside it.
pub(crate) fn parse_at(text: &str) -> Result<At, String> {
    if let Ok(number) = parse_version(text) {
        return Ok(At::Version(number));
    }
    let time = parse(text).map_err(|_| format!("give a version, or a time such as {TIMES}"))?;
    let rest = SignedDuration::from_micros(if time.subsec_nanosecond() == 0 { 999_999 } else { 0 });
    Ok(At::Time(time.checked_add(rest).unwrap_or(time)))
}
