/* Names and call stacks that packets refer to by number, each within its sequence's scope. */
#include "base/search.h"
#include "trace/demangle.h"
#include "trace/perfetto/reader.h"

#define MAX_ENTRIES (8U << 20)
#define MAX_FRAMES_IN_ALL (32U << 20)
#define MAX_DEPTH 1024
#define MAX_PATH_BYTES 4096
#define MAX_DEFAULTS_BYTES 1024
#define ADDRESS_BASE ((uint64_t)0x5f << 56)
#define CPU_CLOCK 1
#define TASK_CLOCK 3
#define CONTEXT_SWITCHES 4

struct entry {
	uint64_t iid;
	uint32_t scope, table;
	union {
		const char *text; /* also a mapping's path */
		size_t symbol;	  /* an index of `symbols` */
		struct tr_frame frame;
		struct tr_pf_stack *stack;
	};
};

struct tr_pf_interned {
	struct tr_trace *trace;
	GHashTable *sequences; /* id: GArray of struct tr_pf_scope, in file order */
	GHashTable *entries;
	GPtrArray *symbols;
	GHashTable *symbol_indexes; /* interned name: its index */
	GPtrArray *defaults;	    /* what the scopes' track_defaults point at */
	uint32_t scope_count;
	size_t frame_count;
};

static guint hash_entry(gconstpointer key)
{
	const struct entry *entry = key;

	return g_int64_hash(&entry->iid) + entry->scope * 2654435761U + entry->table * 40503U;
}

static gboolean same_entry(gconstpointer one, gconstpointer other)
{
	const struct entry *a = one, *b = other;

	return a->iid == b->iid && a->scope == b->scope && a->table == b->table;
}

static void free_entry(void *data)
{
	struct entry *entry = data;

	if (entry->table == PF_INTERNED_CALLSTACKS)
		g_free(entry->stack);
	g_free(entry);
}

struct tr_pf_interned *tr_pf_interned_new(struct tr_trace *trace)
{
	struct tr_pf_interned *interned = g_new0(struct tr_pf_interned, 1);

	interned->trace = trace;
	interned->sequences =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	interned->entries = g_hash_table_new_full(hash_entry, same_entry, free_entry, NULL);
	interned->symbols = g_ptr_array_new();
	interned->symbol_indexes = g_hash_table_new(NULL, NULL);
	interned->defaults = g_ptr_array_new_with_free_func(g_free);
	return interned;
}

void tr_pf_interned_free(struct tr_pf_interned *interned)
{
	g_hash_table_unref(interned->sequences);
	g_hash_table_unref(interned->entries);
	g_ptr_array_unref(interned->symbols);
	g_hash_table_unref(interned->symbol_indexes);
	g_ptr_array_unref(interned->defaults);
	g_free(interned);
}

static const struct entry *find(const struct tr_pf_interned *interned, uint32_t scope,
				uint32_t table, uint64_t iid)
{
	struct entry key = { .iid = iid, .scope = scope, .table = table };

	return g_hash_table_lookup(interned->entries, &key);
}

static const char *find_text(const struct tr_pf_interned *interned, uint32_t scope, uint32_t table,
			     uint64_t iid)
{
	const struct entry *entry = find(interned, scope, table, iid);

	return entry && *entry->text ? entry->text : NULL;
}

static size_t add_symbol(struct tr_pf_interned *interned, const char *name)
{
	void *index;

	if (g_hash_table_lookup_extended(interned->symbol_indexes, name, NULL, &index))
		return GPOINTER_TO_UINT(index);
	g_hash_table_insert(interned->symbol_indexes, (void *)name,
			    GUINT_TO_POINTER(interned->symbols->len));
	g_ptr_array_add(interned->symbols, (void *)name);
	return interned->symbols->len - 1;
}

