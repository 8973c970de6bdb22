//! The client and the components together, in a browser, on a socket that the test speaks for.

#![cfg(target_arch = "wasm32")]

use leptos::prelude::*;
use porthole_client::{Client, Options, Token};
use porthole_ui::lang::Lang;
use porthole_ui::live::Live;
use porthole_ui::panel::ActivityPanel;
use porthole_ui::roster::Roster;
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;
use wasm_bindgen_test::*;
use web_sys::HtmlElement;

wasm_bindgen_test_configure!(run_in_browser);

#[wasm_bindgen(module = "/tests/live/socket.js")]
extern "C" {
    fn install();
    fn count() -> u32;
    fn sent() -> Vec<String>;
    fn deliver(message: &str);
    fn cut();
}

const KEY: &str = "6f9619ff-8b86-4011-b42d-00c04fc964ff";

fn row(label: &str, status: &str) -> Value {
    json!({
        "id": "bash-1", "key": KEY, "kind": "bash", "label": label, "status": status,
        "startedAt": 1, "outputTotal": 0, "outputEarliest": 0,
    })
}

async fn until(what: &str, holds: impl Fn() -> bool) {
    let deadline = js_sys::Date::now() + 30_000.0;
    while !holds() {
        assert!(js_sys::Date::now() < deadline, "gave up waiting for {what}");
        let frame =
            js_sys::Promise::new(&mut |done, _| _ = window().request_animation_frame(&done));
        wasm_bindgen_futures::JsFuture::from(frame).await.unwrap();
    }
}

/// What the client has sent on its newest socket with this value in this field.
fn messages(field: &str, value: &str) -> Vec<Value> {
    let all = sent().into_iter().map(|text| serde_json::from_str::<Value>(&text).unwrap());
    all.filter(|message| message[field] == value).collect()
}

/// Sends a frame on the stream of `endpoint`, once the client has opened it.
async fn send(endpoint: &str, frame: Value) {
    until(endpoint, || !messages("endpoint", endpoint).is_empty()).await;
    let stream = &messages("endpoint", endpoint)[0]["streamId"];
    deliver(&json!({ "type": "item", "streamId": stream, "value": frame }).to_string());
}

async fn send_output(at: usize, text: &str) {
    let chunks = json!([{ "at": at, "text": text }]);
    let frame = json!({ "type": "output", "chunks": chunks, "next": at + text.len() });
    send("activity/observe", frame).await;
}

struct Page {
    root: HtmlElement,
    _mounted: Box<dyn std::any::Any>,
}

impl Page {
    fn mount<V: IntoView + 'static>(lang: Lang, view: impl FnOnce(Live) -> V + 'static) -> Self {
        install();
        let root: HtmlElement = document().create_element("div").unwrap().unchecked_into();
        root.set_inner_html(
            &["<style>", include_str!("../../../../www/styles/terminal.css")].concat(),
        );
        document().body().unwrap().prepend_with_node_1(&root).unwrap();
        let mounted = leptos::mount::mount_to(root.clone(), move || {
            let options = Options::new("http://127.0.0.1", Token::Fixed("token".into()));
            let live = Live::new(Client::connect(options));
            provide_context(live);
            provide_context(Signal::stored(lang));
            view(live).into_any()
        });
        Self { root, _mounted: Box::new(mounted) }
    }

    fn with_panels(panels: RwSignal<usize>) -> Self {
        let panel = |_| {
            let row = serde_json::from_value(row("job", "running")).unwrap();
            view! { <ActivityPanel row /> }
        };
        Self::mount(
            Lang::En,
            move |_| view! { <For each=move || 0..panels.get() key=|n| *n children=panel /> },
        )
    }

    fn all(&self, selector: &str) -> Vec<HtmlElement> {
        let found = self.root.query_selector_all(selector).unwrap();
        (0..found.length()).map(|index| found.get(index).unwrap().unchecked_into()).collect()
    }

    async fn shows(&self, selector: &str, texts: &[&str]) {
        let text = |element: HtmlElement| element.text_content().unwrap();
        let shown = || self.all(selector).into_iter().map(text).eq(texts.iter().copied());
        until(&format!("{texts:?}"), shown).await;
    }
}

#[wasm_bindgen_test]
async fn panels_share_one_stream_which_closes_with_the_last() {
    let panels = RwSignal::new(1);
    let page = Page::with_panels(panels);
    send_output(0, "one\n").await;
    panels.set(3);
    page.shows(".term-row", &["one"; 3]).await;
    panels.set(1);
    page.shows(".term-row", &["one"]).await;
    assert!(messages("type", "cancel").is_empty());
    panels.set(0);
    until("the cancel", || messages("type", "cancel").len() == 1).await;
    assert_eq!((count(), messages("endpoint", "activity/observe").len()), (1, 1));
}

#[wasm_bindgen_test]
async fn a_panel_resumes_on_a_new_socket_and_shows_overlap_once_and_a_gap_in_place() {
    let page = Page::with_panels(RwSignal::new(1));
    send_output(0, "10%\r\x1b[31m99%\n").await;
    page.shows(".term-row", &["99%"]).await;
    cut();
    until("another socket", || count() == 2).await;
    send_output(9, "99%\n好\n").await;
    let request = &messages("endpoint", "activity/observe")[0]["payload"]["args"]["request"];
    assert_eq!((&request["activityId"], &request["from"]), (&json!(KEY), &json!(13)));
    send_output(20, "end\n").await;
    page.shows(".term-row, .term-notice", &["99%", "好", "3 bytes of output lost", "end"]).await;
    send("activity/observe", json!({ "type": "status", "status": "killed" })).await;
    page.shows(".term-state", &["Killed"]).await;
}

#[wasm_bindgen_test]
async fn a_stream_that_fails_before_it_opens_says_why() {
    let page = Page::with_panels(RwSignal::new(1));
    until("the stream", || !messages("endpoint", "activity/observe").is_empty()).await;
    let stream = &messages("endpoint", "activity/observe")[0]["streamId"];
    let error = json!({ "code": "unknown_activity", "message": "no such thing" });
    deliver(&json!({ "type": "error", "streamId": stream, "error": error }).to_string());
    page.shows("[role=alert]", &["The output stopped arriving: no such thing"]).await;
}

#[wasm_bindgen_test]
async fn the_roster_names_each_status_and_streams_only_an_expanded_row() {
    let page = Page::mount(Lang::Zh, |live| {
        view! { <Roster rows=Signal::derive(move || live.roster(|it| it.listing(None))) /> }
    });
    assert!(page.all(".roster").is_empty());
    let activities = [row("<b>make</b>", "failed")];
    send("activity/control", json!({ "type": "baseline", "activities": activities })).await;
    page.shows(".roster-trigger", &["1 项活动"]).await;
    page.all(".roster-trigger")[0].click();
    page.shows(".roster-label", &["<b>make</b>"]).await;
    let row = &page.all(".roster-row")[0];
    assert_eq!(row.get_attribute("aria-label").unwrap(), "显示输出：<b>make</b>，失败");
    assert!(messages("endpoint", "activity/observe").is_empty());

    row.click();
    send_output(0, "why\n").await;
    page.shows(".term-row", &["why"]).await;
    send("activity/control", json!({ "type": "rows", "activities": [] })).await;
    page.shows(".roster", &[]).await;
    until("the cancel", || messages("type", "cancel").len() == 1).await;
}
