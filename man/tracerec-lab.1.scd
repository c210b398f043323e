tracerec-lab(1)

# NAME

tracerec-lab - record a plan's jobs on many boards, and judge its budgets

# SYNOPSIS

*tracerec lab run* _PLAN_ [*-o* _DIR_] [_OPTION_...]

*tracerec lab merge* _RUN_... [*-o* _DIR_] [_OPTION_...]

# DESCRIPTION

*lab run* checks the whole plan, then records on its boards in parallel, one job
at a time on each. A dead board fails alone. Faults of the lab are retried, and
failed budgets are not. Each run gets a folder in _DIR_, with the recordings,
_summary.json_, _junit.xml_, _lava.txt_, _summary.md_ and _index.html_;
_DIR/latest_ links to it.

The same command carries on a run that was interrupted, if that started less
than six hours ago and the plan has not changed.

*lab merge* makes one run of the runs of a plan's shards. The jobs of a shard
that is missing count as errors.

# OPTIONS

*-o*, *--output* _DIR_
	The folder that holds the runs; by default _lab-runs_.

*--run* _NAME_
	The name of this run, in place of the date and time. If *lab run* finds
	a run of that name, it does what has no verdict there yet.

*--baseline* _RUN_
	Compare with this earlier run, which is then never pruned.

*--lava*
	Also print each check as a LAVA signal.

*--json*
	Print the summary as lab.schema.json describes it.

These are for *lab run* only:

*--dry-run*
	Check the plan, and each job on its boards. Nothing is recorded or written.

*--resume*, *--no-resume*
	Carry on the interrupted run however old it is, or start a new one.

*--shard* _K_/_N_
	Do only part _K_ of _N_. Only labgrid places are shared between parts.

*--parallel* _N_
	How many boards to use at once.

# PLANS

A plan is a JSON file; comments and trailing commas are allowed, and paths in it
are relative to it.

```
{
  "boards": ["tag:rt"],
  "budgets": ["no loss"],
  "keep": {"runs": 7},
  "jobs": [{
    "name": "latency",
    "recipe": "realtime",
    "workload": "cyclictest -q -p 80 -D 20",
    "budgets": ["p99 timer_wakeup of real-time cyclictest under 200 us"]
  }]
}
```

A job has a *name*, perhaps a *workload*, and any option of *tracerec-record*(1).
The plan and each job may have *boards*, *repetitions*, *timeout*, *retries*,
*retry_delay*, *budgets*, *define_sections* and *allow_loss*.
Only the plan has *name*, *parallel*,
*connect*, *baseline*, *compare*, *keep* and *reports*.

A budget has one of these forms, in which _KIND_ is any kind of latency of
*tracerec-report*(1):

- _FIGURE_ _KIND_ [of _NAME_] under _LIMIT_
- count _KIND_ [of _NAME_] over _TIME_ at most _N_
- no _KIND_ [of _NAME_] over _TIME_
- no missed deadlines [of _NAME_]
- count missed deadlines [of _NAME_] at most _N_
- cpu [of _NAME_] under _N_%
- no loss

Any other is refused before the run. "of real-time _NAME_" leaves out threads of
normal priority. A budget that matches no data fails, and so does one whose
recording lost events, unless *allow_loss* is set.

# EXIT STATUS

0 if all passed. 5 if a budget or a workload failed, or the baseline was better.
Otherwise, after a fault of the lab, the highest status that *tracerec record*
would have given: 3 for an unreachable board. 2 if the plan is refused; 130 if
the run is cancelled.

# SEE ALSO

*tracerec*(1), *tracerec-compare*(1), *tracerec-record*(1), *tracerec-why*(1)
