tidemark_library(tidemark_routing .)
