-- The tables of spans are declared in spans.c, and the events in database.h.

CREATE TABLE info(key TEXT PRIMARY KEY, value);

CREATE TABLE losses(cause TEXT, cpu INTEGER, events INTEGER, start_ns INTEGER, end_ns INTEGER);

CREATE TABLE threads(
  id INTEGER PRIMARY KEY, tid INTEGER, pid INTEGER, name TEXT, process TEXT, prio INTEGER,
  parent_id INTEGER, start_ns INTEGER, end_ns INTEGER);
