libtracerec_a_SOURCES += \
	src/analysis/report/latencies.c \
	src/analysis/report/notes.c \
	src/analysis/report/own.c \
	src/analysis/report/profile.c \
	src/analysis/report/profile.h \
	src/analysis/report/report.c \
	src/analysis/report/rows.c \
	src/analysis/report/rows.h \
	src/analysis/report/scope.c \
	src/analysis/report/scope.h \
	src/analysis/report/series.c \
	src/analysis/report/stacks.c \
	src/analysis/report/stacks.h \
	src/analysis/report/usage.c
