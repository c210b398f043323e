libtracerec_a_SOURCES += \
	src/lab/output/cases.c \
	src/lab/output/cases.h \
	src/lab/output/index.c \
	src/lab/output/junit.c \
	src/lab/output/lava.c \
	src/lab/output/markdown.c \
	src/lab/output/output.c \
	src/lab/output/output.h \
	src/lab/output/text.c

embedded += src/lab/output/index.css
