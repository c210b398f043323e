libtracerec_a_SOURCES += \
	src/analysis/histogram.h \
	src/analysis/span.h \
	src/analysis/threads.h \
	src/analysis/tracker.h
