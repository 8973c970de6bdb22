//! Taking another token without starting again, if it shows the same.

use gloo_net::http::Method;

use crate::{Client, Connection, Token};

/// The answer of `GET /api/reach`.
#[derive(PartialEq, serde::Deserialize)]
pub(crate) struct Reach {
    pub all: bool,
    pub sessions: Vec<String>,
    rooms: Vec<String>,
    #[serde(default)]
    pub deletes: bool,
}

impl Client {
    /// Goes on with `token` from the next connection and request, if the server says that it
    /// reaches the same as the present one. If not, it needs a client of its own.
    pub async fn renew(&self, token: Token) -> bool {
        if self.connection() != Connection::Open {
            return false;
        }
        let (old, new) = (self.reach(self.0.token()).await, self.reach(token.clone()).await);
        let is_same = old.is_some() && old == new && self.connection() == Connection::Open;
        if is_same {
            self.0.token.replace(token);
        }
        is_same
    }

    /// What a token shows, apart from what it may do.
    async fn reach(&self, token: Token) -> Option<Reach> {
        let reach = self.request_with(token, Method::GET, "reach", Vec::new()).await.ok()?;
        Some(Reach { deletes: false, ..reach })
    }
}
