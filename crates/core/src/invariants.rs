//! An optional checker of what must hold for every row, in any registry.

use std::sync::Arc;

use crate::{Caller, Registry, Row, Scope, Status, Subscription};

/// A row that breaks a rule.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("activity {id}: {rule}")]
pub struct Violation {
    /// The row's id.
    pub id: String,
    /// The rule that it breaks.
    pub rule: &'static str,
}

/// The first rule that `row` breaks.
pub fn check(row: &Row) -> Result<(), Violation> {
    let number = row.id.strip_prefix(&row.kind).and_then(|rest| rest.strip_prefix('-'));
    let numbered = number.is_some_and(|digits| {
        digits.starts_with(|first| first != '0') && digits.bytes().all(|b| b.is_ascii_digit())
    });
    let rules = [
        (
            !row.kind.is_empty() && numbered,
            "the id must be the kind, a dash and a positive integer",
        ),
        (!row.label.is_empty(), "the label must not be empty"),
        (
            row.finished_at.is_some() == (row.status != Status::Running),
            "finishedAt must exist exactly when it has settled",
        ),
        (
            row.finished_at.is_none_or(|finished| finished >= row.started_at),
            "finishedAt must not be before startedAt",
        ),
        (row.output_earliest <= row.output_total, "outputEarliest must not pass outputTotal"),
    ];
    match rules.into_iter().find(|(holds, _)| !holds) {
        Some((_, rule)) => Err(Violation { id: row.id.clone(), rule }),
        None => Ok(()),
    }
}

/// Checks every row now, and a group's rows whenever it changes, until the result is dropped.
pub fn watch(
    registry: &Arc<dyn Registry>,
    report: impl Fn(Violation) + Send + Sync + 'static,
) -> Subscription {
    let check_all = move |rows: Vec<Row>| {
        rows.iter().filter_map(|row| check(row).err()).for_each(&report);
    };
    check_all(registry.list(&Caller::Everyone));
    // Weak, because the registry holds the listener.
    let watched = Arc::downgrade(registry);
    registry.on_changed(
        &Scope::global(),
        Arc::new(move |session| {
            check_all(watched.upgrade().map(|it| it.group(session)).unwrap_or_default());
            Ok(())
        }),
    )
}
