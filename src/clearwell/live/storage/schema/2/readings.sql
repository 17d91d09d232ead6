ALTER TABLE signals ADD COLUMN polled INTEGER;  -- when a held laboratory result was last reported again
-- What the signal is, so that its readings outlast its model. NULL until a model that has it is opened.
ALTER TABLE signals ADD COLUMN unit TEXT;
ALTER TABLE signals ADD COLUMN daily INTEGER;
ALTER TABLE signals ADD COLUMN is_target INTEGER;
ALTER TABLE signals ADD COLUMN aliases TEXT;  -- JSON: its earlier and later names

-- The two passes of the hour that comes twice when the clocks go back. `readings` holds their mean.
CREATE TABLE repeated_hour (
    signal INTEGER NOT NULL REFERENCES signals, time INTEGER NOT NULL, fold INTEGER NOT NULL,
    value REAL, flag INTEGER NOT NULL,
    PRIMARY KEY (signal, time, fold)
) WITHOUT ROWID;
-- Schema 1 stored a reading of the first pass a microsecond early.
INSERT INTO repeated_hour SELECT signal, time + 1, 0, value, flag FROM readings
WHERE time % 1000000 = 999999 AND (value IS NOT NULL OR flag);
DELETE FROM readings WHERE (signal, time) IN (SELECT signal, time - 1 FROM repeated_hour);
INSERT INTO repeated_hour SELECT signal, time, 1, value, flag FROM readings
WHERE (signal, time) IN (SELECT signal, time FROM repeated_hour) AND (value IS NOT NULL OR flag);
REPLACE INTO readings SELECT signal, time, avg(value), iif(max(flag) = 3, 3, min(flag))
FROM repeated_hour GROUP BY signal, time;

CREATE TABLE changes (  -- made by hand, in one sensor or several
    id INTEGER PRIMARY KEY AUTOINCREMENT, author TEXT NOT NULL, time INTEGER NOT NULL,
    undoes INTEGER  -- an earlier change
);
CREATE INDEX changes_by_undoes ON changes (undoes);
CREATE TABLE changed_readings (
    change INTEGER NOT NULL REFERENCES changes, signal INTEGER NOT NULL REFERENCES signals,
    time INTEGER NOT NULL,
    old_value REAL, old_flag INTEGER NOT NULL, new_value REAL, new_flag INTEGER NOT NULL,
    PRIMARY KEY (change, signal, time)
) WITHOUT ROWID;
CREATE INDEX withdrawals ON changed_readings (signal, time) WHERE new_value ISNULL
