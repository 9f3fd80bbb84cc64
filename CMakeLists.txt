cmake_minimum_required(VERSION 3.21)
project(raykiln VERSION 0.1.0 LANGUAGES C)

option(RAYKILN_TOOLS "Build the command line, examples, tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(RAYKILN_PYTHON "Build the Python extension" OFF)
option(RAYKILN_WERROR "Treat warnings as errors" OFF)
set(RAYKILN_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Contraction is off so that every compiler and processor rounds alike; wanted FMAs are written out.
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-ffp-contract=off;-fno-math-errno;-fno-strict-aliasing>"
                    "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wstrict-prototypes;-Wno-psabi>")
add_compile_definitions(_GNU_SOURCE)
if(RAYKILN_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-Werror>)
endif()
if(RAYKILN_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C>:-O1;-g1;-fsanitize=${RAYKILN_SANITIZE};-fno-sanitize-recover=all>")
  add_compile_definitions(RK_SANITIZED)
  add_link_options(-fsanitize=${RAYKILN_SANITIZE})
endif()

include(cmake/library.cmake)
include(cmake/cuda.cmake)
include(cmake/pipeline.cmake)

if(RAYKILN_PYTHON)
  find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  add_subdirectory(python)
endif()

if(RAYKILN_TOOLS)
  enable_testing()
  foreach(folder import cli examples tests bench)
    if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
      add_subdirectory(${folder})
    endif()
  endforeach()
endif()
