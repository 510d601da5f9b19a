find_package(yaml-cpp REQUIRED)

tidemark_library(tidemark_config .)
target_link_libraries(tidemark_config PRIVATE fmt::fmt ${YAML_CPP_LIBRARIES})
