// The page's data. Times are nanoseconds after the page's start.

/** @import { Model } from './model.js' */
/** @import { Pieces } from './pieces.js' */
/** @import { ServerSource } from './server-source.js' */
/** @import { View } from './view.js' */

/**
 * What both sources start from, for each board: schemas/overview.schema.json.
 *
 * @typedef {object} Overview
 * @property {string} origin The page's start on the trace's clock, in nanoseconds.
 * @property {number} duration_ns
 * @property {string} [board] Where there are several.
 * @property {string|null} [clocks] Of the first of those: how well their clocks agree.
 * @property {string[]} [board_notes]
 * @property {string} argument The trace, as words of a shell command.
 * @property {string[]} states
 * @property {string[]} activities
 * @property {Thread[]} threads
 * @property {Record<string, TrackType>} types By kind, in order.
 * @property {ListedTrack[]} tracks
 * @property {Cases[]} cases
 * @property {(Latency & {leader: number})[]} calls
 * @property {boolean} all_calls
 * @property {Record<string, number>} rows_left_out
 * @property {Report} report
 *
 * @typedef {{title: string, singular: string, row_title: string|null, id_title: string|null,
 *   shape: 'slices'|'levels'|'counter'|'instants', unit: string|null, graph: boolean,
 *   args: {name: string, title: string}[], by_thread: boolean, handler: boolean, result: boolean,
 *   waiting: boolean, marked: boolean, deadline: boolean}} TrackType See analysis/track.h.
 * @typedef {{id: string, kind: string, place: 'cpu'|'thread'|'named'|'trace', owner: number, depth: number,
 *   name?: string, unit?: string, pid?: number, cpu?: number, leader?: number, min?: number, max?: number}} ListedTrack
 *   One row of a track.
 * @typedef {{kind: string, name?: string, missed: number, slowest: number[]}} Cases Of one name, or of one thread.
 * @typedef {{tid: number, pid: number, name: string, leader: number, process: string, running_ns: number,
 *   born_at_ns?: number}} Thread
 * @typedef {{slices?: number[], misses?: number[], unknown?: number[], wakeups?: number[], marks?: number[],
 *   values?: (number|null)[]}} PackedRow One of the "rows" of schemas/timeline.schema.json.
 * @typedef {{baseline: string|null, job?: string}} Settings What a server tells its page.
 */

/**
 * What a file has besides. Each of its rows is drawn once for the whole page, as the overview.
 * Inside the windows a row also has `detail`: for each slice the time since the last one ended, its
 * length, and these four numbers. Its `args` has a number for each of its type's; -1 is unknown.
 *
 * | kind   | label  | thread                                | number       | flag               |
 * | cpu    | thread |                                       | priority     | state on leaving   |
 * | state  | state  | the waker, or -2 less a string        | CPU          | the waker's CPU    |
 * | others | string | the one awaited, or the one it ran in | result or id | CUT and so on      |
 *
 * @typedef {ListedTrack & PackedRow & {detail?: number[], args?: number[], thinned?: boolean}} FileRow
 * @typedef {Omit<Overview, 'tracks'> & FileExtras} FileData
 *
 * @typedef {object} FileExtras
 * @property {Diagnosis} [diagnosis] On the page that `diagnose` writes.
 * @property {FileRow[]} tracks
 * @property {boolean} whole Whether one window covers everything.
 * @property {{from_ns: number, to_ns: number}[]} windows
 * @property {number} step_ns Of the overview.
 * @property {string[]} labels Of the overview.
 * @property {string[]} strings Of the detail and the events.
 * @property {number[]} events Six each: time since the last, CPU, thread, name, text, and 1 for a user event.
 * @property {boolean} all_user_events
 * @property {number} threads_left_out
 * @property {number} tracks_left_out
 * @property {number} slices_left_out
 * @property {number} events_left_out
 */

/**
 * Where the rest of the page gets its data from.
 *
 * @typedef {object} Source
 * @property {FileData} [file]
 * @property {ServerSource} [server] For what only a server can do.
 * @property {(range: TimeRange) => boolean} hasDetail
 * @property {(view: View) => Part[]} parts The time in view, cut into what is drawn exactly and what from an overview.
 * @property {(track: Track, exact: boolean) => Drawing} drawing
 * @property {(width: number) => Promise<Drawing[]>} wholeDrawings Of each CPU, over all the time.
 * @property {(track: Track, at: number, reach: number, step?: number) => Promise<Slice|null>} sliceAt As trace.slice.
 * @property {(range: TimeRange, signal: AbortSignal) => Promise<Totals|null>} totals Null if it cannot tell.
 * @property {(query: EventQuery, signal: AbortSignal) => Promise<{events: TraceEvent[], cursor?: string, total?: number}>} events
 * @property {(text: string, from: number, signal: AbortSignal) => Promise<{hits: Hit[], count: number, earlier: number}>} search
 * @property {(row: Latency, signal: AbortSignal) => Promise<{why?: Why, no_why?: string}>} explain
 *
 * @typedef {{from: number, to: number}} TimeRange
 * @typedef {{range: TimeRange, exact: boolean}} Part
 * @typedef {ListedTrack & {model: Model, type: TrackType}} Track
 * @typedef {{at: number, thread: number, interrupt?: string, cpu: number}} Wakeup
 * @typedef {{slices?: Pieces, misses?: Pieces, unknown?: Pieces, marks?: Pieces, values?: Pieces, wakeups?: Wakeup[]}} Drawing
 * @typedef {TimeRange & {track: Track, name: string, args: Record<string, number>, other?: number, interrupt?: string,
 *   waker_cpu?: number, cpu?: number, priority?: number, next_state?: string, id?: number, result?: number, value?: number,
 *   cut?: boolean, missed?: boolean, note?: string}} Slice See schemas/slice.schema.json.
 * @typedef {{cpus: Omit<Report['cpus'][number], 'idle_ns'|'switches'>[], events: number|null, error_ns: number,
 *   threads: {name: string, states_ns: Record<string, number>}[], threads_left_out: number}} Totals
 * @typedef {{range?: TimeRange, start?: number, name?: string, cpu?: number, words?: string, user?: boolean,
 *   cursor?: string}} EventQuery
 * @typedef {{at: number, cpu: number, tid: number|null, thread: string, name: string, text: string, user: boolean}} TraceEvent
 * @typedef {TimeRange & {track: Track, name: string}} Hit
 * @typedef {{columns: string[], rows: (string|number|null)[][], warnings?: string[]}} SqlResult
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
 * @property {unknown[]} user_events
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
 * @typedef {{kind: string, event?: string|null, name: string|null, tid: number|null, samples: number,
 *   period?: number, blocked_ns?: number, frames: string[]}} Stack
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
 * @typedef {{kind: string, id: number|null, label: string, priority?: number, board?: string}} Actor
 * @typedef {{thread: Actor, by: Actor, ns: number, count: number, longest_ns: number,
 *   longest_at_ns: number}} Delay
 */

/**
 * The rest is schemas/diagnosis.schema.json.
 * @typedef {{kind: string, id: number|null, name: string, label: string, board?: string}} Culprit
 * @typedef {{from_ns: number, to_ns: number, tid: number, board?: string, cause: string, culprit: Culprit|null}} SlowCase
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
 * @property {string|null} record_command
 * @property {{text: string}[]} unknowns
 */

export {};
