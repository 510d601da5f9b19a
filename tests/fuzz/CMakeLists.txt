# Under `./dev fuzz` libFuzzer drives each target. Otherwise it is a test that replays its seeds.
add_library(fuzz_entry OBJECT entry.cpp)
target_link_libraries(fuzz_entry PUBLIC tidemark_protocol)
if(TIDEMARK_SANITIZE MATCHES fuzzer)
  target_link_options(fuzz_entry PUBLIC -fsanitize=fuzzer)
else()
  add_library(fuzz_replay STATIC replay.cpp)
  target_link_libraries(fuzz_entry PUBLIC fuzz_replay)
endif()

add_custom_target(fuzzers)
foreach(name mysql mysql_login postgres postgres_login sql texts)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_entry)
  add_dependencies(fuzzers fuzz_${name})
  add_test(NAME fuzz_${name} COMMAND fuzz_${name})
endforeach()

# Single files, so that fuzzing does not build the whole proxy.
set(proxy ${PROJECT_SOURCE_DIR}/proxy)
target_sources(fuzz_postgres PRIVATE ${proxy}/postgres/batch.cpp ${proxy}/catalog/facts.cpp ${proxy}/config/routing_rules.cpp)
target_sources(fuzz_texts PRIVATE ${proxy}/config/url.cpp ${proxy}/config/values.cpp ${proxy}/net/address.cpp)
target_link_libraries(fuzz_texts PRIVATE tidemark_routing)
