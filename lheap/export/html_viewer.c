/* The files of viewer/ that a snapshot's page has. */
#include "lheap/export/html.h"

/* clang-format off */
EMBED(HEAP_STYLE, FILE_OF("heap/heap.css"));

EMBED(HEAP_SCRIPT,
      FILE_OF("heap/objects.js")
      FILE_OF("heap/object_paths.js")
      FILE_OF("heap/path_query.js")
      FILE_OF("heap/columns.js")
      FILE_OF("heap/object_view.js")
      FILE_OF("heap/objects_view.js")
      FILE_OF("heap/retained_view.js")
      FILE_OF("heap/tables.js")
      FILE_OF("heap/clusters_view.js")
      FILE_OF("heap/leaks_view.js")
      FILE_OF("heap/page.js"));
/* clang-format on */

const Viewer HEAP_VIEWER = {EMBEDDED(HEAP_STYLE), EMBEDDED(HEAP_SCRIPT)};
