/* Checks vm_layout against objects made through the public API in a scratch state. */
#pragma once

/* NULL if everything agrees, else the first thing that does not. Never reads outside the scratch
 * state's own blocks before they have been shown to be what we think. */
const char *verify_layout(void);
