// The stage that joins the elements under a window, as that moves along its input.

#include "rows.hpp"
#include "stage.hpp"

#include <deque>

namespace runnel::detail {
namespace {

/// An error takes the place of each window that has it. One that lies in no window is lost, as in TensorFlow.
struct WindowCursor {
  Cursor input;
  data::Windows windows;
  Index extent;  // from the first element of a whole window to just after its last
  const JoinElements* join;
  const MemoryBudget* budget;
  Reservation reservation{*budget};
  std::deque<DataItem> buffer{};
  Index gap = 0;  // how many elements of the input still come before the window

  NextItem operator()(const IteratorContext& context) {
    fill(context);
    if (buffer.empty() || (std::ssize(buffer) < extent && windows.remainder == data::Remainder::drop))
      return std::nullopt;
    NextItem window = attempt(context, [this] { return joined(); });
    for (gap = windows.shift; gap > 0 && !buffer.empty(); --gap) {
      reservation.give_back(bytes_of_element(buffer.front().components));
      buffer.pop_front();
    }
    return window;
  }

  void fill(const IteratorContext& context) {
    while (std::ssize(buffer) < extent) {
      NextItem item = input.next(context);
      if (!item) return;
      if (gap > 0) {
        --gap;
      } else {
        reservation.add(bytes_of_element(item->components));
        buffer.push_back(std::move(*item));
      }
    }
  }

  DataItem joined() const {
    std::vector<Components> elements;
    for (Index i = 0; i < std::ssize(buffer); i = count_sum(i, windows.stride)) {
      if (buffer[i].error) return buffer[i];
      elements.push_back(buffer[i].components);
    }
    return {(*join)(elements, *budget)};
  }
};

}  // namespace

StagePtr window_stage(const StagePtr& input, const data::Windows& windows, const JoinElements& join) {
  require(windows.size > 0 && windows.shift > 0 && windows.stride > 0,
          "a window's size, shift and stride must be positive, but are {}, {} and {}", windows.size, windows.shift,
          windows.stride);
  const Index extent = count_sum(count_product(windows.size - 1, windows.stride), 1);
  std::optional<Index> count = input->cardinality;
  if (count && *count != endless) {
    const Index starts = windows.remainder == data::Remainder::keep ? *count : std::max<Index>(*count - extent + 1, 0);
    count = ceil_div(starts, windows.shift);
  }
  const auto make_cursor = [=](const CursorStart& start) {
    return Cursor("window", WindowCursor{input->open(start.at(count_product(start.position, windows.shift))), windows,
                                         extent, &join, &start.scheduler->budget});
  };
  return make_stage(input, {count, true, make_cursor});
}

}  // namespace runnel::detail
