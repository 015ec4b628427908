cmake_minimum_required(VERSION 3.16)
project(risk_engine CXX)

find_package(bsnn 0.1 REQUIRED)
find_package(Threads REQUIRED)

add_executable(risk_engine risk_engine.cpp)
target_compile_features(risk_engine PRIVATE cxx_std_17)
target_link_libraries(risk_engine PRIVATE bsnn::bsnn Threads::Threads)
