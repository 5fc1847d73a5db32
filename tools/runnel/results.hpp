#pragma once

#include "commands.hpp"

#include <runnel/core/tensor.hpp>

#include <string>
#include <vector>

namespace runnel::cli {

/// To a folder, as 0.npy, 1.npy and so on; or by their names, to a file that ends in .npz.
void save(const std::vector<std::string>& names, const std::vector<Tensor>& results, const std::string& path);

/// Prints the results of `runnel run`.
class ResultPrinter {
 public:
  /// Reads the labels.
  ResultPrinter(const PrintFlags& flags, const Limits& limits);

  void print(const std::vector<std::string>& names, const std::vector<Tensor>& results) const;

 private:
  bool is_ranked(const Tensor& result) const;
  std::string top_as_text(const Tensor& scores) const;
  std::string top_as_json(const Tensor& scores) const;

  PrintFlags flags_;
  std::vector<std::string> labels_;
};

}  // namespace runnel::cli
