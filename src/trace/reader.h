/* Reads the records of one stream. It trusts nothing in the file, which may be damaged or still being written. */
#ifndef GW_TRACE_READER_H
#define GW_TRACE_READER_H

#include "trace/format.h"
#include <stdbool.h>
#include <stddef.h>

/* A schema as a stream states it. The reader owns it. */
struct gw_layout {
    enum gw_api api;
    char *name;
    char *signature;
    unsigned field_count;
    struct gw_layout_field {
        const char *name;
        char kind; /* enum gw_field_kind */
        bool is_list;
    } fields[GW_MAX_FIELDS];
    uint32_t tag; /* for the caller's use; starts as 0 */
};

/* Encoded values, inside the reader's mapping. */
struct gw_packed {
    const uint8_t *bytes;
    uint32_t size_bytes;
};

struct gw_record {
    enum gw_record_type type; /* GW_RECORD_CALL or GW_RECORD_FACT */
    struct gw_layout *layout;
    struct gw_packed values;
    int64_t time_ns; /* of a fact, or when a call began */
    int64_t end_ns;  /* 0 if the call had not returned */
    uint64_t result;
    uint32_t stack;
    int32_t status;
};

/* One decoded value: a number, or `number` items at `items`, which is NULL for an absent list or text. */
struct gw_field {
    uint64_t number;
    const uint8_t *items;
};

enum gw_open_result { GW_OPEN_OK, GW_OPEN_FAILED /* see errno */, GW_OPEN_NOT_A_STREAM, GW_OPEN_NEWER_VERSION };

struct gw_reader;

enum gw_open_result gw_reader_open(const char *path, struct gw_reader **reader);
void gw_reader_close(struct gw_reader *reader);

/* False at the end of the stream, or at the first damaged record. Values are known to decode within their bounds. */
bool gw_reader_next(struct gw_reader *reader, struct gw_record *record);
/* Lets go of the pages that looking at earlier records has brought back in. They come again when they are needed. */
void gw_reader_shed(const struct gw_reader *reader);
bool gw_reader_damaged(const struct gw_reader *reader);

/* Fills `fields`, one for each of the layout's. False if the values are cut short. */
bool gw_unpack(const struct gw_layout *layout, struct gw_packed values, struct gw_field fields[GW_MAX_FIELDS]);

/* Takes the next item off a list; 0 once it is empty. */
uint64_t gw_field_take(struct gw_field *list);

/* The position of the field with this name, or -1. */
int gw_layout_find(const struct gw_layout *layout, const char *name);

#endif