static const char *read_mapping(struct tr_pf_interned *interned, uint32_t scope, struct tr_pb pb)
{
	struct tr_pb_numbers parts = { .message = pb, .number = PF_MAPPING_PATH };
	g_autoptr(GString) path = g_string_new(NULL);
	uint64_t iid;

	while (path->len < MAX_PATH_BYTES && tr_pb_numbers_next(&parts, &iid)) {
		const char *part = find_text(interned, scope, PF_INTERNED_MAPPING_PATHS, iid);

		if (part)
			g_string_append_printf(path, "%s%s", strchr("/[", *part) ? "" : "/", part);
	}
	return tr_trace_intern(interned->trace, tr_str_of(path->str));
}

static struct tr_frame read_frame(struct tr_pf_interned *interned, uint32_t scope, struct tr_pb pb)
{
	struct tr_pb_field fields[PF_FRAME_PC + 1];
	struct tr_frame frame;

	TR_PB_UNPACK(pb, fields);
	frame.address = fields[PF_FRAME_PC].value;
	frame.symbol = find_text(interned, scope, PF_INTERNED_FUNCTION_NAMES,
				 fields[PF_FRAME_FUNCTION].value);
	frame.module =
		find_text(interned, scope, PF_INTERNED_MAPPINGS, fields[PF_FRAME_MAPPING].value);
	frame.kernel = !g_strcmp0(frame.module, "/kernel");
	if (frame.kernel)
		frame.module = NULL;
	return frame;
}

static struct tr_pf_stack *read_stack(struct tr_pf_interned *interned, uint32_t scope,
				      struct tr_pb pb)
{
	struct tr_pb_numbers ids = { .message = pb, .number = PF_CALLSTACK_FRAMES }, again = ids;
	struct tr_pf_stack *stack;
	size_t depth = 0;
	uint64_t iid;

	while (tr_pb_numbers_next(&again, &iid))
		depth++;
	stack = g_malloc0(sizeof(*stack) + MIN(depth, MAX_DEPTH) * sizeof(struct tr_frame));
	stack->count = MIN(depth, MAX_DEPTH);
	interned->frame_count += stack->count;

	/* The trace has them outermost first. */
	while (tr_pb_numbers_next(&ids, &iid)) {
		const struct entry *entry = find(interned, scope, PF_INTERNED_FRAMES, iid);

		if (--depth < stack->count && entry)
			stack->frames[depth] = entry->frame;
	}
	return stack;
}

static struct tr_frame read_location(struct tr_pf_interned *interned, struct tr_pb pb)
{
	struct tr_pb_field fields[PF_LOCATION_LINE + 1];

	TR_PB_UNPACK(pb, fields);
	return (struct tr_frame){
		.address = fields[PF_LOCATION_LINE].value,
		.symbol = tr_trace_intern(interned->trace,
					  tr_pb_str(fields[PF_LOCATION_FUNCTION].bytes)),
		.module =
			tr_trace_intern(interned->trace, tr_pb_str(fields[PF_LOCATION_FILE].bytes)),
	};
}

static void add_entry(struct tr_pf_interned *interned, uint32_t scope, uint32_t table,
		      struct tr_pb pb)
{
	struct entry *entry = g_new0(struct entry, 1);

	entry->iid = tr_pb_get(pb, PF_INTERNED_IID).value;
	entry->scope = scope;
	entry->table = table;
	if (table == PF_INTERNED_MAPPINGS) {
		entry->text = read_mapping(interned, scope, pb);
	} else if (table == PF_INTERNED_FRAMES) {
		entry->frame = read_frame(interned, scope, pb);
	} else if (table == PF_INTERNED_LOCATIONS) {
		entry->frame = read_location(interned, pb);
	} else if (table == PF_INTERNED_CALLSTACKS) {
		entry->stack = read_stack(interned, scope, pb);
	} else {
		entry->text = tr_trace_intern(interned->trace,
					      tr_pb_str(tr_pb_get(pb, PF_INTERNED_TEXT).bytes));
		if (table == PF_INTERNED_KERNEL_SYMBOLS)
			entry->symbol = add_symbol(interned, entry->text);
		if (table == PF_INTERNED_FUNCTION_NAMES) {
			g_autofree char *plain = tr_demangle_new(entry->text);

			entry->text = tr_trace_intern(interned->trace, tr_str_of(plain));
		}
	}
	g_hash_table_add(interned->entries, entry);
}

