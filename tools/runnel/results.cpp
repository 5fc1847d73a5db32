#include "results.hpp"

#include "conversion.hpp"
#include "formats.hpp"
#include "formatting.hpp"
#include "text_file.hpp"

#include <runnel/core/nested_lists.hpp>
#include <runnel/io/npy.hpp>
#include <runnel/io/output_file.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <iostream>
#include <map>
#include <numeric>

namespace runnel::cli {
namespace {

std::size_t letters_in(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](unsigned char byte) { return (byte & 0xc0U) != 0x80U; });
}

std::string right_aligned(const std::string& text, std::size_t width) {
  return std::string(width - letters_in(text), ' ') + text;
}

std::string aligned_text(const Tensor& tensor) {
  if (tensor.size() == 0 || tensor.shape().rank() == 0) return to_string(tensor);
  std::map<Index, std::size_t> widths;
  const auto pad = [&](Index position) {
    const std::string text = element_text(tensor, position);
    std::size_t& width = widths[position % tensor.shape().back()];
    width = std::max(width, letters_in(text));
    return right_aligned(text, width);
  };
  nested_lists(tensor.shape(), pad, ListLayout::for_reading);  // to learn the widths
  return nested_lists(tensor.shape(), pad, ListLayout::for_reading);
}

/// JSON has no bytes, so those that are not UTF-8 are given in hexadecimal.
std::string json_string(const std::string& text) {
  if (is_utf8(text)) return nlohmann::json(text).dump();
  return fmt::format(R"({{"hex": "{:02x}"}})", fmt::join(std::vector<unsigned char>(text.begin(), text.end()), ""));
}

/// JSON has no number that is not finite either. These are the names that JavaScript and Python read.
std::string json_number(const std::string& text) {
  if (text.ends_with("nan")) return R"("NaN")";
  if (text.ends_with("inf")) return text.starts_with('-') ? R"("-Infinity")" : R"("Infinity")";
  return text;
}

std::string json_text(const Tensor& tensor) {
  if (dtypes::complexes.contains(tensor.dtype())) {
    Dims dims = tensor.shape().dims();
    dims.push_back(2);
    return json_text(
        Tensor::borrow(tensor.dtype() == DType::complex64 ? DType::float32 : DType::float64, dims, tensor.data()));
  }
  const auto element = [&](Index position) {
    return tensor.dtype() == DType::string ? json_string(tensor.values<std::string>()[position])
                                           : json_number(element_text(tensor, position));
  };
  return nested_lists(tensor.shape(), element, ListLayout::whole);
}

/// The classes with the highest scores in each row. A NaN comes first, so that it is seen.
std::vector<Dims> top_classes(const Tensor& scores, Index count) {
  const Tensor wide = converted(scores, DType::float64);
  const Index classes = scores.shape().back();
  std::vector<Dims> rows;
  for (Index first = 0; first < scores.size(); first += classes) {
    const auto rank = [&](Index index) {
      const double score = wide.values<double>()[first + index];
      return std::tuple(!std::isnan(score), std::isnan(score) ? 0 : -score, index);
    };
    Dims order(classes);
    std::iota(order.begin(), order.end(), 0);
    const auto end = order.begin() + std::min(count, classes);
    std::ranges::partial_sort(order, end, {}, rank);
    rows.emplace_back(order.begin(), end);
  }
  return rows;
}

}  // namespace

void save(const std::vector<std::string>& names, const std::vector<Tensor>& results, const std::string& path) {
  std::error_code error;
  if (path.ends_with(".npz") && !std::filesystem::is_directory(path, error)) {
    ArchivedFiles arrays;
    for (std::size_t i = 0; i < results.size(); ++i) arrays[names[i] + ".npy"] = serialize_npy(results[i]);
    return write_file_atomically(path, zip_archive(arrays));
  }
  std::filesystem::create_directories(path, error);
  if (error) fail(Code::failed_precondition, "cannot make the folder {}: {}", quote(path), error.message());
  for (std::size_t i = 0; i < results.size(); ++i) {
    write_npy(std::filesystem::path(path) / (std::to_string(i) + ".npy"), results[i]);
  }
}

