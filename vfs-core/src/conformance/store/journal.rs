//! Calls with effects outside the store.

use std::time::Duration;

use serde_json::json;

use super::bench::{Bench, HOUR, tick};
use crate::store::{Begun, CallQuery, CallRecord, CallState, Commit, Committed, Finish};

fn ending(state: CallState) -> Finish {
    Finish { state, output: Some(json!({ "text": "a\0b" })), keep_for: Duration::MAX }
}

async fn state(b: &Bench, call: &CallRecord) -> Option<CallState> {
    b.find(call).await.map(|entry| entry.state)
}

/// A repeat meets the record, and an outcome is final.
pub async fn a_call_runs_and_finishes(b: &Bench) {
    for end in [CallState::Done, CallState::Failed] {
        let call = b.call(&[b.put("a", "x")]);
        assert!(!b.store.finish(&call.key, &ending(end)).await.unwrap());
        assert_eq!(b.store.begin(&call, HOUR).await.unwrap(), Begun::Started);
        assert_eq!(state(b, &call).await, Some(CallState::Running));
        assert!(b.store.finish(&call.key, &ending(end)).await.unwrap());

        assert!(!b.store.finish(&call.key, &ending(CallState::NotStarted)).await.unwrap());
        b.store.renew(&call.key, HOUR).await.unwrap();
        b.store.withdraw(&call.key).await.unwrap();
        let Begun::Claimed(entry) = b.store.begin(&call, HOUR).await.unwrap() else { panic!() };
        assert_eq!((entry.record, entry.state, entry.output), (call, end, ending(end).output));
    }
}

/// An unknown call keeps its id until someone says that it never started.
pub async fn a_lapsed_lease_is_unknown(b: &Bench) {
    let call = b.call(&[]);
    b.store.begin(&call, Duration::ZERO).await.unwrap();
    assert_eq!(state(b, &call).await, Some(CallState::Unknown));
    b.store.renew(&call.key, HOUR).await.unwrap();
    assert_eq!(state(b, &call).await, Some(CallState::Running));
    assert!(b.store.finish(&call.key, &ending(CallState::Unknown)).await.unwrap());
    assert!(matches!(b.store.begin(&call, HOUR).await.unwrap(), Begun::Claimed(_)));
    assert!(b.store.finish(&call.key, &ending(CallState::NotStarted)).await.unwrap());
    assert_eq!(b.store.begin(&call, HOUR).await.unwrap(), Begun::Started);
}

/// The id stays spent.
pub async fn output_expires(b: &Bench) {
    let call = b.call(&[]);
    b.store.begin(&call, HOUR).await.unwrap();
    let finish = Finish { keep_for: Duration::ZERO, ..ending(CallState::Done) };
    b.store.finish(&call.key, &finish).await.unwrap();
    let entry = b.find(&call).await.unwrap();
    assert_eq!((entry.state, entry.output), (CallState::Done, None));
}

/// Refusals are recorded each time, and a withdrawn call not at all.
pub async fn only_an_attempt_holds_an_id(b: &Bench) {
    use CallState::{Done, Pending, Refused};
    let call = b.call(&[]);
    for state in [Refused, Refused, Pending] {
        b.store.decline(&call, state).await.unwrap();
    }
    assert_eq!(b.store.begin(&call, HOUR).await.unwrap(), Begun::Started);
    b.store.withdraw(&call.key).await.unwrap();
    assert_eq!(b.find(&call).await, None);
    b.run(&call, "output").await;
    b.store.decline(&call, Refused).await.unwrap();
    assert_eq!(state(b, &call).await, Some(Done));
    let query = CallQuery { org: b.org(), limit: 10, ..CallQuery::default() };
    let trail = b.store.calls(&query).await.unwrap();
    let states: Vec<_> = trail.iter().map(|entry| entry.state).collect();
    assert_eq!(states, [Refused, Done, Pending, Refused, Refused]);
    assert!(trail.iter().all(|entry| entry.record == call && entry.output.is_none()));
}

/// The commit adds its receipt to the running call, which can then no longer be withdrawn.
pub async fn a_begun_call_commits_once(b: &Bench) {
    let (call, changes) = (b.call(&[]), [b.put("a", "x")]);
    let commit = Commit { call: &call, begun: true, changes: &changes, quota: b.quota };
    assert!(b.store.commit(&commit).await.is_err());
    assert!(b.paths().await.is_empty());
    b.store.begin(&call, HOUR).await.unwrap();
    let Committed::Applied(receipt) = b.store.commit(&commit).await.unwrap() else { panic!() };
    b.store.withdraw(&call.key).await.unwrap();
    let Committed::Claimed(entry) = b.store.commit(&commit).await.unwrap() else { panic!() };
    assert_eq!((entry.state, entry.receipt), (CallState::Running, Some(receipt)));
}

/// The trail is newest first, and one organisation's only.
pub async fn calls_page_and_filter(b: &Bench) {
    let bob = b.by(Some("bob"), "one");
    for (id, b) in
        [("1", b), ("2", &bob), ("3", &b.by(Some("alice"), "two")), ("4", &b.other_org())]
    {
        let mut call = b.call(&[]);
        call.key.id = id.into();
        b.run(&call, "").await;
        tick().await;
    }
    let all = CallQuery { org: b.org(), limit: 10, ..CallQuery::default() };
    let middle = b.store.calls(&all).await.unwrap().remove(1);
    for (query, expected) in [
        (all, "321"),
        (CallQuery { limit: 2, ..all }, "32"),
        (CallQuery { user: Some("alice"), ..all }, "31"),
        (CallQuery { session: Some("one"), ..all }, "21"),
        (CallQuery { session: Some("one"), user: Some("bob"), ..all }, "2"),
        (CallQuery { since: Some(middle.time), ..all }, "32"),
        (CallQuery { until: Some(middle.time), ..all }, "1"),
        (CallQuery { before: Some(middle.position), ..all }, "1"),
    ] {
        let page = b.store.calls(&query).await.unwrap();
        let ids: String = page.into_iter().map(|entry| entry.record.key.id).collect();
        assert_eq!(ids, expected, "{query:?}");
    }
}
