libtracerec_a_SOURCES += \
	src/api/op-events.c \
	src/api/rows.c \
	src/api/rows.h \
	src/export/events/filter.c \
	src/export/events/filter.h \
	src/export/events/listing.c \
	src/export/events/listing.h \
	src/export/events/row.c \
	src/export/events/row.h

manuals += man/tracerec-events.1
schemas += schemas/event.schema.json schemas/events.schema.json
