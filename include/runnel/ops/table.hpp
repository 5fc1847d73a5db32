#pragma once

// Hash tables, which map integers or strings to values of any type.

#include <runnel/detail/ops/lookup_table.hpp>
#include <runnel/detail/ops/operand_checks.hpp>
#include <runnel/ops/structure.hpp>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace runnel {
namespace detail {

struct TableHandle : Structural<Role::resource> {
  static constexpr std::string_view signature = "-> table_handle: resource";
  static Attributes defaults() { return {{"container", ""}, {"shared_name", ""}, {"use_node_name_sharing", false}}; }
};

/// A mutable table, with the entries that a checkpoint has for it.
inline Handle restored_table(const std::string& name, const Attributes& attributes,
                             std::optional<DenseBuckets> buckets = std::nullopt) {
  auto made = std::make_shared<LookupTable>(name, attributes, /*is_mutable=*/true, std::move(buckets));
  if (const auto* saved = std::get_if<std::vector<Tensor>>(attributes.find("_saved_entries"))) {
    require(saved->size() == 2, "its saved entries must be 2 tensors");
    made->replace_entries(saved->at(0), saved->at(1));
  }
  return made;
}

/// Makes a new table each time that it runs, which ends with its last handle.
template <bool can_change>
struct AnonymousTable {
  static constexpr std::string_view signature = "-> table_handle: resource";
  static constexpr bool stateful = true;
  static constexpr bool is_mutable = can_change;
  static void infer(Inference& op) { op.set_output({}); }
};

struct DenseTable {
  static constexpr std::string_view signature =
      "empty_key: key_dtype, deleted_key: key_dtype -> table_handle: resource";
  static Attributes defaults() {
    return {{"value_shape", PartialShape()}, {"initial_num_buckets", 131072}, {"max_load_factor", 0.8F}};
  }
};

struct UsesTable {
  static constexpr bool stateful = true;
  static void infer(Inference& /*op*/) {}
};

}  // namespace detail

