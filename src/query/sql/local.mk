libtracerec_a_SOURCES += \
	src/query/sql/bounds.c \
	src/query/sql/columns.c \
	src/query/sql/columns.h \
	src/query/sql/database.c \
	src/query/sql/database.h \
	src/query/sql/events.c \
	src/query/sql/facts.c \
	src/query/sql/percentile.c \
	src/query/sql/query.c \
	src/query/sql/spans.c \
	src/query/sql/sql.h

embedded += src/query/sql/boards.sql src/query/sql/tables.sql

schemas += schemas/sql.schema.json

manuals += man/tracerec-sql.1
