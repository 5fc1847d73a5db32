#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace runnel::emulation {

/// How the emulated NCCL reaches other processes: files in a folder, whose name is the communicator's unique id.
class Mailbox {
 public:
  /// In the working directory, which the processes must share. It is theirs to clear away.
  static std::string make_folder() {
    std::string name = "nccl-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make a folder for the emulated NCCL");
    return name;
  }

  Mailbox(const char* folder, int rank, int size) : folder_(folder), rank_(rank), size_(size) {}

  /// Waits for the bytes of every rank.
  std::vector<std::string> exchange(std::string_view own) {
    ++round_;
    const std::string draft = file_of(rank_) + ".draft";
    std::ofstream(draft, std::ios::binary) << own;
    std::filesystem::rename(draft, file_of(rank_));
    std::vector<std::string> all;
    for (int rank = 0; rank < size_; ++rank) {
      while (!std::filesystem::exists(file_of(rank))) std::this_thread::yield();
      std::ifstream file(file_of(rank), std::ios::binary);
      all.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
    }
    return all;
  }

 private:
  std::string file_of(int rank) const { return folder_ + '/' + std::to_string(round_) + '-' + std::to_string(rank); }

  std::string folder_;
  int rank_;
  int size_;
  int round_ = 0;
};

}  // namespace runnel::emulation
