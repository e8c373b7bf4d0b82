#include "trace/reader.h"
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Times beyond this, some 70 years, are damage. The bound lets sums of a few times stay within 64 bits. */
#define LATEST_NS (INT64_MAX / 4)
/* Pages that have been read are given back in steps of this size, so that a large trace is not resident whole. */
enum { RELEASE_STEP_BYTES = 1 << 20 };

struct gw_reader {
    uint8_t *start;
    size_t size_bytes, offset, released_bytes;
    bool damaged;
    struct gw_layout **layouts; /* by schema id */
    uint32_t layout_count;
};

static inline const uint8_t *take_number(const uint8_t *in, const uint8_t *end, uint64_t *number)
{
    uint64_t value = 0;
    if (in != end && *in < 0x80) {
        *number = *in;
        return in + 1;
    }
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    /* Nearly every handle and address takes seven bytes. They are gathered at once. */
    if (end && end - in >= (ptrdiff_t)sizeof value) {
        uint64_t word;
        memcpy(&word, in, sizeof word);
        if ((word & 0x80808080808080) == 0x808080808080) {
            word = (word & 0x007f007f007f007f) | (word & 0x00007f007f007f00) >> 1;
            word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
            *number = (word & 0xfffffff) | word >> 32 << 28;
            return in + 7;
        }
    }
#endif
    for (unsigned shift = 0; in != end && shift < 64; shift += 7) {
        value |= (uint64_t)(*in & 0x7f) << shift;
        if (*in++ < 0x80) {
            *number = value;
            return in;
        }
    }
    return NULL;
}

uint64_t gw_field_take(struct gw_field *list)
{
    if (!list->items || list->number == 0)
        return 0;
    uint64_t item = 0;
    list->items = take_number(list->items, NULL, &item); /* gw_unpack has checked the bounds */
    list->number--;
    return item;
}

bool gw_unpack(const struct gw_layout *layout, struct gw_packed values, struct gw_field fields[GW_MAX_FIELDS])
{
    const uint8_t *in = values.bytes, *end = in + values.size_bytes;
    for (unsigned i = 0; i < layout->field_count; i++) {
        struct gw_field *field = &fields[i];
        bool is_text = layout->fields[i].kind == GW_FIELD_TEXT;
        field->items = NULL;
        in = take_number(in, end, &field->number);
        if (!in)
            return false;
        if (!(is_text || layout->fields[i].is_list) || field->number == 0)
            continue;
        field->items = in;
        if (--field->number > (uint64_t)(end - in))
            return false;
        if (is_text)
            in += field->number;
        for (uint64_t left = is_text ? 0 : field->number, item; left; left--) {
            in = take_number(in, end, &item);
            if (!in)
                return false;
        }
    }
    return true;
}

int gw_layout_find(const struct gw_layout *layout, const char *name)
{
    for (unsigned i = 0; i < layout->field_count; i++)
        if (layout->fields[i].name[0] == name[0] && strcmp(layout->fields[i].name, name) == 0)
            return (int)i;
    return -1;
}

static bool parse_fields(struct gw_layout *layout, char *words)
{
    char *state = NULL;
    for (char *word = strtok_r(words, " ", &state); word; word = strtok_r(NULL, " ", &state)) {
        char *colon = strchr(word, ':');
        if (!colon || !colon[1] || layout->field_count == GW_MAX_FIELDS)
            return false;
        *colon = '\0';
        bool is_list = colon[1] != GW_FIELD_TEXT && colon[2] == '*';
        layout->fields[layout->field_count++] = (struct gw_layout_field){word, colon[1], is_list};
    }
    return true;
}

static char *copy_text(char **space, struct gw_field text)
{
    char *copy = memcpy(*space, text.items, text.number);
    *space += text.number + 1;
    return copy;
}

