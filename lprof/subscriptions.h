/* Which recordings need a sampler on which OS threads. A sampler ticks at the shortest interval
 * that is asked of it, and lasts while any recording has a subscription. */
#pragma once

#include "lprof/tick.h"

/* The feed's sampler on the calling thread, or NULL. */
Sampler *subscription_here(const Feed *feed);

/* Adds one for the calling thread, and drops those of threads that have ended. */
Status subscribe_here(Feed *feed, Sampler **sampler);

void unsubscribe_all(Feed *feed);
