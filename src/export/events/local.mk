libtracerec_a_SOURCES += \
	src/export/events/filter.c \
	src/export/events/filter.h \
	src/export/events/listing.c \
	src/export/events/listing.h \
	src/export/events/row.c \
	src/export/events/row.h

schemas += schemas/event.schema.json schemas/events.schema.json

manuals += man/tracerec-events.1
