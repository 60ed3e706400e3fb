/* Finds the runs of time that something else on the machine has slowed down. One such run widens a
 * margin enough to hide a real change. Noise only ever adds time, so the faster half of a side
 * shows how much its runs really vary. */
#pragma once

#include "core/profile/profile.h"

typedef VEC(const Profile *) RunList;

/* Fills two empty vectors with the other runs of each side, in their order. */
Status runs_undisturbed(const Runs sides[SIDES], RunList kept[SIDES]);
