#pragma once

#include "api/op.h"

/* The operations that are JSON-RPC methods. */
GPtrArray *tr_rpc_methods_new(void);
