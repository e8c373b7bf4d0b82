cmake_minimum_required(VERSION 3.20)
project(gpuwhy VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Says why an OpenCL or CUDA call was slow, why it failed and why it hangs")

option(GPUWHY_WERROR "Treat warnings as errors" OFF)
option(GPUWHY_TESTS "Build the tests" OFF)
set(GPUWHY_SANITIZE "" CACHE STRING "Sanitizers for the gpuwhy program and the unit tests, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_definitions(_GNU_SOURCE)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wstrict-prototypes;-Wmissing-prototypes;-Wvla>")
if(GPUWHY_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-Werror>)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(OpenCL REQUIRED)
include(cmake/Embed.cmake)

foreach(folder src examples bench)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
