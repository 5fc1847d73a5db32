#include "runtime.hpp"

#include "protos.hpp"

#include <runnel/devices/thread_pool_cpu.hpp>
#include <runnel/executors/parallel_executor.hpp>

#include <sched.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>

namespace runnel::libtensorflow {
namespace {

/// The fields of a ConfigProto, and of an entry of its map of device counts.
enum ConfigField : std::uint8_t { device_count = 1, intra_op = 2, inter_op = 5, soft_placement = 7, timeout = 11 };
enum EntryField : std::uint8_t { entry_key = 1, entry_value = 2 };

Index leading_number(std::string_view text) {
  Index number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

/// Zero stands for the environment's setting, or else for all cores. A negative count stands for the calling thread.
int thread_count(Index configured, const char* variable) {
  if (configured == 0)
    configured =
        leading_number(given_text(std::getenv(variable)));  // NOLINT(concurrency-mt-unsafe): nothing here sets one
  return static_cast<int>(std::clamp<Index>(configured != 0 ? configured : usable_cores(), 1, ThreadPool::max_threads));
}

/// Where the name of a CPU has its number; `npos` in that of another device.
std::size_t cpu_number_position(std::string_view device) {
  const std::size_t type = std::min(device.find("CPU:"), device.find("cpu:"));
  return type == std::string_view::npos ? type : type + 4;
}

}  // namespace

std::chrono::milliseconds timeout_of(Index milliseconds) {
  constexpr Index most = Index{1} << 42;
  return std::chrono::milliseconds(std::clamp<Index>(milliseconds, 0, most));
}

Config Config::parse(const void* proto, std::size_t length) {
  return reading("a ConfigProto", [bytes = given_bytes(proto, length)] {
    const auto int32_in = [](std::string_view message, std::uint32_t field) {
      return static_cast<std::int32_t>(detail::number_field(message, field));
    };
    Config config{.intra_op_threads = int32_in(bytes, intra_op),
                  .inter_op_threads = int32_in(bytes, inter_op),
                  .soft_placement = detail::number_field(bytes, ConfigField::soft_placement) != 0,
                  .timeout = timeout_of(detail::number_field(bytes, ConfigField::timeout))};
    constexpr Index most_cpus = 1024;
    for (const std::string_view entry : detail::repeated_field(bytes, device_count)) {
      if (detail::bytes_field(entry, entry_key) == "CPU")
        config.cpu_count = std::clamp<Index>(int32_in(entry, entry_value), 1, most_cpus);
    }
    return config;
  });
}

Runtime::Runtime(Model model, const Config& config, std::function<void(const FileUse&)> check_file)
    : cpu_count_(config.cpu_count), session_(make_session(std::move(model), config, std::move(check_file))) {}

AnySession Runtime::make_session(Model model, const Config& config, std::function<void(const FileUse&)> check_file) {
  Options options{.timeout = config.timeout,
                  .soft_placement = config.soft_placement,
                  .checks_feed_shapes = false,
                  .check_file = std::move(check_file)};
  if (cpu_count_ > 1) {
    options.device_for = [count = cpu_count_](const Node& node) {
      const std::size_t number = cpu_number_position(node.device);
      const bool is_listed = number != std::string::npos && leading_number(node.device.substr(number)) < count;
      return is_listed ? node.device.substr(0, number) + '0' : node.device;
    };
  }
  const int intra = thread_count(config.intra_op_threads, "TF_NUM_INTRAOP_THREADS");
  const int inter = thread_count(config.inter_op_threads, "TF_NUM_INTEROP_THREADS");
  if (intra == 1 && inter == 1) return Session(std::move(model), options);
  intra_op_pool_ = std::make_unique<ThreadPool>(intra);
  const ThreadPoolCpu device(*intra_op_pool_);
  if (inter == 1) return Session(std::move(model), device, InlineExecutor(), options);
  if (inter != intra) inter_op_pool_ = std::make_unique<ThreadPool>(inter);
  return Session(std::move(model), device, ParallelExecutor(inter_op_pool_ ? *inter_op_pool_ : *intra_op_pool_),
                 options);
}

TF_DeviceList Runtime::devices() const {
  TF_DeviceList list;
  const std::string_view start(host_device, cpu_number_position(host_device));
  for (Index i = 0; i < cpu_count_; ++i) list.names.push_back(detail::format("{}{}", start, i));
  return list;
}

bool Runtime::has_device(std::string_view name) const {
  const std::size_t number = cpu_number_position(name);
  return name.empty() || (number != std::string_view::npos && leading_number(name.substr(number)) < cpu_count_);
}

}  // namespace runnel::libtensorflow

using namespace runnel;
using namespace runnel::libtensorflow;

namespace {

const std::string& device_name(const TF_DeviceList* list, int index) {
  require(index >= 0 && index < std::ssize(given(list, "the list").names), "the list has no device {}", index);
  return list->names[index];
}

}  // namespace

void TF_DeleteDeviceList(TF_DeviceList* list) { delete list; }
int TF_DeviceListCount(const TF_DeviceList* list) { return static_cast<int>(list->names.size()); }

const char* TF_DeviceListName(const TF_DeviceList* list, int index, TF_Status* status) {
  return guarded(status, [&] { return device_name(list, index).c_str(); });
}

const char* TF_DeviceListType(const TF_DeviceList* list, int index, TF_Status* status) {
  return TF_DeviceListName(list, index, status) != nullptr ? "CPU" : nullptr;
}

int64_t TF_DeviceListMemoryBytes(const TF_DeviceList* list, int index, TF_Status* status) {
  constexpr std::int64_t nominal = 256 << 20;  // what TensorFlow says of every CPU
  return TF_DeviceListName(list, index, status) != nullptr ? nominal : -1;
}

// It only has to tell devices apart, and not be zero.
uint64_t TF_DeviceListIncarnation(const TF_DeviceList* list, int index, TF_Status* status) {
  return TF_DeviceListName(list, index, status) != nullptr ? static_cast<std::uint64_t>(index) + 1 : 0;
}
