tidemark_library(tidemark_outbox .)
target_link_libraries(tidemark_outbox PRIVATE tidemark_core)
