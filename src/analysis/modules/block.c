/* SPDX-License-Identifier: MIT */
/*
 * Block requests, from their submission to their completion.
 *
 * The events have no id for a request, only its device and sectors, and these change as the kernel
 * merges and splits what was submitted. So submissions wait in a tree by sector, and a request that
 * goes to the device takes those that it covers. The earliest gives it its start and its thread.
 */
#include "analysis/module.h"
#include "trace/manifest.h"
#include "trace/origin.h"

#include <sys/sysmacros.h>

#define SECTOR_BYTES 512
#define MINOR_BITS 20
#define MAX_ROWS 4096 /* of a device; the last takes all that do not fit */

enum { READ_BYTES, WRITTEN_BYTES, QUEUE_NS, SERVICE_NS };

const struct tr_track_type tr_track_type_block_io = {
	.name = "block_io",
	.title = "Block requests",
	.short_title = "Block requests",
	.singular = "request",
	.cause = "disk",
	.subject = "Device",
	.row_title = "block requests",
	.table = "block_requests",
	.options =
		"--events block_bio_queue,block_rq_insert,block_rq_issue,block_rq_requeue,block_rq_complete",
	.args = {
		[READ_BYTES] = { "read_bytes", "Read" },
		[WRITTEN_BYTES] = { "written_bytes", "Written" },
		[QUEUE_NS] = { "queue_ns", "Queue" },
		[SERVICE_NS] = { "service_ns", "Service" },
	},
	.flags = TR_TRACK_LATENCY | TR_TRACK_SUMS | TR_TRACK_RESULT | TR_TRACK_BY_PROCESS | TR_TRACK_SUMS_ARGS,
};

/* OP_NONE is a driver's own command, or the empty request for which a flush was made. */
enum operation { OP_NONE, OP_READ, OP_WRITE, OP_FLUSH, OP_OTHER };
enum stage { SUBMITTED, INSERTED, ISSUED, REQUEUED };

struct request {
	/* The order in the tree. */
	uint32_t device;
	uint8_t operation, stage;
	uint64_t sector; /* the first that is still to do */
	uint64_t serial;

	uint32_t sectors_left, sectors;
	uint64_t start_ns, issue_ns;
	const struct tr_thread *thread;
	int32_t error;
	int16_t cpu;
	bool start_known; /* else it is the first issue */
	GList age;
};

struct device {
	const char *name;
	GArray *rows; /* when the last span of each ended */
};

struct block {
	GTree *requests;
	GQueue waiting, issued; /* oldest first */
	GHashTable *devices;
	uint64_t last_serial;
	bool has_submissions;
};

enum { DEV, SECTOR, NR_SECTOR, RWBS, ERROR, ERRORS };

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_requests(const void *left, const void *right, void *unused)
{
	const struct request *a = left, *b = right;

	return ORDER(a->device, b->device)		 ?:
		       ORDER(a->operation, b->operation) ?:
		       ORDER(a->stage, b->stage)	 ?:
		       ORDER(a->sector, b->sector)	 ?:
							   ORDER(a->serial, b->serial);
}

/* ftrace has letters, and an F in front for a flush that comes first. */
static enum operation operation_of_letters(const char *rwbs, bool empty)
{
	if (empty)
		return rwbs[0] == 'F' && rwbs[1] != 'N' ? OP_FLUSH : OP_NONE;
	rwbs += rwbs[0] == 'F';
	return *rwbs == 'R' ? OP_READ : *rwbs == 'W' ? OP_WRITE : OP_OTHER;
}

static enum operation operation_of_lttng(uint64_t rwbs, bool empty)
{
	enum { WRITE = 1 << 0, READ = 1 << 2, FLUSH = 1 << 8, PREFLUSH = 1 << 10 };

	if (empty)
		return rwbs & (FLUSH | PREFLUSH) ? OP_FLUSH : OP_NONE;
	return rwbs & READ ? OP_READ : rwbs & WRITE ? OP_WRITE : OP_OTHER;
}

/* Perfetto's own block events have a device's number as user space encodes it. */
static uint32_t read_device(const struct tr_pass *pass, uint64_t number)
{
	if (*pass->event->type->system &&
	    g_str_equal(tr_cursor_get_format(pass->cursor, pass->event), "perfetto"))
		return major(number) << MINOR_BITS | minor(number);
	return (uint32_t)number;
}

