pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)

tidemark_library(tidemark_core . ../catalog ../client ../mysql ../postgres ../probe ../server)
target_link_libraries(tidemark_core PUBLIC tidemark_config tidemark_net tidemark_observe tidemark_protocol tidemark_routing
                      PRIVATE PkgConfig::hiredis Threads::Threads)
target_compile_definitions(tidemark_core PRIVATE TIDEMARK_VERSION="${PROJECT_VERSION}")