namespace ops {

struct HashTableV2 : detail::TableHandle, detail::MakesResource {
  static constexpr std::string_view name = "HashTableV2";
  static detail::Handle make_resource(const std::string& table, const Attributes& attributes,
                                      const Tensor& /*initial*/) {
    return std::make_shared<detail::LookupTable>(table, attributes, /*is_mutable=*/false);
  }
};

struct MutableHashTableV2 : detail::TableHandle, detail::MakesResource {
  static constexpr std::string_view name = "MutableHashTableV2";
  static detail::Handle make_resource(const std::string& table, const Attributes& attributes,
                                      const Tensor& /*initial*/) {
    return detail::restored_table(table, attributes);
  }
};

struct MutableHashTableOfTensorsV2 : MutableHashTableV2 {
  static constexpr std::string_view name = "MutableHashTableOfTensorsV2";
};

struct MutableDenseHashTableV2 : detail::DenseTable, detail::Structural<detail::Role::resource>, detail::MakesResource {
  static constexpr std::string_view name = "MutableDenseHashTableV2";
  static detail::Handle make_resource(const std::string& table, const Attributes& attributes,
                                      const Tensor& /*initial*/) {
    const auto* keys = std::get_if<std::vector<Tensor>>(attributes.find("_inputs"));
    require(keys != nullptr && keys->size() == 2, "it needs an empty key and a deleted key");
    return detail::restored_table(table, attributes, detail::DenseBuckets(attributes, keys->at(0), keys->at(1)));
  }
};

struct AnonymousHashTable : detail::AnonymousTable<false> {
  static constexpr std::string_view name = "AnonymousHashTable";
};

struct AnonymousMutableHashTable : detail::AnonymousTable<true> {
  static constexpr std::string_view name = "AnonymousMutableHashTable";
};

struct AnonymousMutableHashTableOfTensors : detail::AnonymousTable<true> {
  static constexpr std::string_view name = "AnonymousMutableHashTableOfTensors";
};

struct AnonymousMutableDenseHashTable : detail::AnonymousTable<true> {
  static constexpr std::string_view name = "AnonymousMutableDenseHashTable";
  static constexpr std::string_view signature = detail::DenseTable::signature;
  static Attributes defaults() { return detail::DenseTable::defaults(); }
};

struct LookupTableFindV2 : detail::UsesTable {
  static constexpr bool only_reads = true;
  static constexpr std::string_view name = "LookupTableFindV2";
  static constexpr std::string_view signature =
      "table_handle: resource, keys: Tin, default_value: Tout -> values: Tout";
  static void infer(Inference& op) {
    const PartialShape& keys = op.shape(1);
    const PartialShape& fallback = op.shape(2);
    if (!keys.has_rank()) return;
    if (fallback.rank() == 0) {  // then the values are scalars, whichever table it is
      op.set_output(keys);
    } else if (const Tensor* table = op.value(0)) {
      const runnel::Shape value = detail::object_as<detail::LookupTable>(detail::handle_of(*table)).value_shape();
      op.set_output(detail::join_dims(keys.dims(), value.dims()));
      require(compatible(fallback, value) || compatible(fallback, op.output_shape()),
              "the default value must have the shape {} or {}, but has {}", value, op.output_shape(), fallback);
    }
  }
};

struct LookupTableInsertV2 : detail::UsesTable {
  static constexpr std::string_view name = "LookupTableInsertV2";
  static constexpr std::string_view signature = "table_handle: resource, keys: Tin, values: Tout ->";
};

struct LookupTableImportV2 : detail::UsesTable {
  static constexpr std::string_view name = "LookupTableImportV2";
  static constexpr std::string_view signature = "table_handle: resource, keys: Tin, values: Tout ->";
};

struct LookupTableRemoveV2 : detail::UsesTable {
  static constexpr std::string_view name = "LookupTableRemoveV2";
  static constexpr std::string_view signature = "table_handle: resource, keys: Tin ->";
};

struct LookupTableSizeV2 : detail::UsesTable {
  static constexpr bool only_reads = true;
  static constexpr std::string_view name = "LookupTableSizeV2";
  static constexpr std::string_view signature = "table_handle: resource -> size: int64";
  static void infer(Inference& op) { op.set_output({}); }
};

struct LookupTableExportV2 : detail::UsesTable {
  static constexpr bool only_reads = true;
  static constexpr std::string_view name = "LookupTableExportV2";
  static constexpr std::string_view signature = "table_handle: resource -> keys: Tkeys, values: Tvalues";
};

struct InitializeTableV2 : detail::UsesTable {
  static constexpr std::string_view name = "InitializeTableV2";
  static constexpr std::string_view signature = "table_handle: resource, keys: Tkey, values: Tval ->";
  static void infer(Inference& op) { detail::common_length(op.shape(1, 1)[0], op.shape(2, 1)[0], "keys", "values"); }
};

struct InitializeTableFromTextFileV2 : detail::UsesTable {
  static constexpr std::string_view name = "InitializeTableFromTextFileV2";
  static constexpr std::string_view signature = "table_handle: resource, filename: string ->";
  static Attributes defaults() { return {{"vocab_size", -1}, {"delimiter", "\t"}, {"offset", 0}}; }
  static void infer(Inference& op) {
    op.shape(1, 0);
    const auto delimiter = op.attribute<std::string>("delimiter");
    require(delimiter.size() == 1, "the delimiter must be one byte, but is {}", detail::quote(delimiter));
    require(op.attribute<Index>("key_index") >= -2 && op.attribute<Index>("value_index") >= -2 &&
                op.attribute<Index>("vocab_size") >= -1,
            "key_index and value_index cannot be below -2, nor vocab_size below -1");
  }
};

// TensorFlow 1.0 named a table by a reference to a string. Only these ops read it, so a handle can take its place.

struct HashTable : HashTableV2 {
  static constexpr std::string_view name = "HashTable";
};

struct MutableHashTable : MutableHashTableV2 {
  static constexpr std::string_view name = "MutableHashTable";
};

struct MutableHashTableOfTensors : MutableHashTableOfTensorsV2 {
  static constexpr std::string_view name = "MutableHashTableOfTensors";
};

struct LookupTableFind : LookupTableFindV2 {
  static constexpr std::string_view name = "LookupTableFind";
};

struct LookupTableInsert : LookupTableInsertV2 {
  static constexpr std::string_view name = "LookupTableInsert";
};

struct LookupTableImport : LookupTableImportV2 {
  static constexpr std::string_view name = "LookupTableImport";
};

struct LookupTableSize : LookupTableSizeV2 {
  static constexpr std::string_view name = "LookupTableSize";
};

struct LookupTableExport : LookupTableExportV2 {
  static constexpr std::string_view name = "LookupTableExport";
};

struct InitializeTable : InitializeTableV2 {
  static constexpr std::string_view name = "InitializeTable";
};

struct InitializeTableFromTextFile : InitializeTableFromTextFileV2 {
  static constexpr std::string_view name = "InitializeTableFromTextFile";
};

}  // namespace ops

namespace detail {
using TableOps =
    OpList<ops::HashTableV2, ops::MutableHashTableV2, ops::MutableHashTableOfTensorsV2, ops::MutableDenseHashTableV2,
           ops::AnonymousHashTable, ops::AnonymousMutableHashTable, ops::AnonymousMutableHashTableOfTensors,
           ops::AnonymousMutableDenseHashTable, ops::LookupTableFindV2, ops::LookupTableInsertV2,
           ops::LookupTableImportV2, ops::LookupTableRemoveV2, ops::LookupTableSizeV2, ops::LookupTableExportV2,
           ops::InitializeTableV2, ops::InitializeTableFromTextFileV2, ops::HashTable, ops::MutableHashTable,
           ops::MutableHashTableOfTensors, ops::LookupTableFind, ops::LookupTableInsert, ops::LookupTableImport,
           ops::LookupTableSize, ops::LookupTableExport, ops::InitializeTable, ops::InitializeTableFromTextFile>;
}  // namespace detail
}  // namespace runnel
