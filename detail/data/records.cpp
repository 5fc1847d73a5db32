// The stages that read TFRecord files and text files, and their ways in. Only they lead to zlib.

#include "../files/model_files.hpp"
#include "line_reader.hpp"
#include "record_reader.hpp"
#include "stage.hpp"

#include <runnel/detail/kernels/pipeline_access.hpp>

namespace runnel {
namespace detail {
namespace {

struct DataFiles {
  std::vector<std::string> names;
  data::Compression compression;
  std::function<InputFile(const std::string&)> open;
};

/// Gives the next record or line of one file, or nothing at its end.
using NextString = std::function<std::optional<std::string>(const IteratorContext&)>;
using StartFile = std::function<NextString(InputFile, const std::string& name, data::Compression, const MemoryBudget&)>;

struct FilesCursor {
  const DataFiles* files;
  const StartFile* start_file;
  const MemoryBudget* budget;
  std::size_t opened = 0;
  NextString next_of_file{};

  NextItem operator()(const IteratorContext& context) {
    NextItem item = attempt(context, [&] { return next_string(context); });
    if (item && item->error) next_of_file = nullptr;
    return item;
  }

  NextItem next_string(const IteratorContext& context) {
    for (;; next_of_file = nullptr) {
      if (!next_of_file) {
        if (opened == files->names.size()) return std::nullopt;
        const std::string& name = files->names[opened++];
        next_of_file = (*start_file)(files->open(name), name, files->compression, *budget);
      }
      if (std::optional<std::string> text = next_of_file(context)) {
        Tensor tensor(DType::string, {});
        tensor.mutable_values<std::string>()[0] = std::move(*text);
        return DataItem{{std::move(tensor)}};
      }
    }
  }
};

StagePtr files_stage(std::string_view name, DataFiles files, StartFile start_file) {
  auto make_cursor = [name, files = std::move(files), start_file = std::move(start_file)](const CursorStart& start) {
    return Cursor(name, FilesCursor{&files, &start_file, &start.scheduler->budget});
  };
  return std::make_shared<const Stage>(Stage{.make_cursor = std::move(make_cursor)});
}

StagePtr records_stage(DataFiles files) {
  const auto start_file = [](InputFile file, const std::string& name, data::Compression compression,
                             const MemoryBudget& budget) {
    const auto reader = std::make_shared<RecordReader>(std::move(file), name, compression, budget);
    return [reader](const IteratorContext& /*context*/) { return reader->next(); };
  };
  return files_stage("records", std::move(files), start_file);
}

StagePtr lines_stage(DataFiles files, LineRules rules) {
  const auto start_file = [rules](InputFile file, const std::string& name, data::Compression compression,
                                  const MemoryBudget& budget) {
    const auto reader = std::make_shared<LineReader>(std::move(file), name, compression, rules, budget);
    return [reader](const IteratorContext& context) { return reader->next(context); };
  };
  return files_stage("text_lines", std::move(files), start_file);
}

data::Compression compression_named(const std::string& name, Code if_unknown) {
  if (name == "GZIP") return data::Compression::gzip;
  if (name == "ZLIB") return data::Compression::zlib;
  if (!name.empty()) fail(if_unknown, "the compression can be GZIP, ZLIB or empty, but not {}", quote(name));
  return data::Compression::none;
}

DataFiles files_of_model(const Evaluation& op, const Tensor& names, data::Compression compression) {
  const std::span paths = names.values<std::string>();
  const auto reservation =
      std::make_shared<Reservation>(internals(op).budget().reserve(bytes_held_by(names)));  // for their copy
  const std::shared_ptr<const Files> files = files_of(op);
  const auto open = [files, reservation](const std::string& name) { return files_for(files.get(), name).open(name); };
  return {{paths.begin(), paths.end()}, compression, open};
}

DataFiles files_of_host(const std::vector<std::filesystem::path>& paths, data::Compression compression) {
  return {{paths.begin(), paths.end()}, compression, [](const std::string& name) { return InputFile(name); }};
}

}  // namespace

StagePtr record_files_stage(const Evaluation& op, const Tensor& names, const std::string& compression) {
  return records_stage(files_of_model(op, names, compression_named(compression, Code::unimplemented)));
}

StagePtr text_files_stage(const Evaluation& op, const Tensor& names, const std::string& compression) {
  return lines_stage(files_of_model(op, names, compression_named(compression, Code::invalid_argument)),
                     LineRules::tensorflow);
}

}  // namespace detail

data::Dataset<std::string> data::records(const std::vector<std::filesystem::path>& files, Compression compression) {
  return detail::DatasetAccess::make<std::string>(detail::records_stage(detail::files_of_host(files, compression)));
}

data::Dataset<std::string> data::text_lines(const std::vector<std::filesystem::path>& files, Compression compression) {
  return detail::DatasetAccess::make<std::string>(
      detail::lines_stage(detail::files_of_host(files, compression), detail::LineRules::text));
}

}  // namespace runnel
