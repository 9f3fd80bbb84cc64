# The library carries the headers that shaders include, so that compiling them needs no installed files.

set(carried_headers status context build trace query pipeline picture
                   shader shader_declarations shader_interface shader_math)
set(header_paths "")
set(definitions "")
set(entries "")
foreach(name ${carried_headers})
  set(path ${PROJECT_SOURCE_DIR}/include/raykiln/${name}.h)
  list(APPEND header_paths ${path})
  string(APPEND definitions "__asm__(\".pushsection .rodata; ${name}_text: "
         ".incbin \\\"${path}\\\"; .byte 0; .popsection\");\n"
         "extern const char ${name}_text[] __attribute__((visibility(\"hidden\")));\n")
  string(APPEND entries "{\"raykiln/${name}.h\", ${name}_text}, ")
endforeach()
set(embedded ${PROJECT_BINARY_DIR}/shader_headers.c)
file(CONFIGURE OUTPUT ${embedded} CONTENT "#include \"pipeline/compile.h\"\n${definitions}
const rk_embedded_file rk_shader_headers[] = {${entries}{0, 0}};\n")
set_source_files_properties(${embedded} PROPERTIES OBJECT_DEPENDS "${header_paths}")
target_sources(raykiln_objects PRIVATE ${embedded})

# The GPU's half of a pipeline, in the two forms that runtime.cu describes.
function(raykiln_embed_pipeline_runtime)
  if(RAYKILN_KERNEL_SOURCES)
    set(runtime ${PROJECT_SOURCE_DIR}/src/pipeline/runtime.cu)
    set(fusable ${PROJECT_SOURCE_DIR}/src/pipeline/runtime_fusable.cu)
  endif()
  list(APPEND RAYKILN_NVCC_FLAGS -rdc=true --maxrregcount=72)
  raykiln_embed_kernels(raykiln_objects rk_pipeline_images ${runtime})
  list(FILTER RAYKILN_NVCC_FLAGS EXCLUDE REGEX "^-gencode|^--maxrregcount")
  foreach(architecture 75 80 90) # Each has instructions that the kernels use, and the one before lacks.
    list(APPEND RAYKILN_NVCC_FLAGS -gencode=arch=compute_${architecture},code=lto_${architecture})
  endforeach()
  raykiln_embed_kernels(raykiln_objects rk_fusable_images ${fusable})
endfunction()
raykiln_embed_pipeline_runtime()
