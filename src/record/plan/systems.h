/*
 * A board has thousands of events, and listing them is a good part of a short recording's cost. A
 * request that names the system of each event needs only those systems.
 */
#pragma once

#include "board/facts.h"
#include "record/request.h"

/* The systems that the request needs, sorted; none if it may need any. */
GPtrArray *tr_systems_new(const tr_request *request);
/* Whether the facts list enough events to plan the request, or to explain why it is refused. */
bool tr_systems_suffice(const struct tr_facts *facts, const tr_request *request);
