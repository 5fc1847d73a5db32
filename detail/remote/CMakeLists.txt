add_library(runnel_remote STATIC
  channel.cpp client.cpp framing.cpp http2.cpp listener.cpp master.cpp messages.cpp responder.cpp restore_run.cpp
  served_session.cpp server.cpp session.cpp session_table.cpp)
add_library(runnel::remote ALIAS runnel_remote)
set_target_properties(runnel_remote PROPERTIES
  EXPORT_NAME remote UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
runnel_keep_private(runnel_remote)
# Few groups, since reading the headers takes most of the time. Only one of them has Boost.
set_source_files_properties(client.cpp restore_run.cpp session.cpp PROPERTIES UNITY_GROUP client)
set_source_files_properties(master.cpp served_session.cpp server.cpp session_table.cpp PROPERTIES UNITY_GROUP server)
set_source_files_properties(channel.cpp listener.cpp responder.cpp PROPERTIES UNITY_GROUP sockets)
set_source_files_properties(framing.cpp http2.cpp messages.cpp PROPERTIES UNITY_GROUP messages)

target_link_libraries(runnel_remote PUBLIC runnel::runnel PRIVATE runnel::nghttp2 Threads::Threads)
runnel_use_headers(runnel_remote boost/asio/io_context.hpp libboost-dev)
runnel_use_headers(runnel_remote nghttp2/nghttp2.h libnghttp2-dev)
runnel_use_headers(runnel_remote protozero/pbf_reader.hpp libprotozero-dev)
# Its time goes on system calls and copies, which a higher level would not shorten.
target_compile_options(runnel_remote PRIVATE -ffunction-sections -fdata-sections $<$<CONFIG:Release,>:-O1>)
