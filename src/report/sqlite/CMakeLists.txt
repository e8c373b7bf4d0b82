find_package(SQLite3 REQUIRED)
target_link_libraries(gpuwhy_core PUBLIC SQLite::SQLite3)
gpuwhy_embed(gpuwhy_core gw_sqlite_tables ${CMAKE_CURRENT_LIST_DIR}/tables.sql)
gpuwhy_embed(gpuwhy_core gw_sqlite_indexes ${CMAKE_CURRENT_LIST_DIR}/indexes.sql)
