/* What the Perfetto reader and the Perfetto recorder both know of data sources. */
#pragma once

#define TR_PF_FTRACE_SOURCE "linux.ftrace"

/* A trace has a warning that starts so, followed by the name, for each source that is silent. */
#define TR_PF_SILENT_SOURCE "a data source was asked for and delivered nothing: "
