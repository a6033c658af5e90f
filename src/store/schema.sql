-- One row a decision: metadata only.
CREATE TABLE ledger (
    id INTEGER PRIMARY KEY,
    at_ms INTEGER NOT NULL,
    session TEXT,
    turn TEXT,
    call_id TEXT,
    profile TEXT NOT NULL,
    tool TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    outcome TEXT NOT NULL,
    observed TEXT,
    decided_by TEXT NOT NULL,
    risk_level TEXT,
    user_authorization TEXT,
    interrupt INTEGER NOT NULL,
    route TEXT,
    model_calls INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    cached_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    latency_us INTEGER NOT NULL
) STRICT;

-- What was said about a decision, redacted. `action` and `trace` are JSON.
CREATE TABLE details (
    id INTEGER PRIMARY KEY REFERENCES ledger,
    cwd TEXT NOT NULL,
    action TEXT NOT NULL,
    rationale TEXT NOT NULL,
    authorization_quote TEXT,
    trace TEXT
) STRICT;

-- What each conversation's first request showed. `instructions` is a JSON object of digests.
CREATE TABLE conversations (
    session TEXT PRIMARY KEY,
    began TEXT NOT NULL,
    instructions TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- The breaker's counters. `turn` is a digest of the session, its turn and the person's last message.
CREATE TABLE denials (
    turn TEXT PRIMARY KEY,
    in_a_row INTEGER NOT NULL,
    total INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- A decision that waits for the host's second question about the same call. `decision` is JSON.
CREATE TABLE handed_on (
    call TEXT PRIMARY KEY,
    at_ms INTEGER NOT NULL,
    decision TEXT NOT NULL
) STRICT, WITHOUT ROWID;
