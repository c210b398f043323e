#include "config.h"

#include "trace/ctf/encode.h"
#include "trace/ctf/merge.h"
#include "trace/ctf/worker.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#define MAX_DATA_BYTES (2000u << 20)
#define MAX_LOG_BYTES (1u << 20)

/* Of the protocol between the library's components. */
#ifdef HAVE_CTF2
#define MIP_VERSION 1
#else
#define MIP_VERSION 0
#endif

static void on_crash(int number)
{
	tr_ctf_flush(); /* NOLINT(bugprone-signal-handler): it only calls write() */
	raise(number);
}

static void set_limit(int resource, rlim_t value)
{
	struct rlimit limit;

	if (!getrlimit(resource, &limit)) {
		limit.rlim_cur = MIN(value, limit.rlim_max);
		setrlimit(resource, &limit);
	}
}

static void confine(void)
{
	static const int crashes[] = { SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGTRAP };
	struct sigaction action = { .sa_handler = on_crash, .sa_flags = SA_RESETHAND };
	struct rlimit data;

	prctl(PR_SET_NAME, "tracerec-ctf");
	for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++)
		sigaction(crashes[i], &action, NULL);
	signal(SIGXFSZ, SIG_IGN);
	set_limit(RLIMIT_CORE, 0);
	set_limit(RLIMIT_FSIZE, MAX_LOG_BYTES);
	set_limit(RLIMIT_NOFILE, RLIM_INFINITY);
	/* A damaged length asks for gigabytes. Sanitizers have reserved terabytes already. */
	if (!getrlimit(RLIMIT_DATA, &data) && !dlsym(RTLD_DEFAULT, "__sanitizer_print_stack_trace"))
		set_limit(RLIMIT_DATA, MIN(data.rlim_cur, MAX_DATA_BYTES));
	tr_ctf_note_progress();
}

static const bt_component_class_source *find_source(void)
{
	const bt_plugin *plugin;

	/* Only the system's folder: a plugin is code, and the user's could be anything. */
	if (bt_plugin_find("ctf", BT_FALSE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin) !=
	    BT_PLUGIN_FIND_STATUS_OK)
		tr_ctf_give_up("libbabeltrace2's ctf plugin is not installed");
	return bt_plugin_borrow_source_component_class_by_name_const(plugin, "fs");
}

/* Adds the source for one group of folders, and appends its ports: one for each stream. */
static void add_source(bt_graph *graph, const bt_component_class_source *class,
		       const bt_value *params, GPtrArray *ports)
{
	g_autofree char *name = g_uuid_string_random();
	const bt_component_source *source;

	if (bt_graph_add_source_component(graph, class, name, params, BT_LOGGING_LEVEL_ERROR,
					  &source) != BT_GRAPH_ADD_COMPONENT_STATUS_OK)
		tr_ctf_give_up("libbabeltrace2 cannot open it");
	for (uint64_t i = 0; i < bt_component_source_get_output_port_count(source); i++)
		g_ptr_array_add(
			ports,
			(void *)bt_component_source_borrow_output_port_by_index_const(source, i));
	tr_ctf_note_progress();
}

static GPtrArray *add_sources(bt_graph *graph)
{
	const bt_component_class_source *class = find_source();
	GPtrArray *ports = g_ptr_array_new();
	bt_value *params = NULL, *inputs = NULL;
	char *folder = NULL;
	size_t size = 0;

	while (getdelim(&folder, &size, '\0', stdin) > 0) {
		if (!params) {
			params = bt_value_map_create();
			bt_value_map_insert_empty_array_entry(params, "inputs", &inputs);
		}
		if (strcmp(folder, TR_CTF_GROUP_END) != 0) {
			bt_value_array_append_string_element(inputs, folder);
			continue;
		}
		add_source(graph, class, params, ports);
		BT_VALUE_PUT_REF_AND_RESET(params);
	}
	return ports;
}

static bt_component_class_initialize_method_status
add_ports(bt_self_component_sink *self, bt_self_component_sink_configuration *configuration,
	  const bt_value *params, void *data)
{
	const GPtrArray *ports = data;

	for (unsigned int i = 0; i < ports->len; i++) {
		g_autofree char *name = g_strdup_printf("%u", i);

		bt_self_component_sink_add_input_port(self, name, NULL, NULL);
	}
	return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

static bt_component_class_sink_consume_method_status consume(bt_self_component_sink *self)
{
	uint64_t count = bt_component_sink_get_input_port_count(
		bt_self_component_sink_as_component_sink(self));
	GPtrArray *iterators = g_ptr_array_new();

	for (uint64_t i = 0; i < count; i++) {
		bt_message_iterator *iterator;

		if (bt_message_iterator_create_from_sink_component(
			    self, bt_self_component_sink_borrow_input_port_by_index(self, i),
			    &iterator) != BT_MESSAGE_ITERATOR_CREATE_FROM_SINK_COMPONENT_STATUS_OK)
			tr_ctf_give_up("libbabeltrace2 cannot open one of its streams");
		g_ptr_array_add(iterators, iterator);
	}
	tr_ctf_merge(iterators);
}

void tr_ctf_worker_main(void)
{
	bt_component_class_sink *class = bt_component_class_sink_create("tracerec", consume);
	bt_graph *graph = bt_graph_create(MIP_VERSION);
	const bt_component_sink *sink;
	GPtrArray *ports;

	confine();
	ports = add_sources(graph);
	bt_component_class_sink_set_initialize_method(class, add_ports);
	if (bt_graph_add_sink_component_with_initialize_method_data(
		    graph, class, "sink", NULL, ports, BT_LOGGING_LEVEL_NONE, &sink))
		tr_ctf_give_up("libbabeltrace2 cannot make a sink");
	for (unsigned int i = 0; i < ports->len; i++) {
		if (bt_graph_connect_ports(
			    graph, ports->pdata[i],
			    bt_component_sink_borrow_input_port_by_index_const(sink, i), NULL))
			tr_ctf_give_up("libbabeltrace2 cannot connect one of its streams");
	}
	bt_graph_run(graph);
	tr_ctf_give_up("libbabeltrace2 cannot start reading");
}
