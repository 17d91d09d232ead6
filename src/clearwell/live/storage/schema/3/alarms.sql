-- Words are TEXT, or else a BLOB with a code and its parameters (language/stored.py).
-- Times here are seconds since 1970 in UTC, but `day` and `causes` are on the plant's clock.
CREATE TABLE new_alarms (  -- each as it now stands: an `Alarm` of alarms/states.py
    id INTEGER PRIMARY KEY,
    scope TEXT NOT NULL, kind TEXT NOT NULL, subject TEXT NOT NULL,
    day INTEGER NOT NULL,  -- of a breach, and else 0. Schema 2 knew no day, so its breaches have minus their id.
    title TEXT NOT NULL, message TEXT NOT NULL,
    active INTEGER NOT NULL, acknowledged INTEGER NOT NULL, raised REAL NOT NULL, shelved_until REAL,
    causes TEXT NOT NULL, sensors TEXT NOT NULL,  -- JSON
    basis TEXT,  -- NULL until one of schema 2 is first judged
    ending TEXT, covered INTEGER NOT NULL, excess REAL NOT NULL, results INTEGER NOT NULL,
    UNIQUE (scope, kind, subject, day)
);
INSERT INTO new_alarms
SELECT id, scope, kind, subject, iif(kind IN ('measured breach', 'permit breached'), -id, 0), title, message,
    active, acknowledged, raised, shelved_until, causes, iif(scope = '', '[]', json_array(scope)), NULL, NULL, 0, 0, 0
FROM alarms;
DROP TABLE alarms;
ALTER TABLE new_alarms RENAME TO alarms;
CREATE INDEX alarms_shown ON alarms (id) WHERE active OR NOT acknowledged OR shelved_until NOTNULL;

ALTER TABLE alarm_events ADD COLUMN ending TEXT;
ALTER TABLE alarm_events ADD COLUMN comment TEXT NOT NULL DEFAULT '';
ALTER TABLE alarm_events ADD COLUMN instruction TEXT NOT NULL DEFAULT '';
CREATE INDEX alarm_events_by_time ON alarm_events (time);

CREATE TABLE new_deliveries (
    event INTEGER NOT NULL REFERENCES alarm_events, receiver TEXT NOT NULL,
    recipient TEXT NOT NULL,  -- an e-mail address, or "" for a receiver that has no others
    due REAL,  -- NULL once it is sent, or given up
    attempts INTEGER NOT NULL DEFAULT 0, sent REAL, failure TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (event, receiver, recipient)
);
INSERT INTO new_deliveries SELECT event, receiver, '', due, attempts, sent, failure FROM deliveries;
DROP TABLE deliveries;
ALTER TABLE new_deliveries RENAME TO deliveries;
CREATE INDEX deliveries_waiting ON deliveries (receiver) WHERE due NOTNULL;

CREATE TABLE receivers (  -- those that were added on the page
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    content TEXT NOT NULL  -- JSON: a `Setup` of alarms/receivers/directory.py, which holds no secret
);
CREATE TABLE instructions (  -- what the plant wants done about a limit's alarms
    scope TEXT NOT NULL, subject TEXT NOT NULL,  -- as those of its breaches
    text TEXT NOT NULL,
    PRIMARY KEY (scope, subject)
);
CREATE TABLE lateness (  -- of the latest deliveries of a tag that no sensor reads
    tag INTEGER PRIMARY KEY,
    ages TEXT NOT NULL  -- JSON: as `Deliveries` of alarms/tag_health.py has them
);
