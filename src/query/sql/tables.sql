-- A thread's name is certain only at the end of a trace, so spans are stored with the thread's
-- row id, in tables whose names start with an underscore, and views add the rest.

CREATE TABLE info(key TEXT PRIMARY KEY, value);

CREATE TABLE losses(cause TEXT, cpu INTEGER, events INTEGER, start_ns INTEGER, end_ns INTEGER);

CREATE TABLE threads(
  id INTEGER PRIMARY KEY, tid INTEGER, pid INTEGER, name TEXT, process TEXT, prio INTEGER,
  parent_id INTEGER, start_ns INTEGER, end_ns INTEGER);

CREATE TABLE _slices(
  start_ns INTEGER, dur_ns INTEGER, cpu INTEGER, thread_id INTEGER, prio INTEGER, end_state TEXT);
CREATE VIEW slices AS
  SELECT s.start_ns, s.dur_ns, s.cpu, s.thread_id, t.tid, t.name AS thread, s.prio, s.end_state
  FROM _slices s LEFT JOIN threads t ON t.id = s.thread_id;

CREATE TABLE _states(
  start_ns INTEGER, dur_ns INTEGER, cpu INTEGER, thread_id INTEGER, state TEXT,
  waker_id INTEGER, waker_context TEXT);
CREATE VIEW states AS
  SELECT s.start_ns, s.dur_ns, s.cpu, s.thread_id, t.tid, t.name AS thread, s.state, s.waker_id,
         s.waker_context
  FROM _states s LEFT JOIN threads t ON t.id = s.thread_id;

CREATE TABLE _latencies(
  start_ns INTEGER, dur_ns INTEGER, cpu INTEGER, thread_id INTEGER, kind TEXT, id INTEGER,
  name TEXT, self_ns INTEGER, ret INTEGER);
CREATE VIEW latencies AS
  SELECT s.start_ns, s.dur_ns, s.cpu, s.thread_id, t.tid, t.name AS thread, s.kind, s.id,
         CASE WHEN s.kind IN ('wakeup', 'timer_wakeup', 'cycle', 'preempted') THEN t.name
              ELSE s.name END AS name, s.self_ns, s.ret
  FROM _latencies s LEFT JOIN threads t ON t.id = s.thread_id;

CREATE TABLE power(start_ns INTEGER, dur_ns INTEGER, cpu INTEGER, kind TEXT, value INTEGER);
