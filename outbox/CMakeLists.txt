find_package(nlohmann_json REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
pkg_check_modules(rdkafka REQUIRED IMPORTED_TARGET rdkafka)

tidemark_library(tidemark_outbox .)
target_link_libraries(tidemark_outbox PRIVATE tidemark_core tidemark_verify PkgConfig::rdkafka prometheus-cpp::core
                                              nlohmann_json::nlohmann_json Threads::Threads)

# The demo and the benchmark use these. They are declared here so that they build without the tests.
add_executable(mock_kafka EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tests/outbox/mock_kafka.cpp)
target_link_libraries(mock_kafka PRIVATE PkgConfig::rdkafka)
add_executable(bench_outbox_load EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tests/bench/outbox_load.cpp)
target_link_libraries(bench_outbox_load PRIVATE tidemark_verify tidemark_config PkgConfig::rdkafka fmt::fmt)
