#pragma once

// What main.cpp needs of another runtime. Each of the other sources here is linked with it into a program of its own.

#include <cstdint>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace peer {

/// An array as NumPy holds it. Strings are padded with zero bytes to the width that the dtype gives.
struct Array {
  std::string dtype;  ///< such as "<f4" or "|S80"
  std::vector<std::int64_t> shape;
  std::string bytes;
};

struct Feed {
  std::string name;
  Array value;
};

struct Job {
  std::string model;
  std::vector<std::string> tags;  ///< only a SavedModel has any
  std::vector<Feed> feeds;
  std::vector<std::string> fetches;
  int threads = 1;
};

/// A loaded model with its inputs in place. It lasts as long as the process, so it frees nothing at the end.
class Runtime {
 public:
  virtual ~Runtime() = default;
  virtual void run() = 0;
  /// Copies of the last run's outputs.
  virtual std::vector<Array> results() = 0;
};

/// The job must outlive the runtime.
std::unique_ptr<Runtime> load(Job& job);

inline std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::string bytes(file.tellg(), '\0');
  file.seekg(0).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

}  // namespace peer
