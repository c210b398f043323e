libtracerec_a_SOURCES += \
	src/query/compare/compare.c \
	src/query/compare/compare.h \
	src/query/compare/json.c \
	src/query/compare/json.h \
	src/query/compare/profiles.c \
	src/query/compare/profiles.h \
	src/query/compare/runs.c \
	src/query/compare/runs.h \
	src/query/compare/stats.c \
	src/query/compare/stats.h

schemas += schemas/compare.schema.json

manuals += man/tracerec-compare.1
