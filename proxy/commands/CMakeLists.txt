find_package(CLI11 REQUIRED)

tidemark_library(tidemark_commands .)
# CLI11 is slow to optimise, and runs once.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_compile_definitions(tidemark_commands PRIVATE TIDEMARK_VERSION="${PROJECT_VERSION}")
target_link_libraries(tidemark_commands PRIVATE CLI11::CLI11 tidemark_outbox tidemark_config tidemark_core tidemark_verify
                                                tidemark_observe tidemark_protocol)
