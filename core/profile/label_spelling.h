/* Lets people paste what a report shows, such as (empty) or a\x0ab, where a label or a zone is
 * asked for. Each function gives back what was typed if the profile has just that, or has nothing
 * that is shown so. Otherwise it gives the profile's own text. */
#pragma once

#include "core/profile/labels.h"

Span label_key_meant(const Profile *profile, Span typed);
LabelText label_meant(const Profile *profile, LabelText typed);
Span zone_meant(const Profile *profile, Span typed);
