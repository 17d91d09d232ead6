-- Times here are seconds since 1970 in UTC.
CREATE TABLE alarms (  -- each that has ever been raised, as it now stands
    id INTEGER PRIMARY KEY,
    scope TEXT NOT NULL,  -- a sensor's name, or "" for the permit
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,  -- a sensor's bound, or a limit's name
    title TEXT NOT NULL, message TEXT NOT NULL,
    active INTEGER NOT NULL, acknowledged INTEGER NOT NULL, raised REAL NOT NULL, shelved_until REAL,
    causes TEXT NOT NULL,  -- JSON: the times of the recent results or steps that it has told of
    UNIQUE (scope, kind, subject)
);
CREATE TABLE alarm_events (
    id INTEGER PRIMARY KEY,
    alarm INTEGER REFERENCES alarms,  -- NULL for a test
    time REAL NOT NULL, happening TEXT NOT NULL, person TEXT NOT NULL,
    state TEXT NOT NULL, title TEXT NOT NULL, message TEXT NOT NULL
);
CREATE INDEX alarm_events_by_alarm ON alarm_events (alarm);
CREATE TABLE deliveries (
    event INTEGER NOT NULL REFERENCES alarm_events, receiver TEXT NOT NULL,
    due REAL,  -- NULL once it is sent, or given up
    attempts INTEGER NOT NULL DEFAULT 0, sent REAL, failure TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (event, receiver)
);
CREATE INDEX deliveries_waiting ON deliveries (receiver) WHERE due NOTNULL;
CREATE TABLE alarm_chances (sensor INTEGER PRIMARY KEY REFERENCES sensors, chance REAL NOT NULL);
CREATE TABLE page_bounds (  -- a sensor's limit or floor as it was set on the page, which no model file replaces
    sensor INTEGER NOT NULL REFERENCES sensors, side TEXT NOT NULL,
    bound REAL,  -- NULL for one that was taken away
    PRIMARY KEY (sensor, side)
)
