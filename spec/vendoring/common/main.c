#include "engine.h"

int main(void) {
    return engine_run();
}
