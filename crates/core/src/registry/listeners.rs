//! Listeners, the scopes that they sit in, and the guards that remove them.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Host;

/// What a listener returns. An error, like a panic, is logged and goes no further.
pub type ListenerResult = Result<(), Box<dyn std::error::Error>>;
/// Is given the owner whose rows changed; `None` means the unowned ones.
pub type ChangedListener = Arc<ChangedFn>;
/// Is given the id of the activity that has output, or has ended.
pub type OutputListener = Arc<OutputFn>;

pub(super) type ChangedFn = dyn Fn(Option<&str>) -> ListenerResult + Send + Sync;
pub(super) type OutputFn = dyn Fn(&str) -> ListenerResult + Send + Sync;

/// A place in a tree of hosts. A listener hears the owners in its scope and in those inside it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope(Arc<[u64]>);

impl Scope {
    /// The outermost scope, and the only one that hears of unowned activities.
    pub fn global() -> Self {
        Self::default()
    }

    /// A new scope inside this one.
    pub fn child(&self) -> Self {
        Self(self.0.iter().copied().chain([unique_number()]).collect())
    }
}

fn unique_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// Undoes a registration when it is dropped.
#[must_use = "dropping it ends the registration"]
pub struct Subscription(Option<Box<dyn FnOnce() + Send + Sync>>);

impl Subscription {
    /// A registration that `dispose` undoes.
    pub fn new(dispose: impl FnOnce() + Send + Sync + 'static) -> Self {
        Self(Some(Box::new(dispose)))
    }

    /// A registration of nothing.
    pub fn none() -> Self {
        Self(None)
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        if let Some(dispose) = self.0.take() {
            // The panic hook has reported it; one failing disposer must not stop the others.
            let _ = catch_unwind(AssertUnwindSafe(dispose));
        }
    }
}

/// Keyed by depth of scope and then by age, which is the order of calling.
type Table<F> = BTreeMap<(usize, u64), (Scope, Arc<F>)>;

/// One family of listeners.
pub(super) struct Listeners<F: ?Sized>(Arc<Mutex<Table<F>>>);

impl<F: ?Sized + Send + Sync + 'static> Listeners<F> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn add(&self, scope: &Scope, listener: Arc<F>) -> Subscription {
        let place = (scope.0.len(), unique_number());
        lock(&self.0).insert(place, (scope.clone(), listener));
        let table = Arc::downgrade(&self.0);
        // The listener is dropped after the lock is: it may own other subscriptions.
        Subscription::new(move || drop(table.upgrade().and_then(|it| lock(&it).remove(&place))))
    }

    /// Calls those who hear `scope`, with no lock held, so that they can use the registry.
    pub fn notify(&self, scope: &Scope, host: &dyn Host, call: impl Fn(&F) -> ListenerResult) {
        let hearing: Vec<_> = lock(&self.0)
            .values()
            .filter(|(own, _)| scope.0.starts_with(&own.0))
            .map(|(_, listener)| listener.clone())
            .collect();
        for listener in hearing {
            match catch_unwind(AssertUnwindSafe(|| call(&listener))) {
                Ok(Ok(())) => {}
                Ok(Err(error)) => host.warn(&format!("a listener failed: {error}")),
                Err(_) => host.warn("a listener panicked"),
            }
        }
    }
}

/// A panic elsewhere must not turn every later write into one.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
