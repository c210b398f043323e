libtracerec_a_SOURCES += \
	src/export/html/calls.c \
	src/export/html/cases.c \
	src/export/html/detail.c \
	src/export/html/events.c \
	src/export/html/html.c \
	src/export/html/html.h \
	src/export/html/page.c \
	src/export/html/page.h \
	src/export/html/tracks.c \
	src/export/html/windows.c

schemas += schemas/overview.schema.json

include src/export/html/page/local.mk
