# Compiles each src/cuda/kernels/*.cu to a fat binary, and embeds them in the library. Without nvcc there are
# none, and asking for a GPU says so.

option(RAYKILN_CUDA "Embed CUDA kernels, if nvcc is found; only on Linux" ${UNIX})
set(RAYKILN_CUDA_ARCHITECTURES "75;80;90" CACHE STRING
    "GPUs that get machine code. Later ones compile the PTX of the last when a context is first made")
find_program(RAYKILN_NVCC nvcc HINTS ENV CUDA_PATH ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES bin)

set(RAYKILN_KERNEL_SOURCES "")
if(RAYKILN_CUDA AND RAYKILN_NVCC)
  file(GLOB RAYKILN_KERNEL_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cuda/kernels/*.cu)
elseif(RAYKILN_CUDA)
  message(STATUS "Leaving out the CUDA kernels, which need nvcc")
endif()

# Hits equal the CPU's only with contraction off. Division and denormals are IEEE by default.
set(RAYKILN_NVCC_FLAGS -std=c++17 --fmad=false -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src)
if(RAYKILN_WERROR)
  list(APPEND RAYKILN_NVCC_FLAGS -Werror=all-warnings)
endif()
list(GET RAYKILN_CUDA_ARCHITECTURES -1 latest)
list(APPEND RAYKILN_NVCC_FLAGS -gencode=arch=compute_${latest},code=compute_${latest})
foreach(architecture ${RAYKILN_CUDA_ARCHITECTURES})
  if(RAYKILN_SANITIZE AND NOT architecture EQUAL latest)
    continue() # It checks host code, and one architecture is quicker to make.
  endif()
  list(APPEND RAYKILN_NVCC_FLAGS -gencode=arch=compute_${architecture},code=sm_${architecture})
endforeach()

# Gives `target` the C array `symbol`: a fat binary for each further argument, then NULL. `symbol`_names
# has their files' names, without folder or extension.
function(raykiln_embed_kernels target symbol)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${symbol})
  set(images "")
  set(definitions "")
  set(entries "")
  set(names "")
  foreach(source ${ARGN})
    get_filename_component(name ${source} NAME_WE)
    set(image ${folder}/${name}.fatbin)
    add_custom_command(OUTPUT ${image} DEPENDS ${source} DEPFILE ${image}.d VERBATIM
      COMMAND ${RAYKILN_NVCC} ${RAYKILN_NVCC_FLAGS} -fatbin -Xfatbin=-compress-all -MD -MF ${image}.d -o ${image} ${source}
      COMMENT "Compiling CUDA kernels ${name}.cu")
    list(APPEND images ${image})
    string(APPEND definitions "__asm__(\".pushsection .rodata; .balign 16; ${name}_image: "
           ".incbin \\\"${image}\\\"; .popsection\");\n"
           "extern const char ${name}_image[] __attribute__((visibility(\"hidden\")));\n")
    string(APPEND entries "${name}_image, ")
    string(APPEND names "\"${name}\", ")
  endforeach()
  string(APPEND definitions "const char *const ${symbol}_names[] = {${names}0};\n")
  file(CONFIGURE OUTPUT ${folder}/images.c CONTENT "${definitions}const void *const ${symbol}[] = {${entries}0};\n")
  set_source_files_properties(${folder}/images.c PROPERTIES OBJECT_DEPENDS "${images}")
  target_sources(${target} PRIVATE ${folder}/images.c)
endfunction()

raykiln_embed_kernels(raykiln_objects rk_cuda_images ${RAYKILN_KERNEL_SOURCES})
foreach(library raykiln raykiln_static)
  target_link_libraries(${library} PUBLIC ${CMAKE_DL_LIBS})
endforeach()

# For programs that include raykiln/cuda_device.h.
add_library(raykiln_cuda_device INTERFACE)
target_include_directories(raykiln_cuda_device INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
target_compile_options(raykiln_cuda_device INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
