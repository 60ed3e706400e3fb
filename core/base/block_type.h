/* What an allocated block is for. The numbers are written to files, so add only at the end. */
#pragma once

typedef enum {
    BLOCK_OTHER,
    BLOCK_STRING,
    BLOCK_TABLE,
    BLOCK_FUNCTION,
    BLOCK_USERDATA,
    BLOCK_THREAD,
    BLOCK_UPVALUE,
    BLOCK_PROTO,
    BLOCK_TABLE_SLOTS, /* the array or hash part that a new table starts with */
    BLOCK_ARRAY_GROWTH,
    BLOCK_HASH_GROWTH,
    BLOCK_STACK,
    BLOCK_STRING_TABLE,
    BLOCK_BUFFER,
    BLOCK_TYPE_COUNT,
} BlockType;
