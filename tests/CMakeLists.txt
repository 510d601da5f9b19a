# Tests spend their time waiting for servers, so optimising them only slows the build.
add_compile_options(-O0)

add_library(test_main STATIC main.cpp)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt unit/*/CMakeLists.txt)
# The harness comes first, because it defines the function that registers the others.
list(PREPEND suites ${CMAKE_CURRENT_SOURCE_DIR}/support/CMakeLists.txt)
list(REMOVE_DUPLICATES suites)
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
