# The tests of the reports use the generator, too.
add_executable(generate_trace generate.c)
target_link_libraries(generate_trace PRIVATE gpuwhy_trace)
set_target_properties(generate_trace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
