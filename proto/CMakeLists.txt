# Messages and gRPC stubs are separate libraries, so that the core links no gRPC.
set(out ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${out})
file(GLOB protos CONFIGURE_DEPENDS seedbed/v1/*.proto)
set(services home runs workers)

# Each file is regenerated when any changes, but keeps its time stamp unless it differs.
foreach(proto ${protos})
  cmake_path(GET proto STEM stem)
  list(APPEND messages ${out}/seedbed/v1/${stem}.pb.cc ${out}/seedbed/v1/${stem}.pb.h)
  if(stem IN_LIST services)
    list(APPEND stubs ${out}/seedbed/v1/${stem}.grpc.pb.cc ${out}/seedbed/v1/${stem}.grpc.pb.h)
  endif()
endforeach()
set(fresh ${CMAKE_CURRENT_BINARY_DIR})
set(copies ${messages} ${stubs})
list(TRANSFORM copies REPLACE "^.*/seedbed/v1/" "${fresh}/seedbed/v1/")
add_custom_command(
  OUTPUT ${fresh}/stamp
  BYPRODUCTS ${messages} ${stubs}
  COMMAND ${PROTOC} -I${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${fresh} --grpc_out=${fresh}
          --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN} ${protos}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${out}/seedbed/v1
  COMMAND ${CMAKE_COMMAND} -E copy_if_different ${copies} ${out}/seedbed/v1
  COMMAND ${CMAKE_COMMAND} -E touch ${fresh}/stamp
  DEPENDS ${protos}
  VERBATIM)
# Other programs' file formats.
foreach(format tensorboard/event wandb/record)
  add_custom_command(
    OUTPUT ${out}/${format}.pb.cc ${out}/${format}.pb.h
    COMMAND ${PROTOC} -I${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${out} ${format}.proto
    DEPENDS ${format}.proto
    VERBATIM)
  list(APPEND formats ${out}/${format}.pb.cc ${out}/${format}.pb.h)
endforeach()
add_custom_target(generate DEPENDS ${fresh}/stamp ${formats})

add_library(proto STATIC ${messages} ${formats})
add_dependencies(proto generate)
target_include_directories(proto SYSTEM PUBLIC ${out})
target_link_libraries(proto PUBLIC dep_protobuf)

add_library(proto_grpc STATIC ${stubs})
target_link_libraries(proto_grpc PUBLIC proto dep_grpc)
# Generated files all use the same private names.
set_target_properties(proto proto_grpc PROPERTIES UNITY_BUILD OFF)
