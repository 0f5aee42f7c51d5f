find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# Tests take longer to optimise than they would save.
add_compile_options(-O0)

seedbed_library(test_support FOLDERS support DEPS common_os GTest::gmock_main)
# Not the source folder's path, which would differ between checkouts and defeat ccache.
file(CREATE_LINK ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/source SYMBOLIC)

# seedbed_test(FOLDER DEPS target...): a program made of that folder's .cc files, such as
# metrics_read_test for metrics/read. `ctest -L FOLDER` runs its tests.
function(seedbed_test folder)
  cmake_parse_arguments(ARG "" "" "DEPS" ${ARGN})
  string(MAKE_C_IDENTIFIER ${folder}_test name)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_executable(${name} ${sources})
  target_compile_options(${name} PRIVATE ${SEEDBED_WARNINGS})
  target_link_libraries(${name} PRIVATE test_support ${ARG_DEPS})
  add_dependencies(${name} seedbed)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT 600 LABELS ${folder})
endfunction()

seedbed_test(common DEPS common_rundir)
seedbed_test(common/code DEPS common_code)
seedbed_test(common/transfer DEPS common_transfer)

seedbed_test(metrics/read DEPS metrics_read)
seedbed_test(metrics/stats DEPS metrics_report)
seedbed_test(metrics/report DEPS metrics_report)
seedbed_test(metrics/monitor DEPS metrics_monitor)

seedbed_test(coordinator/compose DEPS compose)
seedbed_test(coordinator/plan DEPS plan)
seedbed_test(coordinator/core DEPS engine)
seedbed_test(coordinator/engine DEPS engine)
seedbed_test(coordinator/drivers DEPS drivers)

seedbed_test(worker DEPS worker)

seedbed_test(cli/flags DEPS cli)
seedbed_test(cli/follow DEPS cli)
seedbed_test(cli/experiments)

# Of the whole program.
seedbed_test(cluster DEPS rpc)
seedbed_test(deploy)
seedbed_test(e2e)
seedbed_test(formats)
seedbed_test(released DEPS common_rpc dep_yaml)
target_sources(released_test PRIVATE cluster/lab.cc)
seedbed_test(sim DEPS core worker_core)
seedbed_test(ssh)
seedbed_test(trainers)
target_sources(trainers_test PRIVATE coordinator/drivers/real_slurm.cc ssh/ssh_lab.cc)
if(CMAKE_BUILD_TYPE STREQUAL Release)
  target_compile_options(sim_test PRIVATE -O1)
endif()

set(suites Browser Http)
set(folders web coordinator/http)
foreach(suite folder IN ZIP_LISTS suites folders)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*.test.js)
  foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    add_test(NAME ${suite}.${name} COMMAND node ${file} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${suite}.${name} PROPERTIES TIMEOUT 600 SKIP_REGULAR_EXPRESSION "# SKIP"
                         ENVIRONMENT SEEDBED_TEST_PROGRAM=$<TARGET_FILE:seedbed>)
  endforeach()
endforeach()

foreach(name alone layers skips)
  add_test(NAME Lint.${name} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/tools/${name}_test.py)
  set_tests_properties(Lint.${name} PROPERTIES LABELS tools
                       ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};PYTHONPATH=${PROJECT_SOURCE_DIR}/tools")
endforeach()

add_test(NAME Tutorial.commands COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/deploy/tutorial_test.py)
set_tests_properties(Tutorial.commands PROPERTIES LABELS deploy TIMEOUT 600 SKIP_REGULAR_EXPRESSION "# SKIP"
                     ENVIRONMENT SEEDBED_TEST_PROGRAM=$<TARGET_FILE:seedbed>)

add_subdirectory(fuzz)

add_executable(scale_bench EXCLUDE_FROM_ALL bench/scale.cc)
target_compile_options(scale_bench PRIVATE ${SEEDBED_WARNINGS} -O2)
target_link_libraries(scale_bench PRIVATE test_support common_rpc common_rundir)
