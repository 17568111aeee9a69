//! Puts a pending request to the client's user, and records the answer as theirs.

use std::collections::VecDeque;

use rmcp::RoleServer;
use rmcp::model::{
    CallToolRequestParams, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationSchema, InputRequest, InputRequiredResult, ProtocolVersion,
};
use rmcp::service::RequestContext;
use serde::Deserialize;
use tokio::sync::Mutex;
use vfs_core::Operator;
use vfs_core::operator::{printable, printable_line};

/// A form is no place to read more, and nobody should approve what they were not shown.
const MOST_SHOWN_BYTES: usize = 30_000;
/// Past this many unanswered questions the oldest is forgotten, and asked again if need be.
const MOST_OPEN: usize = 256;
const KEY: &str = "approval";

/// What came of asking.
pub(super) enum Asked {
    /// The request is still pending.
    No,
    /// It was approved or denied, and repeating the call tells which.
    Settled,
    /// The client is to ask, and to repeat the call with the answer.
    Later(InputRequiredResult),
}

pub(super) struct Approvals {
    operator: Operator,
    open: Mutex<VecDeque<Question>>,
}

/// The client holds only the token, which is random and works once, so it can alter nothing.
struct Question {
    token: String,
    request: String,
    call: String,
}

impl Approvals {
    pub(super) fn new(operator: Operator) -> Self {
        Self { operator, open: Mutex::default() }
    }

    /// Asks about the pending `request` of the `call` with this id, if this client and user can answer.
    pub(super) async fn ask(
        &self,
        request: &str,
        call: &str,
        context: &RequestContext<RoleServer>,
    ) -> Asked {
        let forms = context.client_capabilities().and_then(|client| client.elicitation);
        if !forms.is_some_and(|forms| forms.supports_form()) {
            return Asked::No;
        }
        let Some(form) = self.form(request).await else { return Asked::No };
        let revision = context.protocol_version();
        if revision.is_some_and(|it| it.as_str() >= ProtocolVersion::V_2026_07_28.as_str()) {
            let token = uuid::Uuid::new_v4().simple().to_string();
            let (request, call) = (request.to_owned(), call.to_owned());
            let mut open = self.open.lock().await;
            open.truncate(MOST_OPEN - 1);
            open.push_front(Question { token: token.clone(), request, call });
            let question = (KEY.to_owned(), InputRequest::Elicitation(ElicitRequest::new(form)));
            return Asked::Later(InputRequiredResult::new(Some([question].into()), Some(token)));
        }
        match context.peer.create_elicitation(form).await {
            Ok(answer) if self.record(request, &answer).await => Asked::Settled,
            _ => Asked::No,
        }
    }

    /// Records the answer that a repeated call brings.
    pub(super) async fn resume(&self, call: &CallToolRequestParams) -> Option<Resumed> {
        let token = call.request_state.as_ref()?;
        let question = {
            let mut open = self.open.lock().await;
            let index = open.iter().position(|question| question.token == *token)?;
            open.remove(index)?
        };
        let answer = call.input_responses.as_ref().and_then(|answers| answers.get(KEY));
        if let Some(Ok(answer)) = answer.map(ElicitResult::deserialize) {
            self.record(&question.request, &answer).await;
        }
        Some(Resumed { call: question.call, request: question.request })
    }

    async fn form(&self, request: &str) -> Option<ElicitRequestParams> {
        let review = self.operator.approval(request).await.ok()?;
        let may_approve = review.cannot_approve.is_none();
        let shown = review.shown.filter(|shown| may_approve && shown.len() <= MOST_SHOWN_BYTES)?;
        let message = format!(
            "The agent wants to use {}, and {} needs your approval.\n\n{}",
            printable_line(&review.tool),
            printable_line(&review.rule),
            printable(&shown),
        );
        // Some clients accept a form with no fields by themselves.
        let requested_schema = ElicitationSchema::builder()
            .required_bool_with("approve", |field| field.title("Approve").with_default(false))
            .optional_string_with("reason", |field| field.title("If not, why"))
            .build()
            .ok()?;
        Some(ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema })
    }

    /// Whether the request is now settled. A store that fails here leaves it pending.
    async fn record(&self, request: &str, answer: &ElicitResult) -> bool {
        let fields = answer.content.clone().unwrap_or_default();
        let decided = match answer.action {
            ElicitationAction::Accept if fields["approve"] == true => {
                self.operator.approve(request).await
            }
            ElicitationAction::Accept | ElicitationAction::Decline => {
                self.operator.deny(request, fields["reason"].as_str()).await
            }
            _ => return false,
        };
        decided.is_ok()
    }
}

/// A call that comes back after a question.
pub(super) struct Resumed {
    /// The id that it had.
    pub(super) call: String,
    /// The request that was asked about, which is not asked about twice in a row.
    pub(super) request: String,
}
