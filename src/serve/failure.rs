//! How an error becomes a response.

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde_json::json;

use super::observe;
use crate::{
    ledger::{accounts::ATTEMPT_MINUTES, is_fault},
    system::error::Refused,
    team::protocol::Problem,
    text::{clip, redact::redact},
};

#[derive(Debug, thiserror::Error)]
#[error("{description}")]
pub struct Failure {
    pub status: StatusCode,
    /// OAuth's word for it, where there is one.
    pub code: &'static str,
    pub description: String,
}

impl Failure {
    pub fn new(status: StatusCode, code: &'static str, description: impl Into<String>) -> Self {
        Self { status, code, description: description.into() }
    }

    pub fn bad(code: &'static str, description: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, description)
    }

    pub fn too_many() -> Self {
        Self::new(
            StatusCode::TOO_MANY_REQUESTS,
            "too_many_requests",
            format!("Too many attempts. Try again in {ATTEMPT_MINUTES} minutes."),
        )
    }

    /// Wraps a body in this failure's status and headers.
    pub fn respond(&self, body: impl IntoResponse) -> Response {
        let mut response = (self.status, body).into_response();
        let extra = match self.status {
            StatusCode::TOO_MANY_REQUESTS => Some((header::RETRY_AFTER, HeaderValue::from(ATTEMPT_MINUTES * 60))),
            StatusCode::UNAUTHORIZED => {
                Some((header::WWW_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"remem\"")))
            }
            _ => None,
        };
        response.headers_mut().extend(extra);
        response
    }
}

/// A fault's cause names the server's files and hosts, so it goes to the log. Any other error may quote the request, and does not.
impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        let words = clip(&redact(&format!("{error:#}")), 2000);
        match error.downcast::<Self>() {
            Ok(failure) => failure,
            Err(error) if is_fault(&error) => {
                observe::log("fault", json!({ "cause": words }));
                let description = "the team server cannot use its storage just now. A write may or may not have been kept, and is safe to repeat";
                Self::new(StatusCode::SERVICE_UNAVAILABLE, "temporarily_unavailable", description)
            }
            Err(error) => Self::bad(if error.is::<Refused>() { "refused" } else { "invalid_request" }, words),
        }
    }
}

/// What axum's extractors say of a body or query that they cannot take.
macro_rules! from_rejection {
    ($($rejection:ident),*) => {$(
        impl From<axum::extract::rejection::$rejection> for Failure {
            fn from(rejection: axum::extract::rejection::$rejection) -> Self {
                let status = Some(rejection.status()).filter(|status| *status == StatusCode::PAYLOAD_TOO_LARGE);
                Self::new(status.unwrap_or(StatusCode::BAD_REQUEST), "invalid_request", clip(&rejection.body_text(), 400))
            }
        }
    )*};
}
from_rejection!(FormRejection, JsonRejection, QueryRejection);

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        self.respond(Json(Problem { error: self.code.to_owned(), error_description: self.description.clone() }))
    }
}
