file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(part ${parts})
  get_filename_component(folder ${part} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

add_executable(tidemark main.cpp)
target_link_libraries(tidemark PRIVATE tidemark_commands)
