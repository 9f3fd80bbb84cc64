# Names every missing package at once, before any one of them stops the configuration.

set(missing_packages "")
set(ways_round "")

# Each pair of further arguments is a header and the Debian package that has it.
function(raykiln_need_headers way_round)
  while(ARGN)
    list(POP_FRONT ARGN header package)
    find_path(RAYKILN_FOLDER_OF_${header} ${header})
    mark_as_advanced(RAYKILN_FOLDER_OF_${header})
    if(NOT RAYKILN_FOLDER_OF_${header})
      set(missing_packages "${missing_packages} ${package}")
      set(missing_packages "${missing_packages}" PARENT_SCOPE)
      set(ways_round "${ways_round}${way_round}" PARENT_SCOPE)
    endif()
  endwhile()
endfunction()

raykiln_need_headers("" xxhash.h libxxhash-dev zstd.h libzstd-dev)
if(RAYKILN_COMMAND OR RAYKILN_TOOLS)
  raykiln_need_headers("\nWith -DRAYKILN_COMMAND=OFF -DRAYKILN_TOOLS=OFF (for pip, in the variable CMAKE_ARGS) there is no \
raykiln command, and no need of pkgconf, Jansson, libpng or meshoptimizer."
    jansson.h libjansson-dev png.h libpng-dev meshoptimizer.h libmeshoptimizer-dev)
  find_package(PkgConfig QUIET)
  if(NOT PKG_CONFIG_FOUND)
    string(APPEND missing_packages " pkgconf")
  endif()
endif()
if(RAYKILN_TOOLS)
  raykiln_need_headers("\nWith -DRAYKILN_TOOLS=OFF there are no tests, and no need of cmocka." cmocka.h libcmocka-dev)
endif()
if(RAYKILN_PYTHON)
  find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module)
  if(NOT Python3_Development.Module_FOUND)
    string(APPEND missing_packages " python3-dev")
  endif()
endif()

if(missing_packages)
  message(FATAL_ERROR "Building raykiln needs packages that are not installed. On Debian or Ubuntu, run:\n"
                      "  apt-get install${missing_packages}${ways_round}")
endif()

# A wheel must need no system package, and must not bring a second libzstd.so into a process.
if(SKBUILD)
  find_library(ZSTD_LIBRARY libzstd.a)
endif()
