tracerec-sql(1)

# NAME

tracerec-sql - query a trace with SQL

# SYNOPSIS

*tracerec sql* _TRACE_ [_QUERY_] [_options_]

# DESCRIPTION

Runs one SELECT, in SQLite's dialect, over a trace of any format. Without a
query it lists the tables and their columns. A query cannot write, attach a
database or load an extension. Ctrl-C cancels it.

*events*
	Every event, with its text, and its fields as JSON: fields ->> 'next_pid'.
	It is read from the trace as the query scans it. To join it with itself,
	first narrow it in a WITH ... AS MATERIALIZED clause.

*threads*
	One row for each thread. A tid that the kernel reuses gives several, so
	join and group by *id*, which other tables call *thread_id*.

*slices*, *states*
	Who held each CPU, and what state each thread was in.

*latencies*
	Each wakeup, interrupt, section, call and wait that *tracerec report* sums up.

*sections*, *counters*, *cycles*, *block_requests*, *samples*, *frames* and more
	One kind each, with columns of its own; see docs/sql.md in the source.

*power*, *losses*, *info*
	Frequency and idle states, what the tracer lost, and facts of the trace.

Times are nanoseconds on the trace's clock. No row reaches across a gap in the
trace, and loss is reported on standard error.

# OPTIONS

*--format* table|csv|json, *--json*
	In CSV, text that a spreadsheet would run as a formula starts with an
	apostrophe.

*-n*, *--limit* _N_
	Print at most _N_ rows, and warn if there are more.

*--timeout* _TIME_
	Give up after this long, with exit status 4.

*--board* _NAME_
	Of several boards, read only this one.

*--define-section* _DEFINITION_
	Measure a section of your own; see *tracerec-report*(1).

*--partial*
	Read the intact part of a damaged trace.

# EXAMPLES

```
tracerec sql trace.dat 'SELECT event, count(*) FROM events GROUP BY 1'
```

# SEE ALSO

*tracerec*(1), *tracerec-events*(1), *tracerec-export*(1)
