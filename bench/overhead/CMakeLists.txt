add_executable(bench_launches launches.c)
target_link_libraries(bench_launches PRIVATE OpenCL::OpenCL Threads::Threads)
gpuwhy_embed(bench_launches launches_source launches.cl)
set_target_properties(bench_launches PROPERTIES OUTPUT_NAME launches RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(null_driver MODULE null_driver.c)
target_include_directories(null_driver SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
set_target_properties(null_driver PROPERTIES C_VISIBILITY_PRESET hidden)