static bool define(struct gw_reader *reader, uint32_t id, struct gw_packed values)
{
    static const struct gw_layout of_schemas = {.field_count = 3,
                                                .fields = {{"api", 'u', 0}, {"name", 's', 0}, {"signature", 's', 0}}};
    struct gw_field fields[GW_MAX_FIELDS] = {{0}};
    if (id >= GW_MAX_SCHEMAS || !gw_unpack(&of_schemas, values, fields) || !fields[1].items || !fields[2].items)
        return false;
    if (id >= reader->layout_count) {
        struct gw_layout **layouts = realloc(reader->layouts, (id + 1) * sizeof *layouts);
        if (!layouts)
            return false;
        memset(layouts + reader->layout_count, 0, (id + 1 - reader->layout_count) * sizeof *layouts);
        reader->layouts = layouts;
        reader->layout_count = id + 1;
    }
    if (reader->layouts[id])
        return false;
    struct gw_layout *layout = calloc(1, sizeof *layout + fields[1].number + 2 * fields[2].number + 3);
    if (!layout)
        return false;
    reader->layouts[id] = layout;
    char *space = (char *)(layout + 1);
    layout->api = fields[0].number < GW_API_COUNT ? (enum gw_api)fields[0].number : GW_API_NONE;
    layout->name = copy_text(&space, fields[1]);
    layout->signature = copy_text(&space, fields[2]);
    return parse_fields(layout, copy_text(&space, fields[2]));
}

/* The end is read first: the writer stores it last. */
static bool decode_call(uint8_t *at, struct gw_record *record)
{
    struct gw_call_record *call = (struct gw_call_record *)at;
    record->end_ns = atomic_load_explicit(&call->end_ns, memory_order_acquire);
    if (record->type == GW_RECORD_CALL) {
        record->stack = call->stack;
        record->status = record->end_ns ? call->status : 0;
        record->result = record->end_ns ? call->result : 0;
        return true;
    }
    uint64_t stack = 0;
    const uint8_t *end = record->values.bytes + record->values.size_bytes;
    const uint8_t *values = take_number(record->values.bytes, end, &stack);
    record->type = GW_RECORD_CALL;
    record->stack = (uint32_t)stack;
    record->status = record->end_ns ? (int32_t)call->schema >> GW_BRIEF_STATUS_SHIFT : 0;
    record->values = (struct gw_packed){values, values ? end - values : 0};
    return values != NULL;
}

/* The brief call that a repeated one stands for, and its size; NULL if there is none. */
static const uint8_t *find_original(const struct gw_reader *reader, const uint8_t *at, uint32_t *size_bytes)
{
    if (*size_bytes != GW_BRIEF_CALL_BYTES)
        return NULL;
    size_t back_bytes = ((const struct gw_fact_record *)at)->schema % GW_MAX_SCHEMAS * (size_t)GW_RECORD_ALIGNMENT;
    if (back_bytes > (size_t)(at - reader->start))
        return NULL;
    uint32_t head = ((const struct gw_fact_record *)(at - back_bytes))->head;
    *size_bytes = head >> 8;
    return (head & 0xff) == GW_RECORD_BRIEF_CALL && *size_bytes <= back_bytes ? at - back_bytes : NULL;
}

static bool decode(struct gw_reader *reader, uint8_t *at, uint32_t size_bytes, struct gw_record *record)
{
    bool is_brief = record->type >= GW_RECORD_BRIEF_CALL, is_call = is_brief || record->type == GW_RECORD_CALL;
    const uint8_t *original = record->type == GW_RECORD_REPEATED_CALL ? find_original(reader, at, &size_bytes) : at;
    size_t fixed_bytes = is_brief  ? GW_BRIEF_CALL_BYTES
                         : is_call ? sizeof(struct gw_call_record)
                                   : sizeof(struct gw_fact_record);
    if (!original || size_bytes < fixed_bytes)
        return false;
    uint32_t schema = ((const struct gw_fact_record *)original)->schema;
    uint32_t id = is_brief ? schema % GW_MAX_SCHEMAS : schema;
    record->values = (struct gw_packed){original + fixed_bytes, size_bytes - fixed_bytes};
    if (record->type == GW_RECORD_SCHEMA)
        return define(reader, id, record->values);
    if (id >= reader->layout_count || !reader->layouts[id] || (is_call && !decode_call(at, record)))
        return false;
    record->layout = reader->layouts[id];
    record->time_ns = ((const struct gw_fact_record *)at)->time_ns;
    struct gw_field fields[GW_MAX_FIELDS];
    return record->time_ns >= 0 && record->time_ns < LATEST_NS && record->end_ns < LATEST_NS &&
           (record->end_ns == 0 || record->end_ns >= record->time_ns) &&
           gw_unpack(record->layout, record->values, fields);
}

