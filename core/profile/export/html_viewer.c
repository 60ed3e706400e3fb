/* The files of viewer/ that a profile's page has. */
#include "core/profile/export/html.h"

/* clang-format off */
EMBED(PROFILE_STYLE, FILE_OF("profile/profile.css"));

EMBED(PROFILE_SCRIPT,
      FILE_OF("profile/keys.js")
      FILE_OF("profile/labels.js")
      FILE_OF("profile/timeline.js")
      FILE_OF("profile/frames.js")
      FILE_OF("profile/profile.js")
      FILE_OF("profile/cells.js")
      FILE_OF("profile/recursion.js")
      FILE_OF("profile/comparison.js")
      FILE_OF("profile/scope.js")
      FILE_OF("profile/noise.js")
      FILE_OF("profile/filter.js")
      FILE_OF("profile/emptiness.js")
      FILE_OF("profile/session.js")
      FILE_OF("profile/columns.js")
      FILE_OF("profile/flame_search.js")
      FILE_OF("profile/flame_boxes.js")
      FILE_OF("profile/flame_view.js")
      FILE_OF("profile/relatives.js")
      FILE_OF("profile/listing.js")
      FILE_OF("profile/source_view.js")
      FILE_OF("profile/functions_view.js")
      FILE_OF("profile/labels_view.js")
      FILE_OF("profile/breakdowns_view.js")
      FILE_OF("profile/span_chart.js")
      FILE_OF("profile/frame_chart.js")
      FILE_OF("profile/frames_view.js")
      FILE_OF("profile/timeline_chart.js")
      FILE_OF("profile/timeline_view.js")
      FILE_OF("profile/size_chart.js")
      FILE_OF("profile/size_view.js")
      FILE_OF("profile/filter_bar.js")
      FILE_OF("profile/heading.js")
      FILE_OF("profile/page.js"));
/* clang-format on */

const Viewer PROFILE_VIEWER = {EMBEDDED(PROFILE_STYLE), EMBEDDED(PROFILE_SCRIPT)};