/* False for an event that is about no request that we time. */
static bool read_request(const struct tr_pass *pass, const struct tr_field *args, enum stage stage,
			 struct request *request)
{
	uint32_t sectors = (uint32_t)args[NR_SECTOR].u;

	if (!args[DEV].name || !args[SECTOR].name || !args[NR_SECTOR].name)
		return false;
	*request = (struct request){
		.device = read_device(pass, args[DEV].u),
		.operation = args[RWBS].type == TR_FIELD_STRING ?
				     operation_of_letters(args[RWBS].s, !sectors) :
				     operation_of_lttng(args[RWBS].u, !sectors),
		.stage = stage,
		/* A flush has the sector 0 in some events and -1 in others. */
		.sector = sectors ? args[SECTOR].u : 0,
		.sectors = sectors,
		.sectors_left = sectors,
		.start_ns = pass->event->ts_ns,
		.issue_ns = pass->event->ts_ns,
		.thread = pass->thread,
		.cpu = pass->event->cpu,
	};
	return request->operation != OP_NONE && request->sector <= INT64_MAX &&
	       !tr_pass_is_in_gap(pass, TR_NO_CPU);
}

static GQueue *queue_of(struct block *block, const struct request *request)
{
	return request->stage < ISSUED ? &block->waiting : &block->issued;
}

static void forget(struct block *block, struct request *request)
{
	g_queue_unlink(queue_of(block, request), &request->age);
	g_tree_remove(block->requests, request);
}

/* What is submitted to a stacked device, such as dm-crypt, never becomes a request of its own. */
static void add(struct tr_pass *pass, const struct request *model)
{
	struct block *block = pass->state;
	struct request *request = g_memdup2(model, sizeof(*model));
	GQueue *queue = queue_of(block, request);

	if (queue->length == TR_MAX_OPEN_SLICES) {
		if (queue == &block->issued)
			tr_pass_note_limit(pass, &tr_track_type_block_io);
		forget(block, queue->head->data);
	}
	request->serial = ++block->last_serial;
	request->age = (GList){ .data = request };
	g_queue_push_tail_link(queue, &request->age);
	g_tree_insert(block->requests, request, request);
}

static void move(struct block *block, struct request *request, enum stage stage, uint32_t sectors)
{
	g_tree_steal(block->requests, request);
	request->stage = stage;
	request->sector += sectors;
	request->sectors_left -= sectors;
	g_tree_insert(block->requests, request, request);
}

/* The oldest at the lowest sector from `first` to `last`, with that device and operation. */
static struct request *find_in(const struct block *block, const struct request *like,
			       enum stage stage, uint64_t first, uint64_t last)
{
	struct request key = { like->device, like->operation, stage, .sector = first };
	GTreeNode *node = g_tree_lower_bound(block->requests, &key);
	struct request *found = node ? g_tree_node_key(node) : NULL;

	key.sector = last;
	key.serial = UINT64_MAX;
	return found && compare_requests(found, &key, NULL) < 0 ? found : NULL;
}

static struct request *find(const struct block *block, const struct request *like, enum stage stage)
{
	return find_in(block, like, stage, like->sector, like->sector);
}

/* Among those that the device has. */
static struct request *find_newest(const struct block *block, const struct request *like)
{
	struct request key = { like->device, like->operation, ISSUED, like->sector,
			       .serial = UINT64_MAX };
	GTreeNode *next;

	if (!find(block, like, ISSUED))
		return NULL;
	next = g_tree_upper_bound(block->requests, &key);
	return g_tree_node_key(next ? g_tree_node_previous(next) :
				      g_tree_node_last(block->requests));
}

/* Whether each request like this one has a submission of its own, which tells it from a retry. */
static bool are_distinct(const struct block *block, const struct request *like)
{
	return block->has_submissions && like->operation != OP_FLUSH;
}

/* Takes one submission for each sector. A flush takes all that wait for one. */
static void take_covered(struct block *block, struct request *request, enum stage stage)
{
	uint64_t at = request->sector, end = at + MAX(request->sectors, 1);
	struct request *part;

	while (at < end && (part = find_in(block, request, stage, at, end - 1))) {
		if (!request->start_known || part->start_ns < request->start_ns) {
			request->start_ns = part->start_ns;
			request->thread = part->thread;
			request->start_known = true;
		}
		at = part->sector + part->sectors_left;
		if (at > end)
			move(block, part, stage, end - part->sector);
		else
			forget(block, part);
	}
}

