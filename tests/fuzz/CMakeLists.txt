# Linked only where the sanitizers include fuzzer-no-link, which takes clang.
add_library(fuzz_trace_objects OBJECT fuzz_trace.c)
target_link_libraries(fuzz_trace_objects PUBLIC gpuwhy_core)
if(GPUWHY_SANITIZE MATCHES fuzzer)
  add_executable(fuzz_trace)
  target_link_libraries(fuzz_trace PRIVATE fuzz_trace_objects gpuwhy_core)
  target_link_options(fuzz_trace PRIVATE -fsanitize=fuzzer)
endif()
