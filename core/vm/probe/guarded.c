#include "core/vm/probe/guarded.h"

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "core/vm/collector.c"
#include "core/vm/definition.c"
#include "core/vm/frames.c"
#include "core/vm/heap.c"
#include "core/vm/objects.c"
#include "core/vm/proto.c"
#include "core/vm/scan_table.c"
#include "core/vm/scan_thread.c"
/* NOLINTEND(bugprone-suspicious-include) */
