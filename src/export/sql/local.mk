libtracerec_a_SOURCES += \
	src/api/op-sql.c \
	src/export/sql/database.c \
	src/export/sql/database.h \
	src/export/sql/events.c \
	src/export/sql/fill.c \
	src/export/sql/print.c \
	src/export/sql/print.h \
	src/export/sql/query.c \
	src/export/sql/sql.h

embedded += src/export/sql/tables.sql
manuals += man/tracerec-sql.1
schemas += schemas/sql.schema.json
