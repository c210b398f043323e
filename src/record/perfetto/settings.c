/* SPDX-License-Identifier: MIT */
#include "record/perfetto/settings.h"

/* clang-format off */
const struct tr_mapping tr_perfetto_settings_mapping = TR_MAPPING(struct tr_perfetto_settings,
	{ TR_MEMBER(struct tr_perfetto_settings, version) },
	{ TR_MEMBER(struct tr_perfetto_settings, daemons_found) },
	{ TR_MEMBER(struct tr_perfetto_settings, skipped_events) },
	{ TR_MEMBER(struct tr_perfetto_settings, dropped) },
	{ TR_MEMBER(struct tr_perfetto_settings, triggered), .always = true },
	{ TR_MEMBER(struct tr_perfetto_settings, ftrace), .always = true });
/* clang-format on */