static void read_defaults(struct tr_pf_interned *interned, struct tr_pf_scope *scope,
			  struct tr_pb defaults)
{
	struct tr_pb track = tr_pb_get(defaults, PF_DEFAULTS_TRACK_EVENT).bytes;
	size_t size = MIN(tr_pb_size(track), MAX_DEFAULTS_BYTES);
	void *copy = g_memdup2(track.at, size);
	struct tr_pb sample = tr_pb_get(defaults, PF_DEFAULTS_SAMPLE).bytes;
	struct tr_pb_field base[PF_TIMEBASE_COUNTER + 1];
	uint64_t counter, hz;
	struct tr_pb point;

	g_ptr_array_add(interned->defaults, copy);
	scope->track_defaults = tr_pb_of(copy, size);
	scope->track = tr_pb_get(track, PF_EVENT_TRACK).value;
	scope->clock = (uint32_t)tr_pb_get(defaults, PF_DEFAULTS_CLOCK_ID).value;
	TR_PB_UNPACK(tr_pb_get(sample, PF_DEFAULTS_TIMEBASE).bytes, base);
	counter = base[PF_TIMEBASE_COUNTER].value;
	hz = base[PF_TIMEBASE_FREQUENCY].value;
	point = base[PF_TIMEBASE_TRACEPOINT].bytes;

	scope->sample_period = base[PF_TIMEBASE_PERIOD].value;
	if (hz && (counter == CPU_CLOCK || counter == TASK_CLOCK))
		scope->sample_period = 1000000000 / hz;
	scope->off_cpu = counter == CONTEXT_SWITCHES ||
			 (point.at && memmem(point.at, tr_pb_size(point), "sched_switch", 12));
}

/* Returns whether that changed the scope. */
static bool read_thread(struct tr_pf_scope *scope, struct tr_pb thread)
{
	int64_t pid = (int64_t)tr_pb_get(thread, PF_OWNER_PID).value;
	int64_t tid = (int64_t)tr_pb_get(thread, PF_OWNER_TID).value;

	if (!thread.at || (scope->has_reference && scope->pid == pid && scope->tid == tid))
		return false;
	scope->pid = pid;
	scope->tid = tid;
	scope->has_reference = true;
	return true;
}

/* Returns the id of the packet's scope. */
static uint32_t enter_scope(struct tr_pf_interned *interned, const struct tr_pf_packet *packet,
			    uint64_t ordinal)
{
	void *key = GUINT_TO_POINTER(packet->sequence);
	GArray *scopes = g_hash_table_lookup(interned->sequences, key);
	struct tr_pf_scope scope = { .sequence = packet->sequence };
	bool cleared = packet->flags & PF_STATE_CLEARED;
	/* The missing packets may have cleared the state and given old numbers new names. */
	bool is_fresh = !scopes || cleared || packet->dropped_before;

	if (scopes) {
		scope = g_array_index(scopes, struct tr_pf_scope, scopes->len - 1);
		scope.losses += packet->dropped_before;
		scope.has_reference &= !packet->dropped_before;
	} else {
		scopes = g_array_new(false, false, sizeof(scope));
		g_hash_table_insert(interned->sequences, key, scopes);
	}
	if (!read_thread(&scope, tr_pf_packet_get_thread(packet)) && !is_fresh &&
	    !packet->defaults.at)
		return scope.id;

	scope.first_packet = ordinal;
	interned->scope_count++;
	if (is_fresh) {
		scope.id = interned->scope_count;
		scope.is_known = cleared;
	}
	if (cleared || packet->defaults.at)
		read_defaults(interned, &scope, packet->defaults);
	g_array_append_val(scopes, scope);
	return scope.id;
}

