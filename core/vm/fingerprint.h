/* Hashes that recognize a prototype when its chunk is loaded again. Each costs time in proportion
 * to the prototype alone, however large its chunk is. Safe in a signal handler. */
#pragma once

#include "core/vm/proto.h"

/* Hashes its chunk name, lines, operations and callees, so the result is the same for a function
 * that is compiled again with other constants. */
uint64_t vm_proto_shape(const Proto *proto);

/* Equal only for two loads of the same text. */
uint64_t vm_proto_fingerprint(const Proto *proto);

/* Hashes the parameters' names, each added by hash_span in turn. */
uint64_t vm_proto_parameters(const Proto *proto);
