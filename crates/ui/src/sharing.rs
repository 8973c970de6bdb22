//! Shares the page's one thread. Work waits in line, so that input and frames get in between.

use std::cell::RefCell;
use std::collections::VecDeque;

use js_sys::Date;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{MessageChannel, MessagePort};

/// Once a frame has drawn for this long, the views that are left go first in the next.
const FRAME_MS: f64 = 12.0;

type Line = RefCell<VecDeque<Box<dyn FnOnce()>>>;

thread_local! {
    static FOR_TASKS: Line = Line::default();
    static FOR_FRAMES: Line = Line::default();
    /// A timer would leave the thread idle for 4 ms at each turn, and for a second in a hidden tab.
    static BELL: MessagePort = {
        let channel = MessageChannel::new().unwrap_throw();
        channel.port1().set_onmessage(Some(Closure::<dyn Fn()>::new(run_task).into_js_value().unchecked_ref()));
        channel.port2()
    };
}

/// Whether `work` is the first in the line.
fn join(line: &Line, work: Box<dyn FnOnce()>) -> bool {
    line.borrow_mut().push_back(work);
    line.borrow().len() == 1
}

/// Runs the first in the line, which keeps its place meanwhile. Returns whether any are left.
fn run_first(line: &Line) -> bool {
    let work = line.borrow_mut().front_mut().map(|first| std::mem::replace(first, Box::new(|| ())));
    work.into_iter().for_each(|work| work());
    line.borrow_mut().pop_front();
    !line.borrow().is_empty()
}

/// Runs `work` in a task of its own, after all that was put off before it.
pub fn later(work: impl FnOnce() + 'static) {
    if FOR_TASKS.with(|line| join(line, Box::new(work))) {
        ring();
    }
}

fn ring() {
    _ = BELL.with(|bell| bell.post_message(&JsValue::NULL));
}

fn run_task() {
    if FOR_TASKS.with(run_first) {
        ring();
    }
}

/// Runs `draw` in the next frame that has time for it.
pub fn in_a_frame(draw: impl FnOnce() + 'static) {
    if FOR_FRAMES.with(|line| join(line, Box::new(draw))) {
        request_animation_frame(run_frame);
    }
}

fn run_frame() {
    let (began, due) = (Date::now(), FOR_FRAMES.with(|line| line.borrow().len()));
    for _ in 0..due {
        if !FOR_FRAMES.with(run_first) {
            return;
        }
        if Date::now() - began >= FRAME_MS {
            break;
        }
    }
    request_animation_frame(run_frame);
}
