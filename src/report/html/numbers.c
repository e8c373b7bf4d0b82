#include "report/html/numbers.h"
#include "base/memory.h"
#include <string.h>
#include <zlib.h>

/* A full block of deflated bytes is whole groups of three, so only the last needs padding. */
enum { PLAIN_BYTES = 1 << 16, DEFLATED_BYTES = 3 << 14, MAX_VARINT_BYTES = 10, LEVEL = 2 };

struct gw_numbers {
    FILE *out;
    z_stream stream;
    size_t plain_count;
    uint8_t plain[PLAIN_BYTES], deflated[DEFLATED_BYTES];
};

struct gw_numbers *gw_numbers_open(FILE *out)
{
    struct gw_numbers *numbers = gw_alloc(1, sizeof *numbers);
    numbers->out = out;
    if (deflateInit(&numbers->stream, LEVEL) != Z_OK)
        gw_out_of_memory();
    numbers->stream.next_out = numbers->deflated;
    numbers->stream.avail_out = DEFLATED_BYTES;
    return numbers;
}

static void write_base64(struct gw_numbers *numbers)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t count = DEFLATED_BYTES - numbers->stream.avail_out;
    memset(numbers->deflated + count, 0, (3 - count % 3) % 3);
    for (size_t at = 0; at < count; at += 3) {
        uint32_t group = numbers->deflated[at] << 16 | numbers->deflated[at + 1] << 8 | numbers->deflated[at + 2];
        for (size_t digit = 0; digit < 4; digit++)
            putc_unlocked(digit > count - at ? '=' : digits[group >> (18 - 6 * digit) & 63], numbers->out);
    }
    numbers->stream.next_out = numbers->deflated;
    numbers->stream.avail_out = DEFLATED_BYTES;
}

static void drain(struct gw_numbers *numbers, int flush)
{
    numbers->stream.next_in = numbers->plain;
    numbers->stream.avail_in = numbers->plain_count;
    while (deflate(&numbers->stream, flush) != Z_STREAM_END && !numbers->stream.avail_out)
        write_base64(numbers);
    numbers->plain_count = 0;
}

void gw_numbers_put(struct gw_numbers *numbers, const int64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (numbers->plain_count + MAX_VARINT_BYTES > PLAIN_BYTES)
            drain(numbers, Z_NO_FLUSH);
        uint64_t rest = values[i] < 0 ? ~((uint64_t)values[i] << 1) : (uint64_t)values[i] << 1;
        for (; rest >= 0x80; rest >>= 7)
            numbers->plain[numbers->plain_count++] = rest | 0x80;
        numbers->plain[numbers->plain_count++] = rest;
    }
}

void gw_numbers_close(struct gw_numbers *numbers)
{
    drain(numbers, Z_FINISH);
    write_base64(numbers);
    deflateEnd(&numbers->stream);
    free(numbers);
}
