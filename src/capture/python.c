#include "capture/python.h"
#include "capture/hash.h"
#include <string.h>

enum { FIRST_INTERNAL_OWNER = 3, POINTER_TAG_BITS = 3, INSTRUCTION_BYTES = 2, HASHED_TABLE_BYTES = 128 };

static const char *pointer_at(const char *object, size_t offset)
{
    const char *pointer;
    memcpy(&pointer, object + offset, sizeof pointer);
    return pointer;
}

static int32_t int_at(const char *object, size_t offset)
{
    int32_t number;
    memcpy(&number, object + offset, sizeof number);
    return number;
}

/* While the interpreter shuts down, it frees the frames of daemon threads that are still running. */
static bool is_finalizing(void)
{
    return Py_IsFinalizing ? Py_IsFinalizing() : _Py_IsFinalizing();
}

bool gw_python_begin(struct gw_python_walk *walk)
{
    const struct gw_python_layout *layout = PyCode_Type ? gw_python_layout() : NULL;
    const char *thread = layout && !is_finalizing() ? PyGILState_GetThisThreadState() : NULL;
    const char *frame = thread ? pointer_at(thread, layout->thread_frame) : NULL;
    if (frame && (layout->minor_version == 11 || layout->minor_version == 12))
        frame = pointer_at(frame, layout->cframe_frame);
    *walk = (struct gw_python_walk){.layout = layout, .next_frame = frame};
    return frame != NULL;
}

static ptrdiff_t instruction_index(const struct gw_python_layout *layout, const char *frame, const char *code)
{
    if (layout->minor_version == 10)
        return int_at(frame, layout->frame_instruction);
    const char *first = code + layout->code_instructions;
    int32_t copy = layout->code_copies ? int_at(frame, layout->frame_copy_index) : 0;
    if (copy > 0)
        first = pointer_at(pointer_at(code, layout->code_copies), sizeof(size_t) + copy * sizeof(char *));
    return (pointer_at(frame, layout->frame_instruction) - first) / INSTRUCTION_BYTES;
}

bool gw_python_next(struct gw_python_walk *walk)
{
    const struct gw_python_layout *layout = walk->layout;
    while (walk->next_frame && !is_finalizing()) {
        const char *frame = walk->next_frame;
        walk->next_frame = pointer_at(frame, layout->frame_previous);
        if (layout->frame_owner && frame[layout->frame_owner] >= FIRST_INTERNAL_OWNER)
            continue;
        const char *code = (const char *)((uintptr_t)pointer_at(frame, layout->frame_code) & ~POINTER_TAG_BITS);
        if (!code || pointer_at(code, layout->object_type) != PyCode_Type)
            continue;
        walk->code = code;
        walk->instruction = instruction_index(layout, frame, code);
        return true;
    }
    return false;
}

struct span {
    const uint8_t *bytes;
    size_t count, item_bytes;
};

static struct span text_at(const struct gw_python_walk *walk, size_t offset)
{
    const struct gw_python_layout *layout = walk->layout;
    const char *text = pointer_at(walk->code, offset);
    unsigned state = int_at(text, layout->text_state) >> (layout->free_threaded && layout->minor_version >= 14 ? 8 : 2);
    bool is_compact = state & 8, is_ascii = state & 16;
    size_t data = layout->text_ascii_data + (is_ascii ? 0 : layout->minor_version < 12 ? 24 : 16);
    return (struct span){(const uint8_t *)text + data, is_compact ? (size_t)pointer_at(text, layout->text_length) : 0,
                         state & 7};
}

static struct span line_table(const struct gw_python_walk *walk)
{
    const char *table = pointer_at(walk->code, walk->layout->code_line_table);
    return (struct span){(const uint8_t *)table + walk->layout->bytes_data,
                         (size_t)pointer_at(table, walk->layout->bytes_size), 1};
}

__attribute__((noinline)) static uint64_t hash_contents(const struct gw_python_walk *walk, int32_t first_line)
{
    const struct gw_python_layout *layout = walk->layout;
    struct span table = line_table(walk), function = text_at(walk, layout->code_function);
    struct span name = text_at(walk, layout->code_file);
    const uint64_t parts[] = {
        XXH3_64bits(name.bytes, name.count * name.item_bytes),
        XXH3_64bits(function.bytes, function.count * function.item_bytes),
        XXH3_64bits(table.bytes, table.count < HASHED_TABLE_BYTES ? table.count : HASHED_TABLE_BYTES),
        table.count << 32 | (uint32_t)first_line};
    return XXH3_64bits(parts, sizeof parts);
}

/* A function in a file lives long, and is known by its addresses, which saves reading what they point to. The code of
 * a module, or that made by `exec`, dies young and leaves its addresses to the next. */
