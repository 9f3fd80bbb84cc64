# What a wheel holds beside the Python files: the extension, and the command with the libraries that it needs.

add_custom_target(raykiln_wheel DEPENDS raykiln_python)
install(TARGETS raykiln_python DESTINATION raykiln)

# Their licences ask to go with the libraries.
foreach(package libxxhash-dev libzstd-dev libjansson-dev libpng-dev zlib1g-dev libmeshoptimizer-dev)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION raykiln/licenses RENAME ${package}.txt OPTIONAL)
endforeach()

if(TARGET raykiln_cli)
  add_dependencies(raykiln_wheel raykiln_cli)
  # The older kind of search path also serves the libraries' own needs.
  target_link_options(raykiln_cli PRIVATE LINKER:--disable-new-dtags)
  set_target_properties(raykiln_cli PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS raykiln_cli DESTINATION raykiln_command)
  install(CODE [[
    file(GET_RUNTIME_DEPENDENCIES EXECUTABLES $<TARGET_FILE:raykiln_cli> RESOLVED_DEPENDENCIES_VAR libraries
         PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
    foreach(library ${libraries})
      get_filename_component(name ${library} NAME)
      file(COPY_FILE ${library} "${CMAKE_INSTALL_PREFIX}/raykiln_command/${name}")
    endforeach()]])
endif()
