//! Each call has a span, and no span holds file content.

use std::sync::Arc;

use tracing_subscriber::fmt::format::FmtSpan;

use crate::changes::write;
use crate::support::World;

#[tokio::test]
async fn a_span_names_the_call_and_holds_no_content() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_ansi(false).with_span_events(FmtSpan::CLOSE);
    // Global, because other tests' threads would otherwise mark the span as of no interest.
    tracing::subscriber::set_global_default(
        subscriber.with_writer(Arc::new(log.reopen().unwrap())).finish(),
    )
    .unwrap();

    let world = World::sqlite().await;
    let session = world.session("alice").await;
    session.execute(Some("t1"), write("/memories/a", "traced canary")).await.unwrap();
    session.edit("/memories/a", "traced  canary", "x").await.unwrap_err();

    let text = std::fs::read_to_string(log.path()).unwrap();
    let ours: Vec<_> = text.lines().filter(|line| line.contains(&world.org)).collect();
    assert!(
        ours[0].contains("tool=\"Write\" id=\"t1\"") && ours[1].contains("error=\"edit\""),
        "{ours:?}"
    );
    assert!(!text.contains("canary"));
}