static void free_device(void *data)
{
	g_array_unref(((struct device *)data)->rows);
	g_free(data);
}

/* The board's own name for the disk, if a recording has it; else the number. */
static const char *get_disk_name(const struct tr_trace *trace, const char *number)
{
	const tr_manifest *manifest = tr_trace_get_info(trace)->manifest;
	const GPtrArray *disks = manifest && manifest->board ? manifest->board->disks : NULL;

	for (unsigned int i = 0; disks && i < disks->len; i++) {
		const struct tr_disk *disk = disks->pdata[i];

		if (g_str_equal(disk->device, number) && *disk->name)
			return disk->name;
	}
	return number;
}

static struct device *get_device(struct tr_pass *pass, uint32_t number)
{
	struct block *block = pass->state;
	struct device *device = g_hash_table_lookup(block->devices, GUINT_TO_POINTER(number));
	char name[32];

	if (device)
		return device;
	if (g_hash_table_size(block->devices) == TR_MAX_TRACKS) {
		tr_pass_note_limit(pass, &tr_track_type_block_io);
		return NULL;
	}
	g_snprintf(name, sizeof(name), "%u:%u", number >> MINOR_BITS,
		   number & ((1 << MINOR_BITS) - 1));
	device = g_new(struct device, 1);
	device->name = tr_pass_intern(pass, &tr_track_type_block_io,
				      tr_str_of(get_disk_name(pass->trace, name)));
	device->rows = g_array_new(false, true, sizeof(uint64_t));
	g_hash_table_insert(block->devices, GUINT_TO_POINTER(number), device);
	return device;
}

/* Spans come in the order of their ends, so a row is free if its last one ended before. */
static uint16_t take_row(GArray *rows, uint64_t start_ns, uint64_t end_ns)
{
	unsigned int row = 0;

	while (row < MIN(rows->len, MAX_ROWS - 1) && g_array_index(rows, uint64_t, row) > start_ns)
		row++;
	if (row == rows->len)
		g_array_set_size(rows, row + 1);
	g_array_index(rows, uint64_t, row) = end_ns;
	return row;
}

static void deliver(struct tr_pass *pass, const struct request *request, uint64_t end_ns, bool cut)
{
	const struct tr_track_type *type = &tr_track_type_block_io;
	struct device *device = get_device(pass, request->device);
	int64_t bytes = (int64_t)request->sectors * SECTOR_BYTES;
	struct tr_span span = { .start_ns = request->start_ns,
				.end_ns = MAX(end_ns, request->issue_ns),
				.thread = request->thread,
				.id = request->device,
				.ret = request->error,
				.has_ret = !cut,
				.cpu = request->cpu,
				.cut = cut };
	int64_t args[TR_MAX_SPAN_ARGS] = {
		[READ_BYTES] = request->operation == OP_READ ? bytes : -1,
		[WRITTEN_BYTES] = request->operation == OP_WRITE ? bytes : -1,
		[QUEUE_NS] =
			request->start_known ? (int64_t)(request->issue_ns - span.start_ns) : -1,
		[SERVICE_NS] = cut ? -1 : (int64_t)(span.end_ns - request->issue_ns),
	};

	span.track = device ? tr_pass_get_track(pass, type, TR_NO_TID, device->name) : NULL;
	if (!span.track)
		return;
	span.name = device->name;
	span.row = take_row(device->rows, span.start_ns, span.end_ns);
	span.args = args;
	tr_pass_deliver(pass, type, span);
}

static void on_submit(struct tr_pass *pass, const struct tr_field *args)
{
	struct request request;

	((struct block *)pass->state)->has_submissions = true;
	if (read_request(pass, args, SUBMITTED, &request))
		add(pass, &request);
}

static void on_insert(struct tr_pass *pass, const struct tr_field *args)
{
	struct request request;

	if (read_request(pass, args, INSERTED, &request) && !find(pass->state, &request, REQUEUED))
		add(pass, &request);
}

