libtracerec_a_SOURCES += \
	src/api/ops/lab/lab.c
