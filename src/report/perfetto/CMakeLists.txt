# Static, so that a build can be copied to a machine that has no protobuf-c.
find_library(PROTOBUF_C_LIBRARY NAMES libprotobuf-c.a protobuf-c REQUIRED)
find_program(PROTOC_C protoc-c REQUIRED)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/perfetto)
file(MAKE_DIRECTORY ${generated})
add_custom_command(OUTPUT ${generated}/trace.pb-c.c ${generated}/trace.pb-c.h
  DEPENDS ${CMAKE_CURRENT_LIST_DIR}/trace.proto
  COMMAND ${PROTOC_C} --proto_path=${CMAKE_CURRENT_LIST_DIR} --c_out=${generated} trace.proto)
target_sources(gpuwhy_core PRIVATE ${generated}/trace.pb-c.c)
target_include_directories(gpuwhy_core SYSTEM PRIVATE ${generated})
target_link_libraries(gpuwhy_core PUBLIC ${PROTOBUF_C_LIBRARY})
