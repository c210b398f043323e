libtracerec_a_SOURCES += \
	src/record/job/boards.c \
	src/record/job/boards.h \
	src/record/job/control.c \
	src/record/job/control.h \
	src/record/job/job.c \
	src/record/job/job.h \
	src/record/job/push.c \
	src/record/job/push.h \
	src/record/job/readings.c \
	src/record/job/readings.h

embedded += \
	src/record/job/clock.sh \
	src/record/job/guard.sh \
	src/record/job/job.sh \
	src/record/job/offer.sh \
	src/record/job/processes.sh \
	src/record/job/program.sh \
	src/record/job/remarks.sh
