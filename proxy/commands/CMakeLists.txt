find_package(CLI11 REQUIRED)

tidemark_library(tidemark_commands .)
# CLI11, Beast and nlohmann-json are slow to optimise, and run once here.
set_source_files_properties(command_line.cpp fetch.cpp status.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_compile_definitions(tidemark_commands PRIVATE TIDEMARK_VERSION="${PROJECT_VERSION}")
target_link_libraries(tidemark_commands PRIVATE CLI11::CLI11 tidemark_check tidemark_outbox tidemark_config tidemark_core tidemark_verify
                                                tidemark_observe tidemark_protocol)
