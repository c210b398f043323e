libtracerec_a_SOURCES += \
	src/query/events/filter.c \
	src/query/events/filter.h \
	src/query/events/listing.c \
	src/query/events/listing.h

schemas += schemas/event.schema.json schemas/events.schema.json

manuals += man/tracerec-events.1
