//! A dialect made of nothing but the public API.

use serde_json::{Value, json};
use vfs_core::call::Write;
use vfs_core::dialect::{Answer, Dialect, Exchange, ToolDefinition, parse};
use vfs_core::{Error, async_trait};

use super::{assert_has, call, ok};
use crate::support::World;

struct Terse([ToolDefinition; 2]);

#[async_trait]
impl Dialect for Terse {
    fn tools(&self) -> &[ToolDefinition] {
        &self.0
    }

    async fn run(
        &self,
        tool: &str,
        input: Value,
        exchange: &mut Exchange,
    ) -> Result<Answer, Error> {
        assert_eq!(tool, "put", "a bug in the dialect");
        exchange.execute(parse::<Write>(input)?).await?;
        Ok("ok".to_owned().into())
    }
}

#[tokio::test]
async fn it_gets_the_notices_and_cannot_crash_the_harness() {
    let world = World::sqlite().await;
    let dialect = Terse(["put", "bug"].map(ToolDefinition::of::<Write>));
    let session = world.vfs.session(world.user("alice")).dialect(dialect).open().await.unwrap();
    let input = json!({ "file_path": "/memories/shared/a", "content": "new" });
    world.session("bob").await.write("/memories/shared/a", "old").await.unwrap();

    assert_has(&ok(&session, "put", input.clone()).await, &["ok\n\nNote: ", "version 1"]);
    assert_eq!(ok(&session, "put", input.clone()).await, "ok");
    assert!(matches!(call(&session, "bug", input).await.error, Some(Error::Unknown(_))));
}
