//! The harness's own tools.

use super::journal::Effected;
use super::{Run, Stop};
use crate::call::Custom;
use crate::store::{Access, CallEntry};
use crate::{Error, Outcome};

impl Run {
    pub(super) async fn custom(&mut self, call: &Custom) -> Result<Outcome, Stop> {
        let known = self.shared().tools.iter().find(|tool| tool.name() == call.name);
        let tool = known.cloned().ok_or_else(|| Error::UnknownTool(shorten(&call.name)))?;
        self.check_tool(Access::Change)?;
        self.authorise(Self::show_arguments).await?;

        let record = self.record(serde_json::Value::Null).await;
        let (input, id, session) =
            (call.input.clone(), record.key.id.clone(), self.session.clone());
        let effect = async move {
            let run = tool.run(&input, &id, session.principal());
            match tokio::time::timeout(tool.timeout(), run).await {
                Ok(Ok(text)) => Ok(Effected::with_output(text)),
                Ok(Err(text)) => Err(Error::Failed(text).into()),
                Err(_elapsed) => Err(Error::Unknown(format!("{} timed out", tool.name())).into()),
            }
        };
        Ok(Outcome::Custom(self.journalled(record, effect).await?))
    }

    pub(super) fn replay_custom(entry: CallEntry) -> Result<Outcome, Error> {
        Self::recorded_output(entry).map(Outcome::Custom)
    }
}

/// A name that the model made up may be of any length.
pub(crate) fn shorten(name: &str) -> String {
    name.chars()
        .take(128)
        .map(|c| if c == '\0' { char::REPLACEMENT_CHARACTER } else { c })
        .collect()
}
