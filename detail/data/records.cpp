// The stage that reads TFRecord files, and its two ways in. Only they lead to zlib.

#include "../files/model_files.hpp"
#include "record_reader.hpp"
#include "stage.hpp"

#include <runnel/detail/kernels/pipeline_access.hpp>

namespace runnel {
namespace detail {
namespace {

struct RecordFiles {
  std::vector<std::string> names;
  data::Compression compression;
  std::function<InputFile(const std::string&)> open;
};

class RecordCursor {
 public:
  RecordCursor(const RecordFiles& files, const MemoryBudget& budget) : files_(&files), budget_(&budget) {}

  NextItem operator()(const IteratorContext& /*context*/) {
    try {
      return next_record();
    } catch (...) {
      reader_.reset();
      return DataItem{.error = std::current_exception()};
    }
  }

 private:
  NextItem next_record() {
    for (;; reader_.reset()) {
      if (!reader_) {
        if (opened_ == files_->names.size()) return std::nullopt;
        const std::string& name = files_->names[opened_++];
        reader_ = std::make_unique<RecordReader>(files_->open(name), name, files_->compression, *budget_);
      }
      if (std::optional<std::string> record = reader_->next()) {
        Tensor tensor(DType::string, {});
        tensor.mutable_values<std::string>()[0] = std::move(*record);
        return DataItem{{std::move(tensor)}};
      }
    }
  }

  const RecordFiles* files_;
  const MemoryBudget* budget_;
  std::size_t opened_ = 0;
  std::unique_ptr<RecordReader> reader_;
};

StagePtr records_stage(RecordFiles files) {
  return std::make_shared<const Stage>(Stage{.make_cursor = [files = std::move(files)](const CursorStart& start) {
    return Cursor("records", RecordCursor(files, start.scheduler->budget));
  }});
}

data::Compression compression_named(const std::string& name) {
  if (name == "GZIP") return data::Compression::gzip;
  if (name == "ZLIB") return data::Compression::zlib;
  if (!name.empty()) fail(Code::unimplemented, "the compression can be GZIP, ZLIB or empty, but not {}", quote(name));
  return data::Compression::none;
}

}  // namespace

StagePtr record_files_stage(const Evaluation& op, const Tensor& names, const std::string& compression) {
  const std::span paths = names.values<std::string>();
  const auto reservation =
      std::make_shared<Reservation>(internals(op).budget().reserve(bytes_held_by(names)));  // for their copy
  // A copy, since the pool may still be reading while the model goes.
  const auto files = internals(op).files() != nullptr ? std::make_shared<const Files>(*internals(op).files()) : nullptr;
  const auto open = [files, reservation](const std::string& name) { return files_for(files.get(), name).open(name); };
  return records_stage({{paths.begin(), paths.end()}, compression_named(compression), open});
}

}  // namespace detail

data::Dataset<std::string> data::records(const std::vector<std::filesystem::path>& files, Compression compression) {
  const auto open = [](const std::string& name) { return detail::InputFile(name); };
  return detail::DatasetAccess::make<std::string>(
      detail::records_stage({{files.begin(), files.end()}, compression, open}));
}

}  // namespace runnel
