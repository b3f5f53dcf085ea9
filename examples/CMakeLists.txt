cmake_minimum_required(VERSION 4.4)
project(solvemill_examples C CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(solvemill 1.1 REQUIRED)
find_package(protobuf CONFIG REQUIRED)

add_executable(distances distances.c)
target_link_libraries(distances solvemill::solvemill)

set(schema "${solvemill_DIR}/../../../share/solvemill")
add_custom_command(
  OUTPUT proto/instance.pb.cc proto/result.pb.cc
  COMMAND protobuf::protoc "--proto_path=${schema}" --cpp_out=. proto/instance.proto proto/result.proto)
add_executable(with_protobuf with_protobuf.cpp proto/instance.pb.cc proto/result.pb.cc)
target_include_directories(with_protobuf PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(with_protobuf solvemill::solvemill protobuf::libprotobuf)
