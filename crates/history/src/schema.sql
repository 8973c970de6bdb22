PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
PRAGMA journal_size_limit = 4194304;

CREATE TABLE IF NOT EXISTS activities (
  opened INTEGER PRIMARY KEY,
  key TEXT NOT NULL UNIQUE,
  id TEXT NOT NULL,
  session TEXT,
  call_id TEXT,
  job_id TEXT,
  lower_label TEXT NOT NULL,
  status TEXT NOT NULL,
  started_at INTEGER NOT NULL,
  finished_at INTEGER,
  -- What it takes on disk. NULL until it has settled and all its files are written.
  bytes INTEGER,
  saved TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS by_id ON activities (id);
CREATE INDEX IF NOT EXISTS by_session ON activities (session, finished_at);
CREATE INDEX IF NOT EXISTS by_call ON activities (call_id) WHERE call_id IS NOT NULL;
CREATE INDEX IF NOT EXISTS by_job ON activities (job_id) WHERE job_id IS NOT NULL;
CREATE INDEX IF NOT EXISTS by_start ON activities (started_at, key);
CREATE INDEX IF NOT EXISTS by_label ON activities (lower_label, started_at) WHERE status = 'completed';
CREATE INDEX IF NOT EXISTS by_finish ON activities (finished_at) WHERE bytes IS NOT NULL;

-- The last number that each kind's ids have used. It outlives the rows.
CREATE TABLE IF NOT EXISTS kinds (kind TEXT PRIMARY KEY, last INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS titles (session TEXT PRIMARY KEY, title TEXT NOT NULL, at INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS disposed (number INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE);

-- The activities whose files are compressed, each with its pages of text and the terminal's rules for them.
CREATE TABLE IF NOT EXISTS packed (key TEXT PRIMARY KEY, pages INTEGER, rules INTEGER NOT NULL) WITHOUT ROWID;
CREATE TRIGGER IF NOT EXISTS unpack AFTER DELETE ON activities BEGIN DELETE FROM packed WHERE key = old.key; END;
