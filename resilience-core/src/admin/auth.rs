//! Checks the bearer token of a request. A route asks for [`Access`] or [`Operator`] as an axum
//! extractor, and a request with a wrong or missing token is refused and logged before the route runs.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::access::Access;
use super::refusal::Refusal;
use super::shared::AdminState;

impl FromRequestParts<Arc<AdminState>> for Access {
    type Rejection = Unauthorized;

    async fn from_request_parts(
        request: &mut Parts,
        shared: &Arc<AdminState>,
    ) -> Result<Self, Unauthorized> {
        match (&shared.token, bearer(&request.headers)) {
            (Some(token), Some(offered)) if token.matches(offered) => Ok(Self::Operator),
            (Some(_), Some(_)) => Err(Unauthorized::WrongToken.logged(shared, request)),
            // Any other credentials are meant for a proxy, or for the service's own middleware.
            _ => Ok(Self::Reader),
        }
    }
}

/// Proof that the request has the token.
pub(super) struct Operator;

impl FromRequestParts<Arc<AdminState>> for Operator {
    type Rejection = Unauthorized;

    async fn from_request_parts(
        request: &mut Parts,
        shared: &Arc<AdminState>,
    ) -> Result<Self, Unauthorized> {
        match Access::from_request_parts(request, shared).await? {
            Access::Operator => Ok(Self),
            Access::Reader => Err(Unauthorized::NoToken.logged(shared, request)),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Unauthorized {
    NoToken,
    WrongToken,
}

impl Unauthorized {
    fn logged(self, shared: &AdminState, request: &Parts) -> Self {
        shared.denials.write(request, self.cause());
        self
    }

    fn cause(self) -> &'static str {
        match self {
            Self::NoToken => "send the token as `Authorization: Bearer <token>`",
            Self::WrongToken => "the token is wrong",
        }
    }

    /// By RFC 6750 it needs a parameter, and has an error code only if a token was sent.
    fn challenge(self) -> String {
        const SCHEME: &str = r#"Bearer realm="resilience""#;
        match self {
            Self::NoToken => SCHEME.into(),
            Self::WrongToken => {
                format!(r#"{SCHEME}, error="invalid_token", error_description="{}""#, self.cause())
            }
        }
    }
}

impl IntoResponse for Unauthorized {
    fn into_response(self) -> Response {
        let refusal = Refusal(StatusCode::UNAUTHORIZED, self.cause().into());
        ([(header::WWW_AUTHENTICATE, self.challenge())], refusal).into_response()
    }
}

fn bearer(headers: &HeaderMap) -> Option<&[u8]> {
    let value = headers.get(header::AUTHORIZATION)?.as_bytes();
    let mut words = value.splitn(2, |&byte| byte == b' ');
    let is_bearer = words.next()?.eq_ignore_ascii_case(b"bearer");
    is_bearer.then(|| words.next().unwrap_or_default().trim_ascii())
}
