cmake_minimum_required(VERSION 3.16)
project(consumer C CXX)

find_package(bsnn 0.1 REQUIRED)
add_compile_options(-Wall -Wextra -Wpedantic -Werror)

add_executable(cases cases.cpp)
target_compile_features(cases PRIVATE cxx_std_17)
target_link_libraries(cases PRIVATE bsnn::bsnn)

add_executable(price_static price.c)
target_link_libraries(price_static PRIVATE bsnn::static)

add_subdirectory(risk_engine)
