#include "report/sqlite/database.h"
#include "base/string.h"
#include "base/vector.h"
#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <string.h>
#include <unistd.h>

struct insertion {
    const char *table;
    sqlite3_stmt *statement;
};

struct gw_database {
    sqlite3 *connection;
    int fd;
    const char *folder;
    char *error;
    GW_VECTOR(struct insertion) insertions;
};

static void fail(struct gw_database *database, const char *reason)
{
    if (!database->error)
        database->error = gw_format("cannot build the database in %s: %s. TMPDIR names another folder for it.",
                                    database->folder, reason);
}

static void check(struct gw_database *database, int result)
{
    if (result != SQLITE_OK && result != SQLITE_DONE)
        fail(database, sqlite3_errmsg(database->connection));
}

struct gw_database *gw_database_open(const char *tables_sql)
{
    struct gw_database *database = gw_alloc(1, sizeof *database);
    const char *folder = getenv("TMPDIR");
    database->folder = folder && *folder ? folder : "/tmp";
    char *path = gw_format("%s/gpuwhy-XXXXXX", database->folder);
    database->fd = mkostemp(path, O_CLOEXEC);
    if (database->fd < 0) {
        fail(database, strerror(errno));
    } else {
        check(database,
              sqlite3_open_v2(path, &database->connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, "unix-none"));
        if (!database->error)
            check(database, sqlite3_exec(database->connection, tables_sql, NULL, NULL, NULL));
        unlink(path);
    }
    free(path);
    return database;
}

static sqlite3_stmt *statement_for(struct gw_database *database, const char *table, size_t count)
{
    GW_EACH(insertion, database->insertions)
        if (insertion->table == table)
            return insertion->statement;
    struct insertion insertion = {table, NULL};
    struct gw_string sql = {0};
    gw_string_add(&sql, "INSERT INTO %s VALUES (", table);
    for (size_t i = 1; i <= count; i++)
        gw_string_add(&sql, "?%s", i < count ? ", " : ")");
    check(database, sqlite3_prepare_v2(database->connection, sql.text, -1, &insertion.statement, NULL));
    free(sql.text);
    GW_PUSH(database->insertions, insertion);
    return insertion.statement;
}

void gw_database_insert(struct gw_database *database, const char *table, const struct gw_cell *cells, size_t count)
{
    sqlite3_stmt *statement = database->error ? NULL : statement_for(database, table, count);
    if (!statement)
        return;
    for (int i = 0; i < (int)count; i++)
        check(database, cells[i].is_null ? sqlite3_bind_null(statement, i + 1)
                        : cells[i].text  ? sqlite3_bind_text(statement, i + 1, gw_printable(cells[i].text), -1, free)
                                         : sqlite3_bind_int64(statement, i + 1, cells[i].number));
    check(database, sqlite3_step(statement));
    sqlite3_reset(statement);
}

static void copy_out(struct gw_database *database, FILE *out)
{
    char block[1 << 16];
    ssize_t count;
    while ((count = read(database->fd, block, sizeof block)) > 0 && !ferror(out))
        fwrite(block, 1, count, out);
    if (count < 0)
        fail(database, strerror(errno));
}

char *gw_database_close(struct gw_database *database, const char *last_sql, FILE *out)
{
    GW_EACH(insertion, database->insertions)
        sqlite3_finalize(insertion->statement);
    if (!database->error)
        check(database, sqlite3_exec(database->connection, last_sql, NULL, NULL, NULL));
    sqlite3_close(database->connection);
    if (!database->error)
        copy_out(database, out);
    if (database->fd >= 0)
        close(database->fd);
    char *error = database->error;
    free(database->insertions.items);
    free(database);
    return error;
}
