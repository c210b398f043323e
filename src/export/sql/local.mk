libtracerec_a_SOURCES += \
	src/export/sql/database.c \
	src/export/sql/database.h \
	src/export/sql/events.c \
	src/export/sql/fill.c \
	src/export/sql/print.c \
	src/export/sql/print.h \
	src/export/sql/query.c \
	src/export/sql/sql.h

embedded += src/export/sql/tables.sql

schemas += schemas/sql.schema.json

manuals += man/tracerec-sql.1
