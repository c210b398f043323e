/* SPDX-License-Identifier: MIT */
/* The frames of a stack, as ftrace, trace-cmd and perf print them. */
#include "trace/text/text.h"

bool text_is_perf_frame(const char *line)
{
	const char *at = text_skip_blanks(line);
	uint64_t address;

	return text_take_hex(&at, &address) && (*at == ' ' || !*at);
}

static const char *name_of(struct tr_trace *trace, const char *start, const char *end)
{
	struct tr_str name = text_between(start, MAX(start, end));

	return name.size && !text_is(name, "[unknown]") ? tr_trace_intern(trace, name) : NULL;
}

/* "ffffffff810d47be name+0x1e (module)". Both the name and the module can have brackets. */
static void add_perf_frame(struct tr_trace *trace, const char *at, const char *end, GArray *frames)
{
	struct tr_frame frame = { 0 };
	const char *offset;

	at = text_skip_blanks(at);
	if (!text_take_hex(&at, &frame.address))
		return;

	for (int depth = 0, i = 1; end[-1] == ')' && end - i > at; i++) {
		depth += (end[-i] == ')') - (end[-i] == '(');
		if (depth)
			continue;
		if (end[-i - 1] == ' ') {
			frame.module = name_of(trace, end - i + 1, end - 1);
			end -= i + 1;
		}
		break;
	}
	offset = g_strrstr_len(at, end - at, "+0x");
	frame.symbol = name_of(trace, text_skip_blanks(at), offset ?: end);
	frame.kernel = frame.address >> 63 ||
		       (frame.module && (g_str_has_prefix(frame.module, "[kernel") ||
					 g_str_has_suffix(frame.module, "vmlinux") ||
					 g_str_has_suffix(frame.module, ".ko")));
	if (frame.kernel)
		frame.module = "[kernel]";
	g_array_append_val(frames, frame);
}

/* "name", "name+0x1e/0x80 [module]", "name (ffffffff810d47be)" or "<00007f81ee50c5d7>" */
static void add_ftrace_frame(struct tr_trace *trace, const char *at, bool kernel, GArray *frames)
{
	const char *end = text_skip_name(at), *address = at + (*at == '<');
	struct tr_frame frame = { .kernel = kernel };

	if (*at == '/') {
		end = at + strcspn(at, "[\n");
		frame.module = name_of(trace, at, end);
		if (text_take(&end, "[+"))
			text_take_hex(&end, &frame.address);
	} else if (*at == '<' || *at == '(' || text_is_digit(*at)) {
		address += *at == '(';
		text_take_hex(&address, &frame.address);
	} else {
		frame.symbol = name_of(trace, at, end);
		address = end;
		if (!text_take(&address, " (") || !text_take_hex(&address, &frame.address))
			frame.address = text_get_address(text_between(at, end));
	}
	if (frame.address || frame.module)
		g_array_append_val(frames, frame);
}

void text_add_frames(struct tr_trace *trace, const struct text_record *record, GArray *frames)
{
	const char *body = record->text->str;
	const char *at =
		record->text->len > record->body_size ? body + record->body_size + 1 : NULL;

	if (record->is_perf) {
		/* A sample without a stack has its one frame on its own line. */
		if (!at && record->event.kind == TR_EVENT_SAMPLE && record->body_size)
			at = body;
		for (const char *end; at; at = *end ? end + 1 : NULL) {
			end = at + strcspn(at, "\n");
			add_perf_frame(trace, at, end, frames);
		}
	} else if (record->event.kind == TR_EVENT_STACK) {
		bool kernel = g_str_equal(record->event.type->name, "kernel_stack");

		for (at = at ?: body; (at = strstr(at, "=> "));)
			add_ftrace_frame(trace, at = text_skip_blanks(at + 2), kernel, frames);
	}
}