static void on_issue(struct tr_pass *pass, const struct tr_field *args)
{
	struct block *block = pass->state;
	struct request request, *earlier;

	if (!read_request(pass, args, ISSUED, &request))
		return;

	earlier = find(block, &request, REQUEUED);
	if (!earlier) {
		take_covered(block, &request, SUBMITTED);
		/* Nothing new was submitted, so the trace lacks the event for a requeue. */
		if (!request.start_known && are_distinct(block, &request))
			earlier = find_newest(block, &request);
		take_covered(block, &request, INSERTED);
	}
	if (earlier) {
		earlier->issue_ns = request.issue_ns;
		move(block, earlier, ISSUED, 0);
	} else {
		add(pass, &request);
	}
}

static void on_requeue(struct tr_pass *pass, const struct tr_field *args)
{
	struct request key, *request;

	if (read_request(pass, args, ISSUED, &key) && (request = find_newest(pass->state, &key)))
		move(pass->state, request, REQUEUED, 0);
}

/*
 * Requests for the same sectors complete in order. But an older one may be a first try, or may have
 * completed out of sight of a filter on threads. Taking it would make all later ones too long.
 */
static struct request *find_completed(const struct tr_pass *pass, const struct request *done)
{
	const struct block *block = pass->state;
	bool in_order = are_distinct(block, done) &&
			!tr_tracker_get_facts(pass->tracker)->unmatched_switches;
	struct request *request = in_order ? find(block, done, ISSUED) : find_newest(block, done);

	return request ?: find(block, done, REQUEUED);
}

static void on_complete(struct tr_pass *pass, const struct tr_field *args)
{
	struct block *block = pass->state;
	struct request done, *request;
	int32_t error = (int32_t)(args[ERROR].name ? args[ERROR].i : args[ERRORS].i);

	if (!read_request(pass, args, ISSUED, &done))
		return;
	request = find_completed(pass, &done);
	if (!request)
		return;

	request->error = request->error ?: MIN(error, 0);
	request->cpu = done.cpu;
	if (done.sectors < request->sectors_left) {
		move(block, request, request->stage, done.sectors);
		return;
	}
	deliver(pass, request, pass->event->ts_ns, false);
	forget(block, request);
}

static void on_device_name(struct tr_pass *pass, const struct tr_field *args)
{
	struct device *device = get_device(pass, (uint32_t)args[0].u);

	/* A name that came late would make two devices of one. */
	if (device && !device->rows->len && args[1].type == TR_FIELD_STRING && *args[1].s)
		device->name = tr_pass_intern(pass, &tr_track_type_block_io, tr_str_of(args[1].s));
}

/* Any CPU can complete a request. */
static void cut(struct tr_pass *pass, int cpu, uint64_t ts_ns)
{
	struct block *block = pass->state;

	for (const GList *item = block->issued.head; item; item = item->next)
		deliver(pass, item->data, ts_ns, true);
	g_queue_init(&block->issued);
	g_queue_init(&block->waiting);
	g_tree_remove_all(block->requests);
}

static void start(struct tr_pass *pass)
{
	struct block *block = pass->state;

	block->requests = g_tree_new_full(compare_requests, NULL, g_free, NULL);
	block->devices = g_hash_table_new_full(NULL, NULL, NULL, free_device);
}

static void clear(struct tr_pass *pass)
{
	struct block *block = pass->state;

	g_tree_unref(block->requests);
	g_hash_table_unref(block->devices);
}

#define FIELDS "dev", "sector", "nr_sector", "rwbs"

const struct tr_module tr_module_block = {
	.wants =
		(const struct tr_want[]){
			{ "block_bio_queue", { FIELDS }, .handle = on_submit },
			{ "block_rq_insert", { FIELDS }, .handle = on_insert },
			{ "block_rq_issue", { FIELDS }, .handle = on_issue },
			{ "block_rq_requeue", { FIELDS }, .handle = on_requeue },
			{ "block_rq_complete",
			  { FIELDS, "error", "errors" },
			  .handle = on_complete },
			{ "lttng_statedump_block_device",
			  { "dev", "diskname" },
			  .handle = on_device_name },
			{ 0 },
		},
	.state_size = sizeof(struct block),
	.start = start,
	.cut = cut,
	.clear = clear,
};
