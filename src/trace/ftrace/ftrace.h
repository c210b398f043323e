/*
 * What a kernel says of its trace events: their formats, its constant strings and its symbols.
 * A trace.dat and a perf.data store these alike, and both hold the kernel's own records.
 */
#pragma once

#include "trace/format.h"
#include "trace/ftrace/formats.h"
#include "trace/ftrace/kallsyms.h"

struct ftrace {
	struct tr_trace *trace;
	bool big_endian, swap; /* as in struct tr_infile */
	uint32_t long_size;    /* the kernel's, which user space's need not be */
	GStringChunk *strings;

	GPtrArray *formats; /* struct ftrace_format, or NULL, by id */
	/* The meaning of each bit of sched_switch's prev_state, if its format gives them. */
	bool has_states;
	uint8_t states[32];
	uint32_t no_load_bit;

	GHashTable *printk;	  /* constant strings, still escaped, by address */
	GHashTable *thread_names; /* by tid */
	struct ftrace_kallsyms kallsyms;
};

/* In the order in which files have them. */
enum ftrace_section {
	FTRACE_LAYOUT,
	FTRACE_OWN_FORMATS,
	FTRACE_EVENT_FORMATS,
	FTRACE_KALLSYMS,
	FTRACE_PRINTK,
	FTRACE_CMDLINES,
	FTRACE_N_SECTIONS
};

/* What one cursor must remember to turn records into events and text. */
struct ftrace_decoder {
	struct ftrace *ftrace;
	GHashTable *process_of; /* by tid, as far as is known */
	unsigned int linux_version;
	struct ftrace_printer *printer; /* made on first use */
};

/* A record has at least four bytes, and starts with its id. */
static inline const struct ftrace_format *ftrace_format_of(const struct ftrace *ftrace,
							   const uint8_t *record)
{
	uint16_t id = tr_load_u16(record, ftrace->swap);

	return id < ftrace->formats->len ? ftrace->formats->pdata[id] : NULL;
}

/* The text in a field, or the kernel's string that it points to. */
struct tr_str ftrace_find_text(const struct ftrace *ftrace, const struct ftrace_field *field,
			       const uint8_t *record, uint32_t size);

/* ftrace.c */
void ftrace_init(struct ftrace *ftrace, struct tr_trace *trace);
void ftrace_clear(struct ftrace *ftrace);
/* `release` is the kernel's, or NULL. */
void ftrace_decoder_init(struct ftrace_decoder *decoder, struct ftrace *ftrace,
			 const char *release);
void ftrace_decoder_clear(struct ftrace_decoder *decoder);
/* Takes each fork and exec, and gives a new thread its creator's process. */
void ftrace_follow_process(struct ftrace_decoder *decoder, const struct ftrace_format *format,
			   struct tr_event *event);

/* sections.c. The name completes "the file ends inside ...". */
const char *ftrace_section_name(enum ftrace_section section);
bool ftrace_read_section(struct ftrace *ftrace, enum ftrace_section section, struct tr_input *in,
			 GError **error) TR_MUST_CHECK;
/* All from the first to `last`, one after another. */
bool ftrace_read_sections(struct ftrace *ftrace, enum ftrace_section last, struct tr_input *in,
			  GError **error) TR_MUST_CHECK;

/* formats.c. Cuts the text up, and returns the event's name in it; NULL if it is no format. */
const char *ftrace_parse_format(struct ftrace *ftrace, char *text, struct ftrace_format *format);
bool ftrace_add_format(struct ftrace *ftrace, const char *system, struct tr_input *text,
		       GError **error);

/* classify.c: sets the kind, the slots and the label. */
void ftrace_classify(struct ftrace *ftrace, const char *system, const char *name,
		     struct ftrace_format *format);

/* fields.c. Here and below, `raw` of the event is a record that ftrace_decode() took. */
void ftrace_add_fields(const struct ftrace *ftrace, const struct tr_event *event,
		       struct tr_fields *fields);
void ftrace_read_bound(const struct ftrace *ftrace, const struct tr_event *event,
		       struct tr_binding *binding, struct tr_field *values);
void ftrace_add_frames(struct ftrace *ftrace, const struct tr_event *event, GArray *frames);

/* printk.c: false, with nothing appended, if the format is missing or does not fit the record. */
bool ftrace_append_printk(struct ftrace_decoder *decoder, const struct tr_event *event,
			  GString *out);

/* text.c: false, with nothing appended, if the kernel's print format is not safe to run on it. */
bool ftrace_append_text(struct ftrace_decoder *decoder, const struct tr_event *event, GString *out);
void ftrace_printer_free(struct ftrace_printer *printer);
