-- A journal as format 1 wrote it. Never edit this: every later version must open it whole.
PRAGMA journal_mode = WAL;
PRAGMA user_version = 1;
CREATE TABLE events (id INTEGER PRIMARY KEY, agent TEXT NOT NULL, name TEXT NOT NULL, at REAL NOT NULL, state TEXT NOT NULL, cause TEXT NOT NULL, since REAL, notable INTEGER NOT NULL, text TEXT NOT NULL, UNIQUE (agent, state, cause, since));
CREATE INDEX events_by_agent ON events (agent, id);
CREATE INDEX events_by_time ON events (notable, at);
CREATE TABLE memory (agent TEXT PRIMARY KEY, at REAL NOT NULL, value BLOB NOT NULL);
CREATE TABLE markers (id INTEGER PRIMARY KEY, agent TEXT NOT NULL, restored INTEGER, files BLOB NOT NULL);
CREATE TABLE notes (name TEXT PRIMARY KEY, value BLOB NOT NULL);
INSERT INTO events VALUES (1, ':/HOME', 'ada', 1793694000, 'dead', 'no-rearm', 1793694000, 1, 'The last turn ended without arming a wake.');
INSERT INTO events VALUES (2, ':/HOME', 'ada', 1793694100, '', '', NULL, 1, 'loop ended');
INSERT INTO memory VALUES (':/HOME', 1793694100, CAST('{"end":{"at":1793694100.0,"ours":true,"activated":1793690000.0,"stamp":7},"steward_pass":{"at":1793693000.0,"regime":"healthy"},"muted_until":1793695000.0,"revives":[1793694010.0]}' AS BLOB));
INSERT INTO markers VALUES (1, ':/HOME', NULL, CAST('[{"name":"loop-mode.json","data":"eyJ0b3BpYyI6ICJrZXB0In0=","mode":420,"written":1793693900.0}]' AS BLOB));
INSERT INTO notes VALUES ('console-open', CAST('1793694200.0' AS BLOB));
