libtracerec_a_SOURCES += \
	src/trace/ctf/dialect.c \
	src/trace/ctf/dialect.h \
	src/trace/ctf/encode.c \
	src/trace/ctf/encode.h \
	src/trace/ctf/folders.c \
	src/trace/ctf/folders.h \
	src/trace/ctf/fragments.c \
	src/trace/ctf/fragments.h \
	src/trace/ctf/linux-names.c \
	src/trace/ctf/linux.c \
	src/trace/ctf/linux.h \
	src/trace/ctf/merge.c \
	src/trace/ctf/merge.h \
	src/trace/ctf/metadata.c \
	src/trace/ctf/metadata.h \
	src/trace/ctf/packets.c \
	src/trace/ctf/packets.h \
	src/trace/ctf/phoenix.c \
	src/trace/ctf/phoenix.h \
	src/trace/ctf/reader.c \
	src/trace/ctf/reader.h \
	src/trace/ctf/stream.c \
	src/trace/ctf/wire.h \
	src/trace/ctf/worker-main.c \
	src/trace/ctf/worker.c \
	src/trace/ctf/worker.h

fuzzers += tests/fuzz/fuzz-ctf
