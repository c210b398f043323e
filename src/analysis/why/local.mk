libtracerec_a_SOURCES += \
	src/analysis/timeline/timeline.h \
	src/analysis/why/why.h \
	src/export/why/why-text.h
