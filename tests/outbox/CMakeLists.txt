add_executable(outbox_tests rig.cpp message_test.cpp delivery_test.cpp)
target_link_libraries(outbox_tests PRIVATE test_support tidemark_config)
# The mock is left out of the default build, so name it.
add_dependencies(outbox_tests mock_kafka)
target_compile_definitions(outbox_tests PRIVATE MOCK_KAFKA="$<TARGET_FILE:mock_kafka>")
tidemark_database_test(outbox outbox_tests ARGS --test-suite-exclude=verify)
tidemark_database_test(outbox_verify outbox_tests ARGS --test-suite=verify)
