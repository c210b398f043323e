// The data that page.c writes. Times are nanoseconds after the page's start.

/**
 * @typedef {object} PageData
 * @property {string} origin The page's start on the trace's clock, in nanoseconds.
 * @property {Diagnosis} [diagnosis] On the page that `diagnose` writes.
 * @property {number} duration_ns
 * @property {string} argument The trace, as a word of a shell command.
 * @property {boolean} whole Whether one window covers everything.
 * @property {{from_ns: number, to_ns: number}[]} windows Where there are slices and events.
 * @property {number} bin_ns
 * @property {string[]} strings
 * @property {string[]} states
 * @property {Thread[]} threads
 * @property {Record<string, TrackType>} types By kind, in order.
 * @property {PackedTrack[]} tracks
 * @property {Cases[]} cases
 * @property {number[]} events Six each: time since the last, CPU, thread, name, text, and
 *   1 for a user event or 2 for a message of the log.
 * @property {boolean} all_user_events
 * @property {number} threads_left_out
 * @property {number} slices_left_out
 * @property {number} values_left_out
 * @property {number} events_left_out
 * @property {Record<string, number>} rows_left_out
 * @property {Report} report
 */

/**
 * A slice is six numbers: the time since the last one ended, its length, and these.
 *
 * | kind   | label  | thread                                | number       | flag               |
 * | cpu    | thread |                                       | priority     | state on leaving   |
 * | state  | state  | the waker, for wakerName()            | CPU          | the waker's CPU    |
 * | others | string | the one awaited, or the one it ran in | result or id | CUT and so on      |
 *
 * A track's `args` has, for each slice, a number for each of its type's; -1 is unknown.
 * A bin is four: its distance from the last, busy and waiting time in ten-thousandths, a label.
 * For a type with deadlines, the waiting time is that of the slices which missed theirs.
 * A graph has only points, of two: the time since the last, and a value or null. The model makes
 * slices of them, whose label is the index of their value.
 * A case is five: its start, its length, its thread, its named track or -1, and whether it missed.
 *
 * @typedef {{title: string, singular: string, row_title: string|null, id_title: string|null,
 *   shape: 'slices'|'levels'|'counter'|'instants', unit: string|null,
 *   args: {name: string, title: string}[], by_thread: boolean, handler: boolean, result: boolean,
 *   waiting: boolean, marked: boolean, deadline: boolean}} TrackType See analysis/track.h.
 * @typedef {{kind: string, place: 'cpu'|'thread'|'named', owner: number, depth: number,
 *   name?: string, unit?: string|null, pid?: number, cpu?: number, writer?: number,
 *   slices: number[], args: number[], bins: number[], points?: (number|null)[]}} PackedTrack
 *   One row of a track.
 * @typedef {PackedTrack & {start: Float64Array, end: Float64Array, graph?: Graph}} Track
 *   Bins are now numbered.
 * @typedef {{values: number[], min: number, max: number, unit: string|null}} Graph
 * @typedef {{kind: string, name?: string, missed: number, slowest: number[]}} Cases
 *   Of one name, or of one thread.
 * @typedef {{track: Track, index: number}} Slice
 * @typedef {{from: number, to: number}} TimeRange
 * @typedef {{tid: number, pid: number, name: string, leader: number, process: string,
 *   born_at_ns?: number}} Thread
 * @typedef {{at: number, cpu: number, thread: number, name: string, text: string, user: boolean,
 *   logged: boolean}}
 *   TraceEvent
 */

/**
 * What the page uses of schemas/report.schema.json.
 *
 * @typedef {object} Report
 * @property {Record<string, string|number|null> & {clock_steps: {at_ns: number}[]}} info
 * @property {{status: string, events: number|null, lower_bound: boolean, details: Gap[]}} loss
 * @property {Record<string, unknown>|null} selection
 * @property {{tool?: string, status?: string, board?: {name?: string}}|null} recording
 * @property {Record<string, number>} event_counts
 * @property {Latency[]} latencies
 * @property {{pid: number, name: string, threads: number, cpu_ns: number,
 *   cpu_percent: number|null, owner?: string}[]} processes
 * @property {{owner: string, names: string[], threads: number, cpu_ns: number|null}[]|null}
 *   own_threads
 * @property {{cpu: number, busy_ns: number, idle_ns: number, unknown_ns: number,
 *   busy_percent: number|null, irq_ns: number|null, softirq_ns: number|null,
 *   switches: number}[]} cpus
 * @property {Counter[]} counters
 * @property {Stack[]} stacks
 * @property {string[]} notes
 *
 * @typedef {{cause: string, cpu: number|null, events: number|null, from_ns: number|null,
 *   to_ns: number|null}} Gap
 * @typedef {{kind: string, id: number, name: string, count: number, total_ns: number,
 *   p50_ns: number, p99_ns: number, max_ns: number, max_at_ns: number, max_cpu: number|null,
 *   max_tid: number|null, errors?: number|null, errnos?: {errno: number, name: string|null,
 *   count: number}[], histogram: Histogram, why?: Why, no_why?: string, max_owner?: string,
 *   own_count?: number, self_ns?: number}} Latency
 * @typedef {{name: string, unit: string|null, process: string|null, pid: number|null,
 *   cpu: number|null, count: number, min: number, mean: number, time_mean: number|null,
 *   max: number, last: number, max_at_ns: number}} Counter
 * @typedef {{first_log2_ns: number, counts: number[]}} Histogram
 * @typedef {{kind: string, event?: string|null, name: string|null, samples: number,
 *   blocked_ns?: number, frames: string[]}} Stack
 */

/**
 * What it uses of schemas/why.schema.json.
 *
 * @typedef {object} Why
 * @property {string[]} summary
 * @property {string} verdict
 * @property {Record<string, number>} states
 * @property {Actor|null} culprit
 * @property {{depth: number, actor: Actor, ns: number, states?: Record<string, number>}[]} path
 * @property {Delay[]} cpu_holders
 * @property {Delay[]} interrupts
 * @property {(Delay & {call: string|null, stack: string[]})[]} waits
 * @property {{text: string}[]} unknowns
 * @property {string|null} record_command
 *
 * @typedef {{kind: string, id: number|null, label: string, priority?: number}} Actor
 * @typedef {{thread: Actor, by: Actor, ns: number, count: number, longest_ns: number,
 *   longest_at_ns: number}} Delay
 */

/**
 * The rest is schemas/diagnosis.schema.json.
 * @typedef {{kind: string, id: number|null, name: string, label: string}} Culprit
 * @typedef {{from_ns: number, to_ns: number, tid: number, cause: string, culprit: Culprit|null}} SlowCase
 * @typedef {{subject: {name: string}, cases: SlowCase[], causes: Cause[]}} Finding
 */

/**
 * @typedef {object} Cause
 * @property {string} cause
 * @property {Culprit|null} culprit
 * @property {Culprit} [waited_for]
 * @property {number} cases
 * @property {number} ns
 * @property {number|null} normal_ns
 * @property {{name: string, ns: number, normal_ns: number|null}} [section]
 * @property {string} [function]
 * @property {SlowCase} worst
 * @property {string} advice
 */

/**
 * @typedef {object} Diagnosis
 * @property {string[]} summary
 * @property {Finding[]} findings
 * @property {{text: string}[]} design_faults
 * @property {string[]} checked
 * @property {{text: string}[]} unknowns
 */

export {};
