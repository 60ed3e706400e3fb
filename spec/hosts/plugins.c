/* A program with no Lua of its own, which runs a plugin's `main`. The plugin's Lua stays hidden.
 * usage: plugins PLUGIN ARGUMENT... */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **words) {
    void *plugin = dlopen(words[1], RTLD_NOW | RTLD_LOCAL);
    int (*plugins_main)(int, char **) = plugin ? dlsym(plugin, "main") : NULL;
    int status = plugins_main ? plugins_main(count - 1, words + 1) : 1;
    if (dlsym(RTLD_DEFAULT, "lua_gettop"))
        puts("Lua has become global");
    return status;
}
