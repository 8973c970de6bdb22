//! The database of rows, titles, used ids and disposed keys.

use std::path::Path;

use porthole_core::frames::to_json;
use porthole_core::limits::{MAX_DISPOSED_KEYS, MAX_SETTLED_ROWS};
use porthole_core::{Caller, is_key};
use porthole_segments::{Saved, private};
use porthole_store::{Checkpoint, LIKE_ROWS, Search};
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, Params, ffi, params};

use crate::error::Result;

/// Whether a row is a turn's.
const IS_TURN: &str = "(json_type(saved, '$.additions.turn') IS NOT NULL)";

pub struct Rows(Connection);

/// The column `saved`.
struct Json(Saved);

impl FromSql for Json {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        serde_json::from_slice(value.as_bytes()?)
            .map(Self)
            .map_err(|it| FromSqlError::Other(it.into()))
    }
}

impl Rows {
    /// Opens the database, and checks all of it.
    pub fn open(file: &Path) -> Result<Self> {
        // SQLite gives its other files the mode of this one.
        private().open(file)?;
        let rows = Self(Connection::open(file)?);
        rows.0.execute_batch(include_str!("schema.sql"))?;
        let unreadable = "SELECT 1 FROM activities WHERE NOT json_valid(saved)";
        if rows.column::<String>("PRAGMA quick_check(1)", [])? != ["ok"]
            || rows.0.prepare(unreadable)?.exists([])?
        {
            Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_CORRUPT), None))?;
        }
        // Only now, since it could not be made of rows that are damaged.
        rows.0.execute_batch(&format!(
    "CREATE INDEX IF NOT EXISTS by_expendability ON activities ({IS_TURN}, finished_at) WHERE bytes IS NOT NULL"
))?;
        Ok(rows)
    }

    fn run(&self, sql: &str, values: impl Params) -> Result<usize> {
        Ok(self.0.prepare_cached(sql)?.execute(values)?)
    }

    fn column<T: FromSql>(&self, sql: &str, values: impl Params) -> Result<Vec<T>> {
        let mut query = self.0.prepare_cached(sql)?;
        Ok(query.query_map(values, |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    fn pairs<A: FromSql, B: FromSql>(&self, sql: &str, values: impl Params) -> Result<Vec<(A, B)>> {
        let mut query = self.0.prepare_cached(sql)?;
        Ok(query.query_map(values, |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    /// Stores a row. `bytes` is its size on disk, once that is final.
    pub fn save(&self, saved: &Saved, bytes: Option<u64>) -> Result<()> {
        let (row, whole) = (&saved.row, self.0.unchecked_transaction()?);
        let ids = row.correlation.clone().unwrap_or_default();
        self.run(
            "INSERT INTO activities VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
             ON CONFLICT (key) DO UPDATE SET status = ?7, finished_at = ?9, bytes = ?10, saved = ?11",
            params![
                row.key,
                row.id,
                row.session_id,
                ids.call_id,
                ids.job_id,
                row.label.to_lowercase(),
                row.status.as_str(),
                row.started_at,
                row.finished_at,
                bytes,
                to_json(saved),
            ],
        )?;
        self.run(
            "INSERT INTO kinds VALUES (?1, ?2) ON CONFLICT DO UPDATE SET last = ?2 WHERE last < ?2",
            params![row.kind, row.number()],
        )?;
        Ok(whole.commit()?)
    }

    /// Stores a row again of which only the additions have changed.
    pub fn replace(&self, saved: &Saved) -> Result<()> {
        self.run(
            "UPDATE activities SET saved = ?2 WHERE key = ?1",
            params![saved.row.key, to_json(saved)],
        )
        .map(drop)
    }

    /// The newest rows with this label, in any case, that have completed.
    pub fn successes(&self, label: &str) -> Result<Vec<Saved>> {
        let sql = "SELECT saved FROM activities WHERE lower_label = ?1 AND status = 'completed'
           ORDER BY started_at DESC LIMIT ?2";
        let found = self.column(sql, params![label.to_lowercase(), LIKE_ROWS])?;
        Ok(found.into_iter().map(|Json(saved)| saved).collect())
    }

    /// The row with this id or key.
    pub fn find(&self, name: &str) -> Result<Option<Saved>> {
        let mut found: Vec<Json> = match is_key(name) {
            true => self.column("SELECT saved FROM activities WHERE key = lower(?1)", [name])?,
            false => self.column("SELECT saved FROM activities WHERE id = ?1", [name])?,
        };
        Ok(found.pop().map(|Json(saved)| saved))
    }

    /// The finished rows that match, newest first, each with how many pages of text are stored.
    pub fn search(&self, search: &Search, with_turns: bool) -> Result<Vec<(Saved, Option<u64>)>> {
        let sessions = match &search.caller {
            Caller::Everyone => None,
            Caller::Sessions(ids) => Some(to_json(ids)),
        };
        let (call, job) = (&search.correlation.call_id, &search.correlation.job_id);
        let (time, key) = search.before.clone().unwrap_or((u64::MAX, String::new()));
        // A plain equality, so that the index is used.
        let by_call = if call.is_some() { "call_id = ?1" } else { "?1 IS NULL" };
        let by_job = if job.is_some() { "job_id = ?2" } else { "?2 IS NULL" };
        let sql = format!(
            "SELECT saved, (SELECT pages FROM packed WHERE packed.key = activities.key AND rules = ?10)
             FROM activities WHERE +bytes IS NOT NULL AND {by_call} AND {by_job}
               AND (started_at, key) < (?3, ?4) AND (?5 IS NULL OR status = ?5)
               AND (?6 IS NULL OR +session IS NULL OR +session IN (SELECT value FROM json_each(?6)))
               AND instr(lower_label, ?7) AND (?9 OR NOT {IS_TURN})
             ORDER BY started_at DESC, key DESC LIMIT ?8"
        );
        let (time, status) = (time.min(i64::MAX as u64), search.status.map(|it| it.as_str()));
        let label = search.label.to_lowercase();
        let values = params![
            call,
            job,
            time,
            key,
            status,
            sessions,
            label,
            search.limit,
            with_turns,
            Checkpoint::RULES
        ];
        Ok(self
            .pairs(&sql, values)?
            .into_iter()
            .map(|(Json(saved), pages)| (saved, pages))
            .collect())
    }

    /// What the roster holds, in opening order, each with whether its files are finished.
    pub fn roster(&self, per_session: usize) -> Result<Vec<(Saved, bool)>> {
        let roster = self.pairs(
            &format!(
                "WITH ranked AS (
               SELECT opened, finished_at, row_number() OVER (
                 PARTITION BY session, {IS_TURN} ORDER BY finished_at DESC, opened DESC) AS place
               FROM activities WHERE finished_at IS NOT NULL)
             SELECT saved, bytes IS NOT NULL FROM activities WHERE bytes IS NULL OR opened IN (
               SELECT opened FROM ranked WHERE place <= ?1 ORDER BY finished_at DESC LIMIT ?2)
             ORDER BY opened"
            ),
            [per_session, MAX_SETTLED_ROWS],
        )?;
        Ok(roster.into_iter().map(|(Json(saved), is_finished)| (saved, is_finished)).collect())
    }

    pub fn turns(&self, session: &str, since: u64) -> Result<Vec<Saved>> {
        let sql = format!(
            "SELECT saved FROM activities WHERE session = ?1 AND +started_at >= ?2 AND +{IS_TURN}"
        );
        let turns = self.column(&sql, params![session, since.min(i64::MAX as u64)])?;
        Ok(turns.into_iter().map(|Json(saved)| saved).collect())
    }

    pub fn keys(&self) -> Result<Vec<String>> {
        self.column("SELECT key FROM activities", [])
    }

    pub fn kinds(&self) -> Result<Vec<(String, u64)>> {
        self.pairs("SELECT kind, last FROM kinds", [])
    }

    pub fn titles(&self) -> Result<Vec<(String, String)>> {
        self.pairs("SELECT session, title FROM titles", [])
    }

    /// An empty title removes the name.
    pub fn set_title(&self, session: &str, title: &str, now: u64) -> Result<()> {
        match title {
            "" => self.run("DELETE FROM titles WHERE session = ?1", [session]),
            _ => self.run("REPLACE INTO titles VALUES (?1, ?2, ?3)", params![session, title, now]),
        }
        .map(drop)
    }

    /// Drops the titles, given before `time`, of sessions that have nothing left.
    pub fn expire_titles(&self, time: u64) -> Result<()> {
        let sql = "DELETE FROM titles WHERE at < ?1
                   AND NOT EXISTS (SELECT 1 FROM activities WHERE session = titles.session)";
        self.run(sql, [time]).map(drop)
    }

    /// What the finished activities take.
    pub fn finished_bytes(&self) -> Result<u64> {
        Ok(self.column("SELECT coalesce(sum(bytes), 0) FROM activities", [])?.pop().unwrap_or(0))
    }

    /// The finished activity that settled first, and what it takes. To make room, any other goes
    /// before a turn.
    pub fn oldest(&self, is_for_room: bool) -> Result<Option<(Saved, u64)>> {
        let order =
            if is_for_room { format!("{IS_TURN}, finished_at") } else { "finished_at".into() };
        let sql = format!(
            "SELECT saved, bytes FROM activities WHERE bytes IS NOT NULL ORDER BY {order} LIMIT 1"
        );
        Ok(self.pairs(&sql, [])?.pop().map(|(Json(saved), bytes)| (saved, bytes)))
    }

    pub fn delete(&self, key: &str) -> Result<()> {
        self.run("DELETE FROM activities WHERE key = ?1", [key]).map(drop)
    }

    /// The keys of the finished activities that are not packed under today's rules, newest first.
    pub fn unpacked(&self) -> Result<Vec<String>> {
        let sql = "SELECT key FROM activities WHERE bytes IS NOT NULL
                   AND key NOT IN (SELECT key FROM packed WHERE rules = ?1) ORDER BY opened DESC";
        self.column(sql, [Checkpoint::RULES])
    }

    /// What an activity takes, if it is finished.
    pub fn bytes(&self, key: &str) -> Result<Option<u64>> {
        Ok(self.column("SELECT bytes FROM activities WHERE key = ?1", [key])?.pop().flatten())
    }

    /// Notes that an activity is packed, what it takes now, and how many pages of text it has.
    pub fn set_packed(&self, key: &str, bytes: u64, pages: Option<u64>) -> Result<()> {
        let whole = self.0.unchecked_transaction()?;
        self.run("UPDATE activities SET bytes = ?2 WHERE key = ?1", params![key, bytes])?;
        self.run(
            "REPLACE INTO packed VALUES (?1, ?2, ?3)",
            params![key, pages, Checkpoint::RULES],
        )?;
        Ok(whole.commit()?)
    }

    /// The keys of a session's activities.
    pub fn of_session(&self, session: &str) -> Result<Vec<String>> {
        self.column("SELECT key FROM activities WHERE session = ?1", [session])
    }

    /// Deletes activities, leaves no trace of them in the files, and remembers their keys. Gives what
    /// the finished ones took.
    pub fn dispose(&self, keys: &[String]) -> Result<u64> {
        let (whole, mut bytes) = (self.0.unchecked_transaction()?, 0);
        for key in keys {
            bytes += self.bytes(key)?.unwrap_or(0);
            self.run("REPLACE INTO disposed (key) VALUES (?1)", [key])?;
            self.delete(key)?;
        }
        let trim = "DELETE FROM disposed WHERE number <= (SELECT max(number) FROM disposed) - ?1";
        self.run(trim, [MAX_DISPOSED_KEYS])?;
        whole.commit()?;
        self.flush().map(|()| bytes)
    }

    pub fn was_disposed(&self, key: &str) -> Result<bool> {
        Ok(self.0.prepare_cached("SELECT 1 FROM disposed WHERE key = lower(?1)")?.exists([key])?)
    }

    /// Moves the write-ahead log into the database, and empties it.
    pub fn flush(&self) -> Result<()> {
        self.column::<u8>("PRAGMA wal_checkpoint(TRUNCATE)", []).map(drop)
    }
}
