use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use crate::Principal;

/// A tool of the harness's own, such as sending a mail. Its calls pass the same gate and the same
/// at-most-once journal as the file tools.
#[async_trait]
pub trait CustomTool: Send + Sync + 'static {
    /// What the model, the rules and the audit trail call it.
    fn name(&self) -> &str;

    /// What the model is told about it.
    fn description(&self) -> &str;

    /// The JSON Schema of its input.
    fn input_schema(&self) -> Value;

    /// After this long its outcome is recorded as unknown.
    fn timeout(&self) -> Duration {
        Duration::from_mins(2)
    }

    /// Does the work, and returns what to tell the model of its success or its failure.
    ///
    /// `call_id` is the idempotency key to hand on; it is unique within `principal`'s session.
    async fn run(
        &self,
        input: &Value,
        call_id: &str,
        principal: &Principal,
    ) -> Result<String, String>;
}