ResultPrinter::ResultPrinter(const PrintFlags& flags, const Limits& limits) : flags_(flags) {
  if (flags.labels.empty()) return;
  labels_ = in_context(quote(flags.labels), [&] {
    const std::string text = plain_text(read_bytes(flags.labels, limits.tensor_bytes));
    require_utf8(text);
    require(!lines_of(text).empty(), "the file has no labels");
    return lines_of(text);
  });
}

bool ResultPrinter::is_ranked(const Tensor& result) const {
  return flags_.top > 0 && (dtypes::reals | dtypes::quantized).contains(result.dtype()) && result.shape().rank() > 0 &&
         result.size() > 0 && (labels_.empty() || result.shape().back() == std::ssize(labels_));
}

std::string ResultPrinter::top_as_text(const Tensor& scores) const {
  const Index classes = scores.shape().back();
  const std::vector<Dims> rows = top_classes(scores, flags_.top);
  std::vector<Cells> lines{{"row", "class", "score", "label"}};
  for (Index row = 0; row < std::ssize(rows); ++row) {
    for (const Index index : rows[row]) {
      lines.push_back({std::to_string(row), std::to_string(index), element_text(scores, row * classes + index),
                       labels_.empty() ? "" : quote_if_needed(labels_[index])});
    }
  }
  std::array<std::size_t, 3> widths{};
  for (const Cells& line : lines) {
    for (std::size_t column = 0; column < widths.size(); ++column)
      widths.at(column) = std::max(widths.at(column), line[column].size());
  }
  std::string text;
  for (const Cells& line : lines) {
    if (rows.size() > 1) text += right_aligned(line[0], widths[0]) + "  ";
    text += right_aligned(line[1], widths[1]) + "  ";
    text += labels_.empty() ? line[2] : fmt::format("{:<{}}  {}", line[2], widths[2], line[3]);
    text += '\n';
  }
  return text;
}

std::string ResultPrinter::top_as_json(const Tensor& scores) const {
  const std::vector<Dims> rows = top_classes(scores, flags_.top);
  Dims dims = scores.shape().dims();
  const Index count = dims.back() = std::ssize(rows.front());
  const auto element = [&](Index position) {
    const Index index = rows[position / count][position % count];
    const std::string score = json_number(element_text(scores, position / count * scores.shape().back() + index));
    return fmt::format(R"({{"class": {}, "score": {}{}}})", index, score,
                       labels_.empty() ? "" : R"(, "label": )" + json_string(labels_[index]));
  };
  return nested_lists(Shape(dims), element, ListLayout::whole);
}

void ResultPrinter::print(const std::vector<std::string>& names, const std::vector<Tensor>& results) const {
  std::vector<std::string> headings;
  for (std::size_t i = 0; i < results.size(); ++i)
    headings.push_back(fmt::format("{}: {} {}", quote_if_needed(names[i]), results[i].dtype(), results[i].shape()));
  if (flags_.top > 0 && std::ranges::none_of(results, [this](const Tensor& result) { return is_ranked(result); })) {
    fail(Code::invalid_argument, "--top needs an output with {} in its last axis, but they are {}",
         labels_.empty() ? "scores" : fmt::format("a score for each of the {} labels", labels_.size()), headings);
  }
  std::vector<std::string> members;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Tensor& result = results[i];
    if (flags_.json) {
      const std::string key = nlohmann::json(names[i]).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
      members.push_back(key + ": " + (is_ranked(result) ? top_as_json(result) : json_text(result)));
    } else {
      std::cout << headings[i] << '\n' << (is_ranked(result) ? top_as_text(result) : aligned_text(result) + '\n');
    }
  }
  if (flags_.json) std::cout << fmt::format("{{{}}}\n", fmt::join(members, ", "));
}

}  // namespace runnel::cli
