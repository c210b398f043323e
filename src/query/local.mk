libtracerec_a_SOURCES += \
	src/query/actor-json.c \
	src/query/actor-json.h \
	src/query/json-text.c \
	src/query/json-text.h

include src/query/compare/local.mk
include src/query/diagnose/local.mk
include src/query/events/local.mk
include src/query/report/local.mk
include src/query/sql/local.mk
include src/query/timeline/local.mk
include src/query/why/local.mk
