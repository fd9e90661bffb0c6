//! The ready-made rules repeat a write only if it is known not to have been carried out.

mod grpc;
mod http;

use std::error::Error;

use tokio::net::TcpSocket;

/// The usual ways to pass on a client's error.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Wrap {
    Anyhow,
    Context,
    Boxed,
    From,
    Transparent,
    Text,
}

#[derive(Debug, thiserror::Error)]
#[error("the order failed")]
struct Sourced<E>(#[from] E);

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct Transparent<E>(E);

impl Wrap {
    const ALL: [Self; 6] =
        [Self::Anyhow, Self::Context, Self::Boxed, Self::From, Self::Transparent, Self::Text];

    fn of(self, error: impl Error + Send + Sync + 'static) -> anyhow::Error {
        match self {
            Self::Anyhow => error.into(),
            Self::Context => anyhow::Error::new(error).context("ordering"),
            Self::Boxed => anyhow::Error::from_boxed(Box::new(error)),
            Self::From => Sourced::from(error).into(),
            Self::Transparent => Transparent(error).into(),
            Self::Text => anyhow::anyhow!(error.to_string()),
        }
    }

    /// The attempts that a failure gets if it is safe to repeat.
    fn attempts_if_safe(self) -> u32 {
        if self == Self::Text { 1 } else { 3 }
    }
}

/// A URL that refuses connections for as long as the socket keeps its port.
fn closed_port() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    (socket, url)
}
