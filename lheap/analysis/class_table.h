/* What is known of each object's class. classes.c and class_survey.c fill it. */
#pragma once

#include "lheap/model/graph.h"

typedef enum {
    TRAIT_CONSTANT = 1,    /* a string in some function's code */
    TRAIT_METATABLE = 2,   /* of some object */
    TRAIT_CLASS = 4,       /* a table that describes other objects */
    TRAIT_INSTANCE = 8,    /* named after its metatable */
    TRAIT_DICTIONARY = 16, /* a table whose string keys are data */
    TRAIT_WORD = 32,    /* an identifier without digits, or a name in the registry; only for keys */
    TRAIT_SPELLED = 64, /* TRAIT_WORD has been worked out */
    TRAIT_MODULES = 128, /* package.loaded */

    /* These share their bits with traits of another type of object. */
    TRAIT_TELLING = TRAIT_MODULES, /* a string that as a key says something of classes */
    TRAIT_NAMESAKE = TRAIT_WORD,   /* a table after which a metatable may be named */
} Trait;

typedef struct {
    Pool names;
    Ids of;              /* by object: an id in `names` */
    VEC(uint8_t) traits; /* by object */
    Map holders;         /* for a class or a prototype, the edge whose name suits it best */
    Map key_starts;      /* by the hash of a long key's start: see long_keys.c */
} Classes;
