/* The program's source files, as they are on this machine now. */
#ifndef GW_REPORT_SOURCE_H
#define GW_REPORT_SOURCE_H

#include "model/model.h"

/* Starts zeroed. It keeps the last file that was asked for, so ask for one file's lines together. */
struct gw_source_file {
    const char *path;
    GW_VECTOR(char *) lines;
    int64_t modified_ns;
};

/* A frame's file's line, counted from 1, with tabs as spaces and no line end. NULL if there is none. */
const char *gw_source_line(struct gw_source_file *source, const struct gw_frame *frame, int64_t line);
/* Whether the file last asked for is newer than the frame's module, so that its lines may have moved. */
bool gw_source_is_newer(const struct gw_source_file *source, const struct gw_model *model,
                        const struct gw_frame *frame);
void gw_source_close(struct gw_source_file *source);

#endif
