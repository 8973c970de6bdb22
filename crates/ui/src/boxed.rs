//! Leptos compiles its machinery anew for each closure that it is given. Behind a box, all closures
//! with one type of result share a copy, which keeps the download small.

use leptos::prelude::*;

/// A reactive child or attribute of a view.
pub type Boxed<T> = Box<dyn Fn() -> T + Send + Sync>;

/// Any child or attribute.
pub fn boxed<T>(read: impl Fn() -> T + Send + Sync + 'static) -> Boxed<T> {
    Box::new(read)
}

/// A child or attribute that is text.
pub fn text<T: Into<String>>(read: impl Fn() -> T + Send + Sync + 'static) -> Boxed<String> {
    Box::new(move || read().into())
}

/// A child that comes and goes.
pub fn maybe<V: IntoView + 'static>(
    draw: impl Fn() -> Option<V> + Send + Sync + 'static,
) -> Boxed<Option<AnyView>> {
    Box::new(move || draw().map(IntoAny::into_any))
}

/// [`Memo::new`].
pub fn memo<T: PartialEq + Send + Sync + 'static>(
    compute: impl Fn(Option<&T>) -> T + Send + Sync + 'static,
) -> Memo<T> {
    Memo::new(Box::new(compute) as Box<dyn Fn(Option<&T>) -> T + Send + Sync>)
}

/// [`Effect::new`].
pub fn effect(run: impl FnMut() + 'static) {
    Effect::new(Box::new(run) as Box<dyn FnMut()>);
}
