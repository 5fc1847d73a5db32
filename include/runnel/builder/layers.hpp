#pragma once

// What networks are made of. Images are [batch, height, width, channels].

#include <runnel/builder/value.hpp>

#include <string>

namespace runnel {

Value relu(const Input& x);
Value sigmoid(const Input& x);
/// These two work along the last axis.
Value softmax(const Input& logits);
Value log_softmax(const Input& logits);

/// The filter is [height, width, input channels, output channels]. The padding is "SAME" or "VALID".
Value conv2d(const Input& images, const Input& filter, Index stride = 1, const std::string& padding = "SAME");
/// These two pool over squares that do not overlap. Incomplete squares at the edges are left out.
Value max_pool(const Input& images, Index size);
Value average_pool(const Input& images, Index size);

/// Zeroes each element with the probability `rate`, anew in each run, and scales the others up to make good for them.
Value dropout(const Input& x, const Input& rate);

/// The loss of each row of [batch, classes]. The labels are a class number for each row, or a row of probabilities.
Value softmax_cross_entropy(const Input& logits, const Input& labels);

}  // namespace runnel
