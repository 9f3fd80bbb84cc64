# The library, static and shared, from one set of objects.

find_package(Threads REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*/*.c)
if(WIN32)
  list(FILTER sources EXCLUDE REGEX "(_posix|/src/api/pipeline(_dispatch)?|/src/pipeline/[^/]*)\\.c$")
else()
  list(FILTER sources EXCLUDE REGEX "_windows\\.c$")
endif()

# A file named for an instruction set is built for it. src/base/isa.c checks the same features.
set(avx2_flags -mavx2 -mfma -mf16c -mbmi -mbmi2 -mlzcnt -mpopcnt)
if(MINGW AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
  # On Windows, GCC keeps wide vectors on a stack that it aligns to only 16 bytes (GCC bug 54412).
  list(APPEND avx2_flags -Wa,-muse-unaligned-vector-move)
endif()
set(avx512_flags ${avx2_flags} -mavx512f -mavx512vl -mavx512bw -mavx512dq -mavx512vbmi -mavx512vbmi2)
set(avx2_processors "x86_64|AMD64")
set(avx512_processors ${avx2_processors})
set(neon_processors "aarch64|arm64|ARM64")
foreach(isa avx2 avx512 neon)
  file(GLOB isa_sources ${PROJECT_SOURCE_DIR}/src/*/*_${isa}.c)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "${${isa}_processors}")
    set_source_files_properties(${isa_sources} PROPERTIES COMPILE_OPTIONS "${${isa}_flags}")
  else()
    list(REMOVE_ITEM sources ${isa_sources})
  endif()
endforeach()

add_library(raykiln_objects OBJECT ${sources})
target_include_directories(raykiln_objects PRIVATE include src ${XXHASH_INCLUDE_DIR} ${ZSTD_INCLUDE_DIR})
target_compile_definitions(raykiln_objects PRIVATE RK_BUILDING_LIBRARY)
set_target_properties(raykiln_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

add_library(raykiln_static STATIC $<TARGET_OBJECTS:raykiln_objects>)
add_library(raykiln SHARED $<TARGET_OBJECTS:raykiln_objects>)
set_target_properties(raykiln PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
foreach(library raykiln raykiln_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME raykiln)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PUBLIC Threads::Threads m
                        PRIVATE $<BUILD_INTERFACE:${ZSTD_LIBRARY}> $<INSTALL_INTERFACE:zstd>)
endforeach()
