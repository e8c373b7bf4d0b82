/* Where the running CPython keeps its frames. gpuwhy is built without Python's headers, and serves every version. */
#ifndef GW_CAPTURE_PYTHON_LAYOUT_H
#define GW_CAPTURE_PYTHON_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

/* Offsets in bytes. */
struct gw_python_layout {
    unsigned minor_version;
    bool free_threaded;
    uint32_t thread_frame, cframe_frame; /* the second is a further step, in 3.11 and 3.12 only */
    uint32_t frame_previous, frame_code, frame_instruction, frame_owner;
    uint32_t code_file, code_function, code_line_table, code_first_line, code_instructions;
    uint32_t object_type, bytes_size, bytes_data, text_state, text_length, text_ascii_data;
    uint32_t frame_copy_index, code_copies; /* 0 unless each thread runs its own copy of the instructions */
};

/* NULL in a process without CPython, or with a version or a build that gpuwhy does not know. */
const struct gw_python_layout *gw_python_layout(void);

/* The interpreter's own symbols, which are null in any other program. */
extern char PyCode_Type[] __attribute__((weak)), PyType_Type[] __attribute__((weak));
extern void *PyGILState_GetThisThreadState(void) __attribute__((weak));
extern int Py_IsFinalizing(void) __attribute__((weak)), _Py_IsFinalizing(void) __attribute__((weak));

#endif
