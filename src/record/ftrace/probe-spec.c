/* SPDX-License-Identifier: MIT */
#include "record/ftrace/probe-spec.h"

#include <string.h>

/* A definition must reach the kernel in one write, and a shell's printf may buffer only 1 KiB. */
#define MAX_VALUE_BYTES 400
#define MAX_ARGUMENTS 12
#define MAX_SPEC_BYTES 4096
#define TYPES "[usx](?:8|16|32|64)|int|long|u?string"
#define FORM "write it like vfs_read, /usr/bin/app:decode or 'vfs_read(_, _, count:u32) -> long'"

/* Where each calling convention has whole numbers and pointers as a function begins. */
static const struct convention {
	const char *arch;
	const char *registers[9];
} conventions[] = {
	{ "aarch64", { "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7" } },
	{ "arm", { "r0", "r1", "r2", "r3" } },
	{ "x86_64", { "di", "si", "dx", "cx", "r8", "r9" } },
	{ "riscv", { "a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7" } },
	{ "s390", { "r2", "r3", "r4", "r5", "r6" } },
	{ "ppc", { "gpr3", "gpr4", "gpr5", "gpr6", "gpr7", "gpr8", "gpr9", "gpr10" } },
};

static void value_clear(void *data)
{
	struct tr_probe_value *value = data;

	g_free(value->name);
	g_free(value->fetch);
	g_free(value->type);
}

void tr_probe_spec_free(tr_probe_spec *spec)
{
	if (!spec)
		return;

	g_free(spec->file);
	g_free(spec->function);
	g_array_unref(spec->arguments);
	value_clear(&spec->result);
	g_free(spec);
}

static char *copy_unless_empty(const char *text)
{
	return text && *text ? g_strdup(text) : NULL;
}

static bool is_taken(const tr_probe_spec *spec, const char *name)
{
	for (size_t i = 0; i < spec->arguments->len; i++) {
		if (g_str_equal(g_array_index(spec->arguments, struct tr_probe_value, i).name,
				name))
			return true;
	}
	return g_regex_match_simple("^(sp$|sp_popped$|ip$|func$|common_|__probe_)", name, 0, 0);
}

static bool add_argument(tr_probe_spec *spec, const char *text, unsigned int *position,
			 GError **error)
{
	static const char form[] =
		"^([A-Za-z_]\\w{0,31})(?:=([\\w%$@+().-]+))?(?:\\s*:\\s*(" TYPES "))?$";
	g_auto(GStrv) parts = g_regex_split_simple(form, text, G_REGEX_RAW, 0);
	size_t count = g_strv_length(parts);
	struct tr_probe_value value;

	if (count < 3) {
		tr_fail(error, TR_ERROR_USAGE,
			"--probe: the argument '%.80s' is not NAME, NAME:TYPE or NAME=FETCH:TYPE",
			text);
		return tr_remedy(
			error,
			"the types are int, long, string, ustring, and s, u or x with 8 to 64");
	}
	if (g_str_equal(text, "_"))
		return ++*position;
	if (is_taken(spec, parts[1]))
		return tr_fail(error, TR_ERROR_USAGE,
			       "--probe: the name '%s' is taken; give the argument another",
			       parts[1]);

	value = (struct tr_probe_value){ .name = g_strdup(parts[1]),
					 .fetch = copy_unless_empty(parts[2]),
					 .type = copy_unless_empty(count > 3 ? parts[3] : NULL),
					 .position = *position };
	*position += !value.fetch;
	g_array_append_val(spec->arguments, value);
	return true;
}

/* Cuts the list in brackets off the end of text. */
static bool take_arguments(tr_probe_spec *spec, char *text, GError **error)
{
	char *open = text + strlen(text);
	g_auto(GStrv) words = NULL;
	unsigned int position = 0;
	int depth = 0;

	if (!g_str_has_suffix(text, ")"))
		return true;

	do {
		open--;
		depth += (*open == ')') - (*open == '(');
	} while (depth && open > text);
	if (depth)
		return true;

	text[strlen(text) - 1] = '\0';
	*open = '\0';
	words = g_strsplit(g_strstrip(open + 1), ",", -1);
	if (strlen(open + 1) > MAX_VALUE_BYTES || g_strv_length(words) > MAX_ARGUMENTS)
		return tr_fail(error, TR_ERROR_USAGE,
			       "--probe: the limit is %d arguments, in %d bytes", MAX_ARGUMENTS,
			       MAX_VALUE_BYTES);
	for (char **word = words; *word; word++) {
		if (!add_argument(spec, g_strstrip(*word), &position, error))
			return false;
	}
	return true;
}

