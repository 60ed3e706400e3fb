/* Loads a library that needs the symbols of another, without making those global. That would change
 * what the program's later plugins are bound to. */
#pragma once

/* `provider` is loaded already. Gives a handle for dlsym, or NULL. */
void *load_jointly(const char *provider, const char *path);