bool gw_reader_next(struct gw_reader *reader, struct gw_record *record)
{
    if (reader->offset - reader->released_bytes >= 2 * (size_t)RELEASE_STEP_BYTES) {
        madvise(reader->start + reader->released_bytes, RELEASE_STEP_BYTES, MADV_DONTNEED);
        reader->released_bytes += RELEASE_STEP_BYTES;
    }
    while (!reader->damaged && reader->size_bytes - reader->offset >= GW_RECORD_ALIGNMENT) {
        uint8_t *at = reader->start + reader->offset;
        uint32_t head = atomic_load_explicit((_Atomic uint32_t *)at, memory_order_acquire), size_bytes = head >> 8;
        if (head == 0)
            return false;
        *record = (struct gw_record){.type = head & 0xff};
        reader->damaged = size_bytes == 0 || size_bytes % GW_RECORD_ALIGNMENT || record->type == GW_RECORD_END ||
                          record->type > GW_RECORD_REPEATED_CALL || size_bytes > reader->size_bytes - reader->offset ||
                          (record->type != GW_RECORD_PADDING && !decode(reader, at, size_bytes, record));
        reader->offset += size_bytes;
        if (!reader->damaged && record->type >= GW_RECORD_CALL)
            return true;
    }
    return false;
}

void gw_reader_shed(const struct gw_reader *reader)
{
    if (reader->released_bytes)
        madvise(reader->start, reader->released_bytes, MADV_DONTNEED);
}

bool gw_reader_damaged(const struct gw_reader *reader)
{
    return reader->damaged;
}

static enum gw_open_result map_stream(int fd, struct gw_reader *reader)
{
    static const struct gw_file_header unwritten;
    struct stat about;
    struct gw_file_header header = unwritten;
    if (fstat(fd, &about) != 0)
        return GW_OPEN_FAILED;
    if (!S_ISREG(about.st_mode) || read(fd, &header, sizeof header) < 0)
        return GW_OPEN_NOT_A_STREAM;
    if (memcmp(&header, &unwritten, sizeof header) == 0)
        return GW_OPEN_OK; /* its writer died, or found no room, before the first record */
    if (memcmp(header.magic, GW_MAGIC, sizeof header.magic) != 0 || about.st_size < (off_t)sizeof header)
        return GW_OPEN_NOT_A_STREAM;
    if (header.version > GW_FORMAT_VERSION)
        return GW_OPEN_NEWER_VERSION;
    void *start = mmap(NULL, about.st_size, PROT_READ, MAP_SHARED, fd, 0);
    if (start == MAP_FAILED)
        return GW_OPEN_FAILED;
    *reader = (struct gw_reader){.start = start, .size_bytes = about.st_size, .offset = sizeof header};
    return GW_OPEN_OK;
}

enum gw_open_result gw_reader_open(const char *path, struct gw_reader **reader)
{
    *reader = NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return GW_OPEN_FAILED;
    struct gw_reader *opened = calloc(1, sizeof *opened);
    enum gw_open_result result = opened ? map_stream(fd, opened) : GW_OPEN_FAILED;
    int error = errno;
    close(fd);
    if (result == GW_OPEN_OK)
        *reader = opened;
    else
        free(opened);
    errno = error;
    return result;
}

void gw_reader_close(struct gw_reader *reader)
{
    if (!reader)
        return;
    for (uint32_t id = 0; id < reader->layout_count; id++)
        free(reader->layouts[id]);
    if (reader->start)
        munmap(reader->start, reader->size_bytes);
    free(reader->layouts);
    free(reader);
}