static bool take_result(tr_probe_spec *spec, char *text, GError **error)
{
	char *arrow = g_strrstr(text, "->");

	spec->result.name = g_strdup("ret");
	spec->result.fetch = g_strdup("$retval");
	if (!arrow)
		return true;

	*arrow = '\0';
	spec->result.type = g_strstrip(g_strdup(arrow + 2));
	if (g_regex_match_simple("^(?:" TYPES ")$", spec->result.type, G_REGEX_RAW, 0))
		return true;
	tr_fail(error, TR_ERROR_USAGE, "--probe: '%.80s' is no type", spec->result.type);
	return tr_remedy(error,
			 "the types are int, long, string, ustring, and s, u or x with 8 to 64");
}

/* The last colon that is not half of C++'s "::". */
static char *find_separator(char *text)
{
	for (char *at = text + strlen(text); at-- > text;) {
		if (*at == ':' && at[1] != ':' && (at == text || at[-1] != ':'))
			return at;
	}
	return NULL;
}

tr_probe_spec *tr_probe_spec_new(const char *given, GError **error)
{
	g_autoptr(tr_probe_spec) spec = g_new0(tr_probe_spec, 1);
	g_autofree char *text = g_strstrip(g_strdup(given));
	char *colon;

	spec->arguments = g_array_new(false, false, sizeof(struct tr_probe_value));
	g_array_set_clear_func(spec->arguments, value_clear);
	if (strlen(text) > MAX_SPEC_BYTES) {
		tr_fail(error, TR_ERROR_USAGE, "--probe: the limit is %d bytes", MAX_SPEC_BYTES);
		return NULL;
	}
	if (!take_result(spec, text, error) || !take_arguments(spec, g_strchomp(text), error))
		return NULL;

	colon = find_separator(text);
	spec->file = colon ? g_strndup(text, colon - text) : NULL;
	spec->function = g_strstrip(g_strdup(colon ? colon + 1 : text));
	if (*spec->function && colon != text && !strpbrk(text, "\n\r") &&
	    (colon ||
	     g_regex_match_simple("^[A-Za-z_][\\w.$]{0,200}$", spec->function, G_REGEX_RAW, 0)))
		return g_steal_pointer(&spec);

	tr_fail(error, TR_ERROR_USAGE, "--probe: '%.100s' is not FUNCTION or FILE:FUNCTION", given);
	tr_remedy(error, FORM "; repeat --probe for each function");
	return NULL;
}

static char *fetch_new(const struct tr_probe_value *value, const struct tr_probe_machine *machine,
		       GError **error)
{
	const struct convention *known = NULL;

	if (value->fetch)
		return g_strdup(value->fetch);

	for (size_t i = 0; i < G_N_ELEMENTS(conventions); i++) {
		if (g_str_has_prefix(machine->arch, conventions[i].arch))
			known = &conventions[i];
	}
	if (known && value->position < G_N_ELEMENTS(known->registers) &&
	    known->registers[value->position])
		return g_strconcat("%", known->registers[value->position], NULL);
	if (!known && machine->kernel)
		return g_strdup_printf("$arg%u", value->position + 1);

	tr_fail(error, TR_ERROR_REFUSED, "--probe: on %s, no register is known to hold argument %u",
		machine->arch, value->position + 1);
	tr_remedy(error, "say where it is, as in '%s=$stack0'", value->name);
	return NULL;
}

bool tr_probe_value_append(GString *out, const struct tr_probe_value *value,
			   const struct tr_probe_machine *machine, GError **error)
{
	g_autofree char *fetch = fetch_new(value, machine, error);
	const char *type = value->type ?: machine->word_bytes == 4 ? "x32" : "x64";
	bool in_memory = fetch && strchr("+-@", *fetch);

	if (!fetch)
		return false;

	if (g_str_equal(type, "int") || g_str_equal(type, "long"))
		type = *type == 'i' || machine->word_bytes == 4 ? "s32" : "s64";
	if (machine->word_bytes == 4 && g_str_has_suffix(type, "64") && !in_memory) {
		tr_fail(error, TR_ERROR_REFUSED,
			"--probe: '%s' has 64 bits, and the board's registers have 32",
			value->name);
		return tr_remedy(error, "read its two halves, each as x32");
	}
	if (g_str_has_suffix(type, "string") && !in_memory && !g_str_equal(fetch, "$comm"))
		g_string_append_printf(out, " %s=+0(%s):%s", value->name, fetch, type);
	else
		g_string_append_printf(out, " %s=%s:%s", value->name, fetch, type);
	return true;
}
