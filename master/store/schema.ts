/** The store's format is the number of these that it has been through. A released one never changes. */
export const MIGRATIONS: readonly string[] = [
  `
  CREATE TABLE devices (
    key TEXT PRIMARY KEY,         -- the fingerprint
    publicKey TEXT NOT NULL,
    status TEXT NOT NULL,
    id TEXT COLLATE NOCASE NOT NULL,
    wish TEXT, hint TEXT, serial TEXT COLLATE NOCASE, model TEXT, address TEXT, version TEXT,
    saltenv TEXT, pillarenv TEXT, pin TEXT,
    token TEXT,                   -- the ID of the token that enrolled it
    unnamed INTEGER NOT NULL DEFAULT 1,
    lastSeen INTEGER,
    lastRun TEXT                  -- JSON: the summary of its last state run
  );
  CREATE UNIQUE INDEX devices_by_id ON devices (id) WHERE status != 'deleted';
  CREATE INDEX devices_pending ON devices (lastSeen) WHERE status = 'pending';
  CREATE INDEX devices_by_serial ON devices (serial);

  CREATE TABLE grains (
    key TEXT PRIMARY KEY,
    reported TEXT NOT NULL DEFAULT '{}', approved TEXT NOT NULL DEFAULT '{}', granted TEXT NOT NULL DEFAULT '{}',
    fetched TEXT, inherited TEXT NOT NULL DEFAULT '[]', hostFollows INTEGER NOT NULL DEFAULT 0,
    hidden TEXT NOT NULL DEFAULT '[]'  -- JSON: the names of those that hold a pillar value
  );
  CREATE TABLE mine (key TEXT PRIMARY KEY, data TEXT NOT NULL);

  CREATE TABLE pillarKeys (key TEXT PRIMARY KEY, paths TEXT NOT NULL);

  CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL,
    names TEXT, grains TEXT NOT NULL,
    maxUses INTEGER NOT NULL, uses INTEGER NOT NULL DEFAULT 0,
    expires INTEGER NOT NULL, revoked INTEGER NOT NULL DEFAULT 0,
    user TEXT NOT NULL
  );

  CREATE TABLE formerNames (
    name TEXT COLLATE NOCASE NOT NULL, key TEXT NOT NULL, until INTEGER NOT NULL, leftUnder INTEGER
  );
  CREATE INDEX formerNames_by_name ON formerNames (name);
  CREATE INDEX formerNames_by_key ON formerNames (key);

  CREATE TABLE logins (name TEXT COLLATE NOCASE PRIMARY KEY, login TEXT NOT NULL);
  CREATE TABLE transactions (
    login TEXT NOT NULL,
    id TEXT NOT NULL,
    request TEXT NOT NULL,        -- its hash
    created INTEGER NOT NULL,
    answer TEXT,
    PRIMARY KEY (login, id)
  );
  CREATE INDEX transactions_by_age ON transactions (created);
  CREATE TABLE pillarValues (value TEXT NOT NULL UNIQUE);  -- all that were ever compiled, to mask them

  CREATE TABLE jobs (
    jid TEXT PRIMARY KEY,
    user TEXT NOT NULL,
    created INTEGER NOT NULL,
    expires INTEGER,
    spec TEXT NOT NULL,           -- JSON: function, arguments, target, snapshot
    lastResult INTEGER,
    bytes INTEGER NOT NULL DEFAULT 0  -- of its results
  );

  CREATE TABLE runs (
    jid TEXT NOT NULL,
    key TEXT NOT NULL,
    id TEXT NOT NULL,             -- the device's name at the time
    state TEXT NOT NULL,
    publication INTEGER,          -- set if it delivers desired state
    attempt INTEGER NOT NULL DEFAULT 1,
    nonce TEXT,                   -- of its one grant, or the device's own name for the run
    postponed TEXT,               -- why the device has not claimed it yet
    expires INTEGER,              -- the job's
    killed INTEGER NOT NULL DEFAULT 0,
    outcome TEXT, retcode INTEGER, finished INTEGER,
    gitCommit TEXT,
    reason TEXT,                  -- why it did not succeed, in a line
    result BLOB,                  -- JSON, compressed if it is a blob
    PRIMARY KEY (jid, key)
  );
  CREATE INDEX runs_open ON runs (key, jid) WHERE state != 'done';
  CREATE INDEX runs_expiring ON runs (expires) WHERE state = 'queued' AND expires IS NOT NULL;
  CREATE INDEX runs_by_device ON runs (key, jid);
  CREATE INDEX runs_by_nonce ON runs (key, nonce) WHERE nonce IS NOT NULL;

  CREATE TABLE publications (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    jid TEXT NOT NULL UNIQUE,
    status TEXT NOT NULL,
    user TEXT NOT NULL,
    created INTEGER NOT NULL,
    spec TEXT NOT NULL
  );
  CREATE TABLE releases (
    key TEXT NOT NULL,
    publication INTEGER NOT NULL,
    pin TEXT,                     -- the device's at the time
    startedBy TEXT,               -- the first run of it that was granted
    outcome TEXT,                 -- of its last run
    PRIMARY KEY (key, publication)
  ) WITHOUT ROWID;
  CREATE INDEX releases_by_publication ON releases (publication);

  CREATE TABLE rollouts (
    jid TEXT PRIMARY KEY,
    publication INTEGER,
    status TEXT NOT NULL,
    plan TEXT NOT NULL,           -- JSON
    batches INTEGER NOT NULL DEFAULT 0,
    pausedUntil INTEGER,
    reason TEXT
  );
  CREATE INDEX rollouts_by_status ON rollouts (status);
  CREATE TABLE members (
    jid TEXT NOT NULL,
    key TEXT NOT NULL,
    stage TEXT NOT NULL,
    since INTEGER NOT NULL,
    checkJid TEXT,                -- its health check
    reason TEXT,
    PRIMARY KEY (jid, key)
  );
  CREATE INDEX members_by_stage ON members (jid, stage);

  CREATE TABLE desired (
    key TEXT PRIMARY KEY,
    revision TEXT NOT NULL,
    stale INTEGER NOT NULL,       -- 1 while it has to be worked out again
    publication INTEGER,
    jid TEXT,                     -- the run that delivers it
    basis TEXT, digest TEXT,      -- hashes of what it was compiled from, and of what came out
    note TEXT,                    -- why it is held or waiting
    retryAt INTEGER,
    previous TEXT,                -- JSON: the last delivery that the device started, while the next has not
    laterJid TEXT,                -- the last run of the publication that the device began itself since
    aheadJid TEXT, aheadOf INTEGER,  -- it has applied a publication that this store lacks
    message TEXT
  );
  CREATE INDEX desired_stale ON desired (stale) WHERE stale = 1;
  CREATE INDEX desired_retries ON desired (retryAt) WHERE retryAt IS NOT NULL;
  `,
];
