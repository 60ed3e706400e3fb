/* Hashes that find a prototype's like when its chunk is loaded again. Each costs time in proportion
 * to the prototype alone, however large its chunk is. Safe in a signal handler. */
#pragma once

#include "core/vm/proto.h"

/* Of its place, its operations and what it calls, so it is the same for a function that is compiled
 * again with other constants. */
uint64_t vm_proto_shape(const Proto *proto);

/* The same only for two loads of the same text. */
uint64_t vm_proto_fingerprint(const Proto *proto);

/* Of the parameters' names, each added by hash_span in turn. */
uint64_t vm_proto_parameters(const Proto *proto);
