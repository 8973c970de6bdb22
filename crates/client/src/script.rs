//! What the two entry points for JavaScript share.

use std::rc::Rc;

use futures_util::FutureExt;
use js_sys::{Error, Function, Promise};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;

use crate::{Connection, Token};

impl From<JsValue> for Token {
    /// From a string, or an async function that gives one.
    fn from(token: JsValue) -> Self {
        match token.dyn_into::<Function>() {
            Ok(function) => Self::Fetch(Rc::new(move || fetch(function.clone()).boxed_local())),
            Err(token) => Self::Fixed(token.as_string().unwrap_or_default()),
        }
    }
}

async fn fetch(function: Function) -> Result<String, String> {
    let failure = |cause: JsValue| {
        let cause = cause.dyn_ref::<Error>().map(|it| it.message().into()).or(cause.as_string());
        format!("the token function failed: {}", cause.unwrap_or_default())
    };
    let promise = function.call0(&JsValue::NULL).map_err(failure)?;
    let token = JsFuture::from(Promise::resolve(&promise)).await.map_err(failure)?;
    Ok(token.as_string().unwrap_or_default())
}

impl Connection {
    /// The state's name in JavaScript, and the reason for a refusal.
    pub fn for_script(self) -> Vec<JsValue> {
        let (state, reason) = match &self {
            Self::Connecting => ("connecting", ""),
            Self::Open => ("open", ""),
            Self::Lost => ("lost", ""),
            Self::Refused(reason) => ("refused", reason.as_str()),
        };
        vec![state.into(), reason.into()]
    }
}

/// A JavaScript function as a listener.
pub fn listener(function: Function) -> impl Fn() {
    move || _ = function.call0(&JsValue::NULL)
}
