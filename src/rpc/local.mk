libtracerec_a_SOURCES += \
	src/rpc/framing.c \
	src/rpc/framing.h \
	src/rpc/mcp-record.c \
	src/rpc/mcp-schema.c \
	src/rpc/mcp-tools.c \
	src/rpc/mcp-trim.c \
	src/rpc/mcp.h \
	src/rpc/message.c \
	src/rpc/message.h \
	src/rpc/op-mcp.c \
	src/rpc/op-serve.c \
	src/rpc/openrpc.c \
	src/rpc/openrpc.h \
	src/rpc/outbox.c \
	src/rpc/outbox.h \
	src/rpc/peer.c \
	src/rpc/peer.h \
	src/rpc/service.c \
	src/rpc/service.h \
	src/rpc/socket.c \
	src/rpc/socket.h

manuals += man/tracerec-mcp.1 man/tracerec-serve.1

fuzzers += tests/fuzz/fuzz-rpc

openrpcdir = $(schemadir)
dist_openrpc_DATA = schemas/openrpc.json
