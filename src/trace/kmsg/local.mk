libtracerec_a_SOURCES += \
	src/trace/kmsg/kmsg.h \
	src/trace/kmsg/reader.c

fuzzers += tests/fuzz/fuzz-kmsg
