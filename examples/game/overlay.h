/* What a game would draw over its picture, printed instead. */
#pragma once

#include <lprof.h>

/* Call it after each lprof_frame. Returns 0, or one of lprof's codes. */
int overlay_draw(lprof_Recording *recording);

/* For lprof_on_slow_frame. */
void overlay_report_slow_frame(void *unused, lprof_Recording *recording, const lprof_Frame *frame);
