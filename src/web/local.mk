libtracerec_a_SOURCES += \
	src/web/http.c \
	src/web/http.h \
	src/web/live.c \
	src/web/live.h \
	src/web/op-view.c \
	src/web/site.c \
	src/web/site.h

manuals += man/tracerec-view.1
