-- One row a decision: metadata only. `request` and `item` name the answer that settled it, if one did.
CREATE TABLE ledger (
    id INTEGER PRIMARY KEY,
    at_ms INTEGER NOT NULL,
    agent TEXT,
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
    latency_us INTEGER NOT NULL,
    request INTEGER,
    item TEXT
) STRICT;
CREATE INDEX ledger_by_time ON ledger (at_ms);
CREATE INDEX ledger_by_session ON ledger (session);
CREATE INDEX ledger_by_request ON ledger (request) WHERE request NOT NULL;
CREATE TRIGGER ledger_is_not_changed BEFORE UPDATE ON ledger BEGIN SELECT raise(ABORT, 'append only'); END;
CREATE TRIGGER ledger_is_not_cut BEFORE DELETE ON ledger BEGIN SELECT raise(ABORT, 'append only'); END;

-- What was said about a decision, redacted, until it is pruned. `action` and `trace` are JSON.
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

-- A decision that the person can answer, until it is pruned. `terms` and `card` are JSON.
CREATE TABLE requests (
    id INTEGER PRIMARY KEY REFERENCES ledger,
    session TEXT NOT NULL,
    said TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    state TEXT NOT NULL,
    expires_ms INTEGER NOT NULL,
    note TEXT,
    terms TEXT NOT NULL,
    card TEXT NOT NULL
) STRICT;
CREATE INDEX requests_by_action ON requests (session, fingerprint);
CREATE INDEX requests_waiting ON requests (expires_ms) WHERE state = 'waiting';

-- What the person answered: metadata only, and never pruned. `items` is a JSON list.
CREATE TABLE answers (
    id INTEGER PRIMARY KEY,
    request INTEGER NOT NULL REFERENCES ledger,
    at_ms INTEGER NOT NULL,
    choice TEXT NOT NULL,
    items TEXT NOT NULL,
    via TEXT NOT NULL
) STRICT;
CREATE INDEX answers_by_request ON answers (request);

-- What an answer allows. `item` is empty outside a plan, and `cover` is JSON. NULL sets no limit.
CREATE TABLE grants (
    session TEXT NOT NULL,
    request INTEGER NOT NULL,
    item TEXT NOT NULL,
    cover TEXT NOT NULL,
    turn TEXT,
    expires_ms INTEGER,
    uses INTEGER,
    used INTEGER NOT NULL,
    PRIMARY KEY (session, request, item)
) STRICT, WITHOUT ROWID;

-- What a conversation's agent has not yet been told.
CREATE TABLE news (
    request INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    text TEXT NOT NULL
) STRICT;

-- Each inbox that has a page open, and until when that holds.
CREATE TABLE inboxes (
    process INTEGER PRIMARY KEY,
    until_ms INTEGER NOT NULL
) STRICT;

-- The runner's conversations, step by step, redacted. `step` is JSON.
CREATE TABLE journal (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    step TEXT NOT NULL
) STRICT;
CREATE INDEX journal_by_session ON journal (session);
