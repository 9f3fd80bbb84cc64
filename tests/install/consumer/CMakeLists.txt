# A user's project, which finds raykiln installed or, given REPOSITORY, fetches it.

cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES C)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(raykiln GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(raykiln)
else()
  find_package(raykiln 0.1 REQUIRED)
endif()

add_executable(with_shared main.c)
target_link_libraries(with_shared PRIVATE raykiln::raykiln)
add_executable(with_static main.c)
target_link_libraries(with_static PRIVATE raykiln::raykiln_static)

file(GENERATE OUTPUT device_includes.txt
     CONTENT "$<TARGET_PROPERTY:raykiln::raykiln_cuda_device,INTERFACE_INCLUDE_DIRECTORIES>")