uint64_t gw_python_code_hash(struct gw_python_walk *walk)
{
    const struct gw_python_layout *layout = walk->layout;
    const char *file = pointer_at(walk->code, layout->code_file);
    int32_t first_line = int_at(walk->code, layout->code_first_line);
    if (file != walk->last_file) {
        walk->in_real_file = text_at(walk, layout->code_file).bytes[0] == '/';
        walk->last_file = file;
    }
    if (!walk->in_real_file || first_line <= 1)
        return hash_contents(walk, first_line);
    return gw_hash_pair((uintptr_t)walk->code, (uintptr_t)file, first_line) ^
           gw_hash_pair((uintptr_t)pointer_at(walk->code, layout->code_function),
                        (uintptr_t)pointer_at(walk->code, layout->code_line_table), 0);
}

__attribute__((flatten)) uint64_t gw_python_stack_hash(struct gw_python_walk walk, uint64_t before)
{
    for (unsigned seen = 0; seen < GW_MAX_PYTHON_FRAMES && gw_python_next(&walk); seen++)
        before = gw_hash_pair(gw_python_code_hash(&walk), walk.instruction, before);
    return before;
}

/* In 3.10 the table is pairs: bytes of instructions, and the change of line. */
static int64_t line_from_pairs(struct span table, int64_t line, ptrdiff_t instruction)
{
    ptrdiff_t end_byte = 0;
    for (size_t i = 0; i + 1 < table.count; i += 2) {
        int8_t step = (int8_t)table.bytes[i + 1];
        end_byte += table.bytes[i];
        line += step == INT8_MIN ? 0 : step;
        if (instruction * INSTRUCTION_BYTES < end_byte)
            return step == INT8_MIN ? 0 : line;
    }
    return 0;
}

static int64_t signed_varint(struct span table, size_t at)
{
    uint64_t number = 0;
    for (unsigned shift = 0; at < table.count && shift < 36; at++, shift += 6) {
        number |= (uint64_t)(table.bytes[at] & 63) << shift;
        if (!(table.bytes[at] & 64))
            break;
    }
    return number & 1 ? -(int64_t)(number >> 1) : (int64_t)(number >> 1);
}

/* From 3.11 an entry starts at each byte whose top bit is set, which holds its form and its count of instructions. */
static int64_t line_from_entries(struct span table, int64_t line, ptrdiff_t instruction)
{
    enum { FIRST_ONE_LINE_FORM = 10, NO_COLUMNS_FORM = 13, NO_LOCATION_FORM = 15 };
    ptrdiff_t end = 0;
    for (size_t i = 0; i < table.count; i++) {
        if (!(table.bytes[i] & 0x80))
            continue;
        int form = table.bytes[i] >> 3 & 15;
        if (form >= FIRST_ONE_LINE_FORM && form != NO_LOCATION_FORM)
            line += form < NO_COLUMNS_FORM ? form - FIRST_ONE_LINE_FORM : signed_varint(table, i + 1);
        end += (table.bytes[i] & 7) + 1;
        if (instruction < end)
            return form == NO_LOCATION_FORM ? 0 : line;
    }
    return 0;
}

uint32_t gw_python_line(const struct gw_python_walk *walk)
{
    int64_t line = int_at(walk->code, walk->layout->code_first_line);
    if (walk->instruction >= 0)
        line = (walk->layout->minor_version == 10 ? line_from_pairs : line_from_entries)(line_table(walk), line,
                                                                                         walk->instruction);
    return line > 0 ? (uint32_t)line : 0;
}

static void write_utf8(struct span source, char *text, size_t size_bytes)
{
    enum { LONGEST_BYTES = 4, ESCAPED_BYTES = 0xdc00 }; /* how Python holds the bytes of a path that is no UTF-8 */
    size_t used = 0;
    for (size_t i = 0; i < source.count && used + LONGEST_BYTES < size_bytes; i++) {
        uint32_t point = source.item_bytes == 1   ? source.bytes[i]
                         : source.item_bytes == 2 ? ((const uint16_t *)source.bytes)[i]
                                                  : ((const uint32_t *)source.bytes)[i];
        unsigned tail = point < 0x80 || (point & ~0xffU) == ESCAPED_BYTES ? 0
                        : point < 0x800                                   ? 1
                        : point < 0x10000                                 ? 2
                                                                          : 3;
        text[used++] = (char)(tail ? 0xff80U >> tail | point >> 6 * tail : point);
        while (tail--)
            text[used++] = (char)(0x80 | (point >> 6 * tail & 63));
    }
    text[used] = '\0';
}

void gw_python_file(const struct gw_python_walk *walk, char *text, size_t size_bytes)
{
    write_utf8(text_at(walk, walk->layout->code_file), text, size_bytes);
}

void gw_python_function(const struct gw_python_walk *walk, char *text, size_t size_bytes)
{
    write_utf8(text_at(walk, walk->layout->code_function), text, size_bytes);
}
