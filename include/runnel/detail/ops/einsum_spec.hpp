#pragma once

#include <runnel/detail/ops/dimensions.hpp>

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::detail {

/// An einsum equation applied to shapes: a label for every axis, and a size for every label.
struct EinsumSpec {
  /// The label of an axis is the character code of its letter. The axes of an ellipsis are -1, -2, ... from the right.
  using Labels = std::vector<int>;

  /// Where an input's axis of size 1 is broadcast, its label is `absent`.
  static constexpr int absent = 0;

  std::vector<Labels> inputs;
  Labels output;
  std::map<int, Index> sizes;

  EinsumSpec(std::string equation, std::span<const PartialShape> shapes) {
    std::erase(equation, ' ');
    const std::string quoted = quote(equation);
    const std::size_t arrow = equation.find("->");
    const std::string_view left = std::string_view(equation).substr(0, arrow);
    require(arrow != std::string::npos && std::ranges::count(left, ',') + 1 == std::ssize(shapes) && shapes.size() <= 2,
            "the equation {} needs \"->\", and a term for each of its {} inputs, of which there can be 2", quoted,
            shapes.size());
    const std::size_t comma = left.find(',');
    PartialShape batch;
    for (const PartialShape& shape : shapes) {
      const std::string_view term = inputs.empty() ? left.substr(0, comma) : left.substr(comma + 1);
      inputs.push_back(expand(term, shape.rank() - (std::ssize(term) - 3)));
      require(std::ssize(inputs.back()) == shape.rank(), "the term {} does not fit the shape {}", quote(term), shape);
      batch = broadcast(batch, record_sizes(inputs.back(), shape));
    }
    for (int axis = 0; axis < batch.rank(); ++axis) sizes[axis - batch.rank()] = batch[axis];
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      for (int axis = 0; axis < shapes[i].rank(); ++axis) {
        if (inputs[i][axis] < 0 && shapes[i][axis] == 1) inputs[i][axis] = absent;
      }
    }
    const std::string_view right = std::string_view(equation).substr(arrow + 2);
    require(batch.rank() == 0 || right.find("...") != std::string_view::npos, "the output of {} needs an ellipsis",
            quoted);
    output = expand(right, batch.rank());
    for (const int label : output) {
      require(sizes.contains(label), "the output of {} has a label that no input has", quoted);
    }
  }

  Dims dims_of(const Labels& labels) const {
    Dims dims;
    for (const int label : labels) dims.push_back(label == absent ? 1 : sizes.at(label));
    return dims;
  }

 private:
  static Labels expand(std::string_view term, Index ellipsis_rank) {
    const std::size_t ellipsis = term.find("...");
    Labels labels;
    for (std::size_t i = 0; i < term.size(); ++i) {
      if (i == ellipsis) {
        for (Index axis = ellipsis_rank; axis > 0; --axis) labels.push_back(static_cast<int>(-axis));
        i += 2;
      } else {
        require(term[i] > '.', "the term {} is not made of letters and one ellipsis", quote(term));
        labels.push_back(static_cast<unsigned char>(term[i]));
      }
    }
    return labels;
  }

  /// Records the size of each lettered axis of an operand, and returns the dimensions under its ellipsis.
  Dims record_sizes(const Labels& labels, const PartialShape& shape) {
    Dims batch;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (labels[axis] < 0) {
        batch.push_back(shape[axis]);
        continue;
      }
      Index& size = sizes.try_emplace(labels[axis], shape[axis]).first->second;
      require(compatible(size, shape[axis]), "the label {} is both {} and {} long",
              std::string(1, static_cast<char>(labels[axis])), size, shape[axis]);
      size = merge_dims(size, shape[axis]);
    }
    return batch;
  }
};

}  // namespace runnel::detail
