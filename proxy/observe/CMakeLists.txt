find_package(prometheus-cpp CONFIG REQUIRED)

tidemark_library(tidemark_observe .)
target_compile_definitions(tidemark_observe PRIVATE TIDEMARK_VERSION="${PROJECT_VERSION}")
target_link_libraries(tidemark_observe PUBLIC fmt::fmt PRIVATE prometheus-cpp::core spdlog::spdlog)
