# The readers' parts. tests/cli tests whole files through the program.

raykiln_add_tests(${CMAKE_CURRENT_SOURCE_DIR} raykiln_import)
target_link_libraries(import_damage_test PRIVATE reader_harness)
target_link_libraries(import_json_test PRIVATE PkgConfig::jansson)
target_compile_definitions(import_test_helpers PRIVATE SEEDS="${PROJECT_SOURCE_DIR}/tests/fuzz/seeds")
target_link_options(import_allocation_test PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free)

# A locale with a decimal comma, made here because few machines have one installed.
if(EXISTS /usr/share/i18n/locales/de_DE AND NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT de_DE/LC_NUMERIC COMMAND localedef -i de_DE -f ISO-8859-1 ./de_DE)
  target_sources(import_number_test PRIVATE de_DE/LC_NUMERIC)
  set_tests_properties(import_number_test PROPERTIES ENVIRONMENT LOCPATH=${CMAKE_CURRENT_BINARY_DIR})
endif()
