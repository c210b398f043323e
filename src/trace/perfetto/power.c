/* The battery's readings and the energy of power rails, as counters under Perfetto's names. */
#include "trace/perfetto/items.h"

#include <inttypes.h>

static void add_reading(struct tr_pf_decoding *to, struct tr_pb battery, const char *name,
			const char *unit, double value)
{
	tr_pf_add_counter(
		to, TR_PF_BATTERY,
		tr_pf_name_of(to->reader, tr_pb_size(battery) ? "batt." : "batt", battery, name),
		unit, value);
}

static void decode_battery(struct tr_pf_decoding *to)
{
	static const struct {
		const char *name, *unit;
	} readings[PF_BATTERY_VOLTAGE + 1] = {
		[PF_BATTERY_CHARGE] = { ".charge_uah", "uAh" },
		[PF_BATTERY_PERCENT] = { ".capacity_pct", "%" },
		[PF_BATTERY_CURRENT] = { ".current_ua", "uA" },
		[PF_BATTERY_MEAN_CURRENT] = { ".current.avg_ua", "uA" },
		[PF_BATTERY_ENERGY] = { ".energy_uwh", "uWh" },
		[PF_BATTERY_VOLTAGE] = { ".voltage_uv", "uV" },
	};
	struct tr_pb_field parts[G_N_ELEMENTS(readings)];

	TR_PB_UNPACK(to->item->bytes, parts);
	for (size_t i = 0; i < G_N_ELEMENTS(readings); i++) {
		if (parts[i].number && readings[i].name)
			add_reading(to, parts[PF_BATTERY_NAME].bytes, readings[i].name,
				    readings[i].unit,
				    i == PF_BATTERY_PERCENT ? tr_pb_double(&parts[i]) :
							      (double)(int64_t)parts[i].value);
	}
}

static bool survey_rails(struct tr_pf_reader *reader, const struct tr_pf_splitting *from)
{
	struct tr_pb rails = from->packet->payload;
	struct tr_pb_field rail;

	while (tr_pb_next_of(&rails, PF_RAILS_DESCRIPTOR, &rail))
		tr_pf_set_label(reader, TR_PF_RAIL_LABEL,
				tr_pb_get(rail.bytes, PF_RAIL_INDEX).value, "power.",
				tr_pb_get(rail.bytes, PF_RAIL_NAME).bytes, "_uws");
	return true;
}

static void split_rails(struct tr_pf_splitting *from)
{
	struct tr_pb rails = from->packet->payload;
	struct tr_pb_field data;

	while (tr_pb_next_of(&rails, PF_RAILS_DATA, &data)) {
		struct tr_pb_field ms = tr_pb_get(data.bytes, PF_RAIL_TIMESTAMP_MS);
		struct tr_pf_item *item = tr_pf_add_item(from, data.bytes);

		if (ms.number)
			tr_pf_set_time(from, item, PF_BOOTTIME, tr_pf_scale(ms.value, 1000000));
	}
}

static void decode_rail(struct tr_pf_decoding *to)
{
	uint64_t index = tr_pb_get(to->item->bytes, PF_RAIL_INDEX).value;
	const char *name = tr_pf_get_label(to->reader, TR_PF_RAIL_LABEL, index);
	char numbered[48];

	if (!name) {
		g_snprintf(numbered, sizeof(numbered), "power.rail%" PRIu64 "_uws", index);
		name = tr_trace_intern(to->reader->trace, tr_str_of(numbered));
	}
	tr_pf_add_counter(to, TR_PF_POWER_RAIL, name, "uWs",
			  (double)tr_pb_get(to->item->bytes, PF_RAIL_ENERGY).value);
}

const struct tr_pf_source tr_pf_battery = { .decode = decode_battery };
const struct tr_pf_source tr_pf_power_rails = { .survey = survey_rails,
						.split = split_rails,
						.decode = decode_rail };
