add_executable(simulation client.cpp database.cpp proxy.cpp simulation.cpp)
target_compile_options(simulation PRIVATE -O2)
target_link_libraries(simulation PRIVATE tidemark_routing)
add_test(NAME simulation COMMAND simulation)
