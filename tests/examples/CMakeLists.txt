# Each example must succeed and print exactly NAME.txt. It is given the name of a file that it may write.

add_dependencies(test_programs examples)
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_test(NAME examples_${name}
    COMMAND sh -c "\"$0\" ${name}.rks > ${name}.out && diff \"$1\" ${name}.out"
            $<TARGET_FILE:${name}> ${CMAKE_CURRENT_SOURCE_DIR}/${name}.txt)
endforeach()
