tidemark_library(tidemark_protocol .)
target_link_libraries(tidemark_protocol PUBLIC OpenSSL::Crypto fmt::fmt)

pkg_check_modules(libidn REQUIRED IMPORTED_TARGET GLOBAL libidn)  # SASLprep, for SCRAM passwords
target_link_libraries(tidemark_protocol PRIVATE PkgConfig::libidn)
