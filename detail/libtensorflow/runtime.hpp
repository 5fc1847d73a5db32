#pragma once

// What a session and an eager context have in common: a configuration, threads and devices.

#include "status.hpp"

#include <runnel/devices/thread_pool.hpp>
#include <runnel/session/session.hpp>

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

struct TF_DeviceList {
  std::vector<std::string> names;
};

namespace runnel::libtensorflow {

/// The fields of a ConfigProto that have an effect.
struct Config {
  Index cpu_count = 1;
  Index intra_op_threads = 0;
  Index inter_op_threads = 0;
  bool soft_placement = false;
  std::chrono::milliseconds timeout{};

  static Config parse(const void* proto, std::size_t length);
};

/// A number of milliseconds from a message, within what a clock can count.
std::chrono::milliseconds timeout_of(Index milliseconds);

/// A session with threads of its own.
class Runtime {
 public:
  Runtime(Model model, const Config& config, std::function<void(const FileUse&)> check_file);

  AnySession& session() { return session_; }
  /// Several CPUs are only names for one.
  TF_DeviceList devices() const;
  /// Whether the name, which may be partial, is that of one of them.
  bool has_device(std::string_view name) const;

 private:
  AnySession make_session(Model model, const Config& config, std::function<void(const FileUse&)> check_file);

  Index cpu_count_;
  std::unique_ptr<ThreadPool> intra_op_pool_;
  std::unique_ptr<ThreadPool> inter_op_pool_;  // null if the other serves both
  AnySession session_;
};

inline constexpr const char* host_device = "/job:localhost/replica:0/task:0/device:CPU:0";

}  // namespace runnel::libtensorflow
