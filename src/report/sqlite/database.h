/* A new SQLite database that is filled row by row, then copied to a stream. After an error, it ignores further rows. */
#ifndef GW_REPORT_SQLITE_DATABASE_H
#define GW_REPORT_SQLITE_DATABASE_H

#include "base/memory.h"
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct gw_database;

struct gw_cell {
    int64_t number;
    const char *text; /* if not NULL, in place of the number */
    bool is_null;
};

/* Makes the tables. It lives in a nameless file in TMPDIR, because SQLite cannot write to a pipe. */
struct gw_database *gw_database_open(const char *tables_sql);
/* `table` is a constant. */
void gw_database_insert(struct gw_database *database, const char *table, const struct gw_cell *cells, size_t count);
/* Runs the last statements, and writes the database out. Returns NULL, or a sentence for the caller to free. */
char *gw_database_close(struct gw_database *database, const char *last_sql, FILE *out);

#define GW_INSERT(database, table, ...)                                                                                \
    gw_database_insert(database, table, (const struct gw_cell[]){__VA_ARGS__},                                         \
                       GW_LENGTH(((const struct gw_cell[]){__VA_ARGS__})))

#endif
