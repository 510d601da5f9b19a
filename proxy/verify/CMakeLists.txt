find_package(nlohmann_json REQUIRED)
pkg_check_modules(pqxx REQUIRED IMPORTED_TARGET libpqxx)
find_library(MYSQLCPPCONN mysqlcppconn REQUIRED)

tidemark_library(tidemark_verify .)
target_link_libraries(tidemark_verify PRIVATE PkgConfig::pqxx ${MYSQLCPPCONN} fmt::fmt nlohmann_json::nlohmann_json
                                              Threads::Threads)
