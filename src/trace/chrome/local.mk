libtracerec_a_SOURCES += \
	src/trace/chrome/chrome.h \
	src/trace/chrome/extract.c \
	src/trace/chrome/members.c \
	src/trace/chrome/order.c \
	src/trace/chrome/overlaps.c \
	src/trace/chrome/reader.c \
	src/trace/chrome/stream.c \
	src/trace/chrome/survey.c
