libtracerec_a_SOURCES += \
	src/lab/judge/baseline.c \
	src/lab/judge/baseline.h \
	src/lab/judge/budget.c \
	src/lab/judge/budget.h \
	src/lab/judge/result.c \
	src/lab/judge/result.h \
	src/lab/judge/verdict.c \
	src/lab/judge/verdict.h
