// Stands in for remote.cpp in a build without runnel::remote.

#include "job.hpp"

namespace runnel::cli {
namespace {

[[noreturn]] void refuse(std::string_view what) {
  fail(Code::unimplemented,
       "{} needs runnel::remote, which this build lacks; install Boost and nghttp2 (on Debian, libboost-dev and "
       "libnghttp2-dev), and configure with -DRUNNEL_REMOTE=ON",
       what);
}

}  // namespace

void serve(const RunFlags& /*flags*/, const ServeFlags& /*serving*/) { refuse("serve"); }

Runner remote_runner(const RunFlags& /*flags*/, const Model& /*model*/, const Options& /*options*/, Trace* /*trace*/) {
  refuse("--remote");
}

}  // namespace runnel::cli
