#include "capture/python_layout.h"
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

extern const unsigned long Py_Version __attribute__((weak)); /* since 3.11 */
extern const char *Py_GetVersion(void) __attribute__((weak));
extern const uint64_t _PyRuntime[] __attribute__((weak));

enum { OLDEST_MINOR = 10, FIRST_SELF_DESCRIBING_MINOR = 13, NEWEST_MINOR = 15, FINAL_RELEASE = 0xf };
enum { OFFSET_LIMIT = 4096, FREE_THREADED_WORD = 2 };

/* Up to 3.12, the offsets themselves. Later versions publish theirs at the start of _PyRuntime, for debuggers, and
 * these are the positions of the words there. */
/* clang-format off */
static const struct gw_python_layout versions[] = {
    /*          thread  frame            code                     objects                  copies */
    {10, false, 24, 0,  24, 32, 96,  0,  104, 112, 120, 40,   0,  8, 16, 32, 32, 16, 48,   0,  0},
    {11, false, 56, 8,  48, 32, 56, 69,  112, 128, 136, 72, 184,  8, 16, 32, 32, 16, 48,   0,  0},
    {12, false, 56, 0,   8,  0, 56, 70,  112, 128, 136, 68, 192,  8, 16, 32, 32, 16, 40,   0,  0},
    {13, false, 23, 0,  29, 30, 31, 33,   35,  37,  38, 39,  43, 45, 65, 66, 68, 69, 70,   0,  0},
    {14, false, 26, 0,  32, 33, 34, 36,   40,  42,  43, 44,  48, 51, 75, 76, 78, 79, 80,  38, 49},
    {15, false, 26, 0,  40, 41, 42, 44,   48,  50,  51, 52,  56, 59, 87, 88, 90, 91, 92,  46, 57},
};
/* clang-format on */

static struct gw_python_layout layout;
static bool known;

/* 0 for a version that is no final release of Python 3: structures still change before one. */
static unsigned minor_version(void)
{
    if (&Py_Version)
        return Py_Version >> 24 == 3 && (Py_Version >> 4 & 0xf) == FINAL_RELEASE ? Py_Version >> 16 & 0xff : 0;
    const char *text = Py_GetVersion ? Py_GetVersion() : "";
    return strncmp(text, "3.10.", 5) == 0 && strchr(" +", text[strspn(text, "0123456789.")]) ? OLDEST_MINOR : 0;
}

static bool read_published_offsets(void)
{
    if (!_PyRuntime || memcmp(_PyRuntime, "xdebugpy", sizeof *_PyRuntime) != 0)
        return false;
    uint32_t *const offsets[] = {&layout.thread_frame,      &layout.frame_previous,   &layout.frame_code,
                                 &layout.frame_instruction, &layout.frame_owner,      &layout.code_file,
                                 &layout.code_function,     &layout.code_line_table,  &layout.code_first_line,
                                 &layout.code_instructions, &layout.object_type,      &layout.bytes_size,
                                 &layout.bytes_data,        &layout.text_state,       &layout.text_length,
                                 &layout.text_ascii_data,   &layout.frame_copy_index, &layout.code_copies};
    for (size_t i = 0; i < sizeof offsets / sizeof *offsets; i++) {
        uint64_t offset = *offsets[i] ? _PyRuntime[*offsets[i]] : 0;
        if (offset >= OFFSET_LIMIT)
            return false;
        *offsets[i] = offset;
    }
    layout.free_threaded = _PyRuntime[FREE_THREADED_WORD];
    return true;
}

static void identify(void)
{
    if (sizeof(void *) != sizeof(uint64_t) || !PyCode_Type || !PyType_Type || !PyGILState_GetThisThreadState ||
        !(Py_IsFinalizing || _Py_IsFinalizing))
        return;
    unsigned minor = minor_version();
    if (minor < OLDEST_MINOR || minor > NEWEST_MINOR)
        return;
    layout = versions[minor - OLDEST_MINOR];
    if (minor >= FIRST_SELF_DESCRIBING_MINOR && !read_published_offsets())
        return;
    const char *type_of_type; /* lies elsewhere in a build that traces references, and so does all else */
    memcpy(&type_of_type, PyCode_Type + layout.object_type, sizeof type_of_type);
    known = type_of_type == PyType_Type;
}

const struct gw_python_layout *gw_python_layout(void)
{
    static pthread_once_t identified = PTHREAD_ONCE_INIT;
    pthread_once(&identified, identify);
    return known ? &layout : NULL;
}
