//! Deleting a run or a session.

use gloo_net::http::Method;
use js_sys::encode_uri_component;

use crate::Client;
use crate::renewal::Reach;

impl Client {
    /// Whether the token may delete what is in this session, or what is in none.
    pub async fn may_delete(&self, session: Option<&str>) -> Result<bool, String> {
        let Reach { all, sessions, deletes, .. } =
            self.request(Method::GET, "reach", Vec::new()).await?;
        Ok(deletes && (all || sessions.iter().any(|own| Some(own.as_str()) == session)))
    }

    /// Deletes the activity with this key, for good.
    pub async fn delete_activity(&self, key: &str) -> Result<(), String> {
        self.delete("activities", key).await
    }

    /// The same for a session, with all that it has.
    pub async fn delete_session(&self, id: &str) -> Result<(), String> {
        self.delete("sessions", id).await
    }

    async fn delete(&self, sort: &str, name: &str) -> Result<(), String> {
        let route = format!("{sort}/{}", encode_uri_component(name));
        self.fetch(self.0.token(), Method::DELETE, &route, Vec::new()).await.map(drop)
    }
}
