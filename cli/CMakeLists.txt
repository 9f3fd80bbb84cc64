# The command line, build/raykiln. All but main.c is a library, so that tests can call its parts.

find_package(PNG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET GLOBAL jansson)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(raykiln_commands STATIC ${sources})
target_link_libraries(raykiln_commands PUBLIC raykiln_import PkgConfig::jansson PRIVATE PNG::PNG)

add_executable(raykiln_cli main.c)
set_target_properties(raykiln_cli PROPERTIES OUTPUT_NAME raykiln)
target_link_libraries(raykiln_cli PRIVATE raykiln_commands)
if(WIN32)
  target_sources(raykiln_cli PRIVATE windows.rc)
endif()