static bool within_limits(const struct tr_pf_interned *interned, GError **error)
{
	return (g_hash_table_size(interned->entries) + interned->scope_count <= MAX_ENTRIES &&
		interned->frame_count <= MAX_FRAMES_IN_ALL) ||
	       tr_fail(error, TR_ERROR_UNSUPPORTED,
		       "it has over 8 million names and stacks, or 32 million frames in them");
}

bool tr_pf_interned_add(struct tr_pf_interned *interned, const struct tr_pf_packet *packet,
			uint64_t ordinal, GError **error)
{
	/* Each refers only to those before it. */
	static const uint32_t tables[] = {
		PF_INTERNED_KERNEL_SYMBOLS,   PF_INTERNED_FUNCTION_NAMES,
		PF_INTERNED_MAPPING_PATHS,    PF_INTERNED_MAPPINGS,
		PF_INTERNED_FRAMES,	      PF_INTERNED_CALLSTACKS,
		PF_INTERNED_CATEGORIES,	      PF_INTERNED_EVENT_NAMES,
		PF_INTERNED_ANNOTATION_NAMES, PF_INTERNED_ANNOTATION_STRINGS,
		PF_INTERNED_LOCATIONS,	      PF_INTERNED_LOG_BODIES,
		PF_INTERNED_GPU_NAMES,
	};
	uint32_t scope = enter_scope(interned, packet, ordinal);
	struct tr_pb_field field;

	for (size_t i = 0; packet->interned.at && i < G_N_ELEMENTS(tables); i++) {
		for (struct tr_pb pb = packet->interned; tr_pb_next_of(&pb, tables[i], &field);) {
			add_entry(interned, scope, tables[i], field.bytes);
			if (!within_limits(interned, error))
				return false;
		}
	}
	return within_limits(interned, error);
}

const struct tr_pf_scope *tr_pf_interned_get_scope(const struct tr_pf_interned *interned,
						   uint32_t sequence, uint64_t ordinal)
{
	static const struct tr_pf_scope none;
	GArray *scopes = g_hash_table_lookup(interned->sequences, GUINT_TO_POINTER(sequence));
	size_t count =
		scopes ? TR_COUNT_UP_TO(scopes, struct tr_pf_scope, first_packet, ordinal) : 0;

	return count ? &g_array_index(scopes, struct tr_pf_scope, count - 1) : &none;
}

const struct tr_pf_stack *tr_pf_interned_get_stack(const struct tr_pf_interned *interned,
						   const struct tr_pf_scope *scope, uint64_t iid)
{
	const struct entry *entry = find(interned, scope->id, PF_INTERNED_CALLSTACKS, iid);

	return entry ? entry->stack : NULL;
}

const char *tr_pf_interned_get_text(const struct tr_pf_interned *interned,
				    const struct tr_pf_scope *scope, uint32_t table, uint64_t iid)
{
	return find_text(interned, scope->id, table, iid);
}

const struct tr_frame *tr_pf_interned_get_location(const struct tr_pf_interned *interned,
						   const struct tr_pf_scope *scope, uint64_t iid)
{
	const struct entry *entry = find(interned, scope->id, PF_INTERNED_LOCATIONS, iid);

	return entry ? &entry->frame : NULL;
}

uint64_t tr_pf_interned_get_address(const struct tr_pf_interned *interned,
				    const struct tr_pf_scope *scope, uint64_t iid)
{
	const struct entry *entry = find(interned, scope->id, PF_INTERNED_KERNEL_SYMBOLS, iid);

	return entry ? ADDRESS_BASE + entry->symbol : iid;
}

const char *tr_pf_interned_get_symbol(const struct tr_pf_interned *interned, uint64_t address)
{
	uint64_t index = address - ADDRESS_BASE;

	return index < interned->symbols->len ? g_ptr_array_index(interned->symbols, index) : NULL;
}
