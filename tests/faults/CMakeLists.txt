file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(fault_tests ${sources} ../integration/scenario.cpp)
target_link_libraries(fault_tests PRIVATE test_support)
tidemark_database_test(faults fault_tests)
