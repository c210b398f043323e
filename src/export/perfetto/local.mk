libtracerec_a_SOURCES += \
	src/export/perfetto/android.c \
	src/export/perfetto/ftrace.c \
	src/export/perfetto/losses.c \
	src/export/perfetto/output.c \
	src/export/perfetto/samples.c \
	src/export/perfetto/slices.c \
	src/export/perfetto/tracks.c \
	src/export/perfetto/writer.c \
	src/export/perfetto/writer.h
