libtracerec_a_SOURCES += src/record/kmsg/kmsg.c

embedded += src/record/kmsg/kmsg.sh
