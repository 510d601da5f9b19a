tidemark_library(tidemark_protocol .)
target_link_libraries(tidemark_protocol PUBLIC OpenSSL::Crypto fmt::fmt)
