tidemark_library(tidemark_net .)
target_link_libraries(tidemark_net PUBLIC Boost::headers Threads::Threads PRIVATE OpenSSL::SSL tidemark_observe)
