-- Follows tables.sql for a trace of several machines.

CREATE TABLE boards(
  name TEXT PRIMARY KEY, kernel TEXT, arch TEXT, cpus INTEGER, start_ns INTEGER, end_ns INTEGER,
  loss TEXT, aligned_by TEXT, error_ns INTEGER);

ALTER TABLE losses ADD COLUMN board TEXT;

ALTER TABLE threads ADD COLUMN board TEXT;
