#pragma once

// Written by tools/make_text_schema.py from the descriptors of TensorFlow 2.22.1.

#include "text_schema.hpp"

#include <array>

// clang-format off
namespace runnel::detail::text_schema_data {

inline constexpr auto names = std::to_array(
    "SavedModel saved_model_schema_version meta_graphs CheckpointState model_checkpoint_path all_model_checkpoint_pat"
    "hs all_model_checkpoint_timestamps last_preserved_timestamp MetaGraphDef meta_info_def graph_def saver_def colle"
    "ction_def signature_def asset_file_def object_graph_def MetaGraphDef.MetaInfoDef meta_graph_version stripped_op_"
    "list any_info tags tensorflow_version tensorflow_git_version stripped_default_attrs function_aliases GraphDef no"
    "de versions version library debug_info SaverDef filename_tensor_name save_tensor_name restore_op_name max_to_kee"
    "p sharded keep_checkpoint_every_n_hours MetaGraphDef.CollectionDefEntry key value MetaGraphDef.SignatureDefEntry"
    " AssetFileDef tensor_info filename SavedObjectGraph nodes concrete_functions OpList op google.protobuf.Any type_"
    "url MetaGraphDef.MetaInfoDef.FunctionAliasesEntry NodeDef name input device attr experimental_debug_info experim"
    "ental_type VersionDef producer min_consumer bad_consumers FunctionDefLibrary function gradient registered_gradie"
    "nts GraphDebugInfo files frames_by_id traces_by_id traces name_to_trace_id SaverDef.CheckpointFormatVersion LEGA"
    "CY V1 V2 CollectionDef node_list bytes_list int64_list float_list any_list SignatureDef inputs outputs method_na"
    "me defaults TensorInfo coo_sparse composite_tensor dtype tensor_shape SavedObject children dependencies slot_var"
    "iables user_object asset variable bare_concrete_function constant resource captured_tensor saveable_objects regi"
    "stered_name serialized_user_proto registered_saver attributes SavedObjectGraph.ConcreteFunctionsEntry OpDef inpu"
    "t_arg output_arg control_output deprecation summary description is_commutative is_aggregate is_stateful allows_u"
    "ninitialized_input is_distributed_communication NodeDef.AttrEntry NodeDef.ExperimentalDebugInfo original_node_na"
    "mes original_func_names FullTypeDef type_id args s i FunctionDef signature arg_attr resource_arg_unique_id node_"
    "def ret control_ret GradientDef function_name gradient_func RegisteredGradient registered_op_type GraphDebugInfo"
    ".FramesByIdEntry GraphDebugInfo.TracesByIdEntry GraphDebugInfo.TracesEntry GraphDebugInfo.NameToTraceIdEntry Col"
    "lectionDef.NodeList CollectionDef.BytesList CollectionDef.Int64List CollectionDef.FloatList CollectionDef.AnyLis"
    "t SignatureDef.InputsEntry SignatureDef.OutputsEntry SignatureDef.DefaultsEntry TensorInfo.CooSparse values_tens"
    "or_name indices_tensor_name dense_shape_tensor_name TensorInfo.CompositeTensor type_spec components DataType DT_"
    "INVALID DT_FLOAT DT_DOUBLE DT_INT32 DT_UINT8 DT_INT16 DT_INT8 DT_STRING DT_COMPLEX64 DT_INT64 DT_BOOL DT_QINT8 D"
    "T_QUINT8 DT_QINT32 DT_BFLOAT16 DT_QINT16 DT_QUINT16 DT_UINT16 DT_COMPLEX128 DT_HALF DT_RESOURCE DT_VARIANT DT_UI"
    "NT32 DT_UINT64 DT_FLOAT8_E5M2 DT_FLOAT8_E4M3FN DT_FLOAT8_E4M3FNUZ DT_FLOAT8_E4M3B11FNUZ DT_FLOAT8_E5M2FNUZ DT_IN"
    "T4 DT_UINT4 DT_INT2 DT_UINT2 DT_FLOAT4_E2M1FN DT_FLOAT_REF DT_DOUBLE_REF DT_INT32_REF DT_UINT8_REF DT_INT16_REF "
    "DT_INT8_REF DT_STRING_REF DT_COMPLEX64_REF DT_INT64_REF DT_BOOL_REF DT_QINT8_REF DT_QUINT8_REF DT_QINT32_REF DT_"
    "BFLOAT16_REF DT_QINT16_REF DT_QUINT16_REF DT_UINT16_REF DT_COMPLEX128_REF DT_HALF_REF DT_RESOURCE_REF DT_VARIANT"
    "_REF DT_UINT32_REF DT_UINT64_REF DT_FLOAT8_E5M2_REF DT_FLOAT8_E4M3FN_REF DT_FLOAT8_E4M3FNUZ_REF DT_FLOAT8_E4M3B1"
    "1FNUZ_REF DT_FLOAT8_E5M2FNUZ_REF DT_INT4_REF DT_UINT4_REF DT_INT2_REF DT_UINT2_REF DT_FLOAT4_E2M1FN_REF TensorSh"
    "apeProto dim unknown_rank TrackableObjectGraph.TrackableObject.ObjectReference node_id local_name TrackableObjec"
    "tGraph.TrackableObject.SlotVariableReference original_variable_node_id slot_name slot_variable_node_id SavedUser"
    "Object identifier metadata SavedAsset asset_file_def_index SavedFunction function_spec SavedVariable shape train"
    "able synchronization aggregation experimental_distributed_variable_components SavedBareConcreteFunction concrete"
    "_function_name argument_keywords allowed_positional_arguments SavedConstant operation SavedResource CapturedTens"
    "or concrete_function SavedObject.SaveableObjectsEntry SavedConcreteFunction bound_inputs canonicalized_input_sig"
    "nature output_signature OpDef.ArgDef type type_attr number_attr type_list_attr handle_data is_ref experimental_f"
    "ull_type OpDef.AttrDef default_value has_minimum minimum allowed_values OpDeprecation explanation AttrValue f b "
    "tensor list func placeholder FullTypeId TFT_UNSET TFT_VAR TFT_ANY TFT_PRODUCT TFT_NAMED TFT_FOR_EACH TFT_CALLABL"
    "E TFT_TENSOR TFT_ARRAY TFT_OPTIONAL TFT_LITERAL TFT_ENCODED TFT_SHAPE_TENSOR TFT_BOOL TFT_UINT8 TFT_UINT16 TFT_U"
    "INT32 TFT_UINT64 TFT_INT8 TFT_INT16 TFT_INT32 TFT_INT64 TFT_HALF TFT_FLOAT TFT_DOUBLE TFT_BFLOAT16 TFT_COMPLEX64"
    " TFT_COMPLEX128 TFT_STRING TFT_DATASET TFT_RAGGED TFT_ITERATOR TFT_MUTEX_LOCK TFT_LEGACY_VARIANT FunctionDef.Att"
    "rEntry FunctionDef.ArgAttrEntry FunctionDef.ResourceArgUniqueIdEntry FunctionDef.RetEntry FunctionDef.ControlRet"
    "Entry GraphDebugInfo.FileLineCol file_index line col code GraphDebugInfo.StackTrace file_line_cols frame_id Tens"
    "orProto version_number tensor_content half_val float_val double_val int_val string_val scomplex_val int64_val bo"
    "ol_val dcomplex_val resource_handle_val variant_val uint32_val uint64_val float8_val TypeSpecProto type_spec_cla"
    "ss type_state type_spec_class_name num_flat_components TensorShapeProto.Dim size FunctionSpec fullargspec is_met"
    "hod input_signature jit_compile VariableSynchronization VARIABLE_SYNCHRONIZATION_AUTO VARIABLE_SYNCHRONIZATION_N"
    "ONE VARIABLE_SYNCHRONIZATION_ON_WRITE VARIABLE_SYNCHRONIZATION_ON_READ VariableAggregation VARIABLE_AGGREGATION_"
    "NONE VARIABLE_AGGREGATION_SUM VARIABLE_AGGREGATION_MEAN VARIABLE_AGGREGATION_ONLY_FIRST_REPLICA SaveableObject s"
    "ave_function restore_function StructuredValue none_value float64_value int64_value string_value bool_value tenso"
    "r_shape_value tensor_dtype_value tensor_spec_value type_spec_value bounded_tensor_spec_value list_value tuple_va"
    "lue dict_value named_tuple_value tensor_value numpy_value ResourceHandleProto.DtypeAndShape AttrValue.ListValue "
    "NameAttrList FunctionDef.ArgAttrs ResourceHandleProto container hash_code maybe_type_name dtypes_and_shapes Vari"
    "antTensorDataProto type_name tensors TypeSpecProto.TypeSpecClass UNKNOWN SPARSE_TENSOR_SPEC INDEXED_SLICES_SPEC "
    "RAGGED_TENSOR_SPEC TENSOR_ARRAY_SPEC DATA_DATASET_SPEC DATA_ITERATOR_SPEC OPTIONAL_SPEC PER_REPLICA_SPEC VARIABL"
    "E_SPEC ROW_PARTITION_SPEC REGISTERED_TYPE_SPEC EXTENSION_TYPE_SPEC FunctionSpec.JitCompile DEFAULT ON OFF NoneVa"
    "lue TensorSpecProto BoundedTensorSpecProto maximum ListValue values TupleValue DictValue fields NamedTupleValue "
    "NameAttrList.AttrEntry FunctionDef.ArgAttrs.AttrEntry DictValue.FieldsEntry PairValue ");

inline constexpr std::array<TextType, 97> types = {{
    {0, 0, 2},  // 0: SavedModel
    {50, 2, 4},  // 1: CheckpointState
    {172, 6, 7},  // 2: MetaGraphDef
    {280, 13, 8},  // 3: MetaGraphDef.MetaInfoDef
    {437, 21, 5},  // 4: GraphDef
    {487, 26, 7},  // 5: SaverDef
    {600, 33, 2},  // 6: MetaGraphDef.CollectionDefEntry
    {642, 35, 2},  // 7: MetaGraphDef.SignatureDefEntry
    {673, 37, 2},  // 8: AssetFileDef
    {707, 39, 2},  // 9: SavedObjectGraph
    {749, 41, 1},  // 10: OpList
    {759, 42, 2},  // 11: google.protobuf.Any
    {788, 44, 2},  // 12: MetaGraphDef.MetaInfoDef.FunctionAliasesEntry
    {834, 46, 7},  // 13: NodeDef
    {907, 53, 3},  // 14: VersionDef
    {954, 56, 3},  // 15: FunctionDefLibrary
    {1012, 59, 5},  // 16: GraphDebugInfo
    {1083, 64, 3},  // 17: SaverDef.CheckpointFormatVersion
    {1129, 67, 5},  // 18: CollectionDef
    {1195, 72, 4},  // 19: SignatureDef
    {1244, 76, 5},  // 20: TensorInfo
    {1302, 81, 16},  // 21: SavedObject
    {1518, 97, 2},  // 22: SavedObjectGraph.ConcreteFunctionsEntry
    {1558, 99, 13},  // 23: OpDef
    {1728, 112, 2},  // 24: NodeDef.AttrEntry
    {1746, 114, 2},  // 25: NodeDef.ExperimentalDebugInfo
    {1816, 116, 4},  // 26: FullTypeDef
    {1845, 120, 7},  // 27: FunctionDef
    {1924, 127, 2},  // 28: GradientDef
    {1964, 129, 2},  // 29: RegisteredGradient
    {2002, 131, 2},  // 30: GraphDebugInfo.FramesByIdEntry
    {2033, 133, 2},  // 31: GraphDebugInfo.TracesByIdEntry
    {2064, 135, 2},  // 32: GraphDebugInfo.TracesEntry
    {2091, 137, 2},  // 33: GraphDebugInfo.NameToTraceIdEntry
    {2125, 139, 1},  // 34: CollectionDef.NodeList
    {2148, 140, 1},  // 35: CollectionDef.BytesList
    {2172, 141, 1},  // 36: CollectionDef.Int64List
    {2196, 142, 1},  // 37: CollectionDef.FloatList
    {2220, 143, 1},  // 38: CollectionDef.AnyList
    {2242, 144, 2},  // 39: SignatureDef.InputsEntry
    {2267, 146, 2},  // 40: SignatureDef.OutputsEntry
    {2293, 148, 2},  // 41: SignatureDef.DefaultsEntry
    {2320, 150, 3},  // 42: TensorInfo.CooSparse
    {2404, 153, 2},  // 43: TensorInfo.CompositeTensor
    {2452, 155, 67},  // 44: DataType
    {3352, 222, 2},  // 45: TensorShapeProto
    {3386, 224, 2},  // 46: TrackableObjectGraph.TrackableObject.ObjectReference
    {3458, 226, 3},  // 47: TrackableObjectGraph.TrackableObject.SlotVariableReference
    {3575, 229, 3},  // 48: SavedUserObject
    {3611, 232, 1},  // 49: SavedAsset
    {3643, 233, 2},  // 50: SavedFunction
    {3671, 235, 8},  // 51: SavedVariable
    {3774, 243, 4},  // 52: SavedBareConcreteFunction
    {3870, 247, 1},  // 53: SavedConstant
    {3894, 248, 1},  // 54: SavedResource
    {3908, 249, 2},  // 55: CapturedTensor
    {3941, 251, 2},  // 56: SavedObject.SaveableObjectsEntry
    {3974, 253, 3},  // 57: SavedConcreteFunction
    {4056, 256, 9},  // 58: OpDef.ArgDef
    {4153, 265, 7},  // 59: OpDef.AttrDef
    {4216, 272, 2},  // 60: OpDeprecation
    {4242, 274, 10},  // 61: AttrValue
    {4285, 284, 34},  // 62: FullTypeId
    {4689, 318, 2},  // 63: FunctionDef.AttrEntry
    {4711, 320, 2},  // 64: FunctionDef.ArgAttrEntry
    {4736, 322, 2},  // 65: FunctionDef.ResourceArgUniqueIdEntry
    {4773, 324, 2},  // 66: FunctionDef.RetEntry
    {4794, 326, 2},  // 67: FunctionDef.ControlRetEntry
    {4822, 328, 5},  // 68: GraphDebugInfo.FileLineCol
    {4874, 333, 2},  // 69: GraphDebugInfo.StackTrace
    {4924, 335, 18},  // 70: TensorProto
    {5125, 353, 4},  // 71: TypeSpecProto
    {5207, 357, 2},  // 72: TensorShapeProto.Dim
    {5233, 359, 4},  // 73: FunctionSpec
    {5296, 363, 4},  // 74: VariableSynchronization
    {5447, 367, 4},  // 75: VariableAggregation
    {5584, 371, 2},  // 76: SaveableObject
    {5630, 373, 16},  // 77: StructuredValue
    {5882, 389, 2},  // 78: ResourceHandleProto.DtypeAndShape
    {5916, 391, 8},  // 79: AttrValue.ListValue
    {5936, 399, 2},  // 80: NameAttrList
    {5949, 401, 1},  // 81: FunctionDef.ArgAttrs
    {5970, 402, 6},  // 82: ResourceHandleProto
    {6044, 408, 3},  // 83: VariantTensorDataProto
    {6085, 411, 13},  // 84: TypeSpecProto.TypeSpecClass
    {6339, 424, 3},  // 85: FunctionSpec.JitCompile
    {6378, 427, 0},  // 86: NoneValue
    {6388, 427, 3},  // 87: TensorSpecProto
    {6404, 430, 5},  // 88: BoundedTensorSpecProto
    {6435, 435, 1},  // 89: ListValue
    {6452, 436, 1},  // 90: TupleValue
    {6463, 437, 1},  // 91: DictValue
    {6480, 438, 2},  // 92: NamedTupleValue
    {6496, 440, 2},  // 93: NameAttrList.AttrEntry
    {6519, 442, 2},  // 94: FunctionDef.ArgAttrs.AttrEntry
    {6550, 444, 2},  // 95: DictValue.FieldsEntry
    {6572, 446, 2},  // 96: PairValue
}};

inline constexpr std::array<TextMember, 448> members = {{
    {11, 1, TextKind::int64, 1},  // SavedModel.saved_model_schema_version
    {38, 2, TextKind::message, 0, 2},  // SavedModel.meta_graphs
    {66, 1, TextKind::bytes, 1},  // CheckpointState.model_checkpoint_path
    {88, 2, TextKind::bytes, 0},  // CheckpointState.all_model_checkpoint_paths
    {115, 3, TextKind::float64, 0},  // CheckpointState.all_model_checkpoint_timestamps
    {147, 4, TextKind::float64, 2},  // CheckpointState.last_preserved_timestamp
    {185, 1, TextKind::message, 1, 3},  // MetaGraphDef.meta_info_def
    {199, 2, TextKind::message, 2, 4},  // MetaGraphDef.graph_def
    {209, 3, TextKind::message, 3, 5},  // MetaGraphDef.saver_def
    {219, 4, TextKind::message, 0, 6},  // MetaGraphDef.collection_def
    {234, 5, TextKind::message, 0, 7},  // MetaGraphDef.signature_def
    {248, 6, TextKind::message, 0, 8},  // MetaGraphDef.asset_file_def
    {263, 7, TextKind::message, 4, 9},  // MetaGraphDef.object_graph_def
    {305, 1, TextKind::bytes, 1},  // MetaInfoDef.meta_graph_version
    {324, 2, TextKind::message, 2, 10},  // MetaInfoDef.stripped_op_list
    {341, 3, TextKind::message, 3, 11},  // MetaInfoDef.any_info
    {350, 4, TextKind::bytes, 0},  // MetaInfoDef.tags
    {355, 5, TextKind::bytes, 4},  // MetaInfoDef.tensorflow_version
    {374, 6, TextKind::bytes, 5},  // MetaInfoDef.tensorflow_git_version
    {397, 7, TextKind::boolean, 6},  // MetaInfoDef.stripped_default_attrs
    {420, 8, TextKind::message, 0, 12},  // MetaInfoDef.function_aliases
    {446, 1, TextKind::message, 0, 13},  // GraphDef.node
    {451, 4, TextKind::message, 1, 14},  // GraphDef.versions
    {460, 3, TextKind::int32, 2},  // GraphDef.version
    {468, 2, TextKind::message, 3, 15},  // GraphDef.library
    {476, 5, TextKind::message, 4, 16},  // GraphDef.debug_info
    {496, 1, TextKind::bytes, 1},  // SaverDef.filename_tensor_name
    {517, 2, TextKind::bytes, 2},  // SaverDef.save_tensor_name
    {534, 3, TextKind::bytes, 3},  // SaverDef.restore_op_name
    {550, 4, TextKind::int32, 4},  // SaverDef.max_to_keep
    {562, 5, TextKind::boolean, 5},  // SaverDef.sharded
    {570, 6, TextKind::float32, 6},  // SaverDef.keep_checkpoint_every_n_hours
    {460, 7, TextKind::enumeration, 7, 17},  // SaverDef.version
    {632, 1, TextKind::bytes, 1},  // CollectionDefEntry.key
    {636, 2, TextKind::message, 2, 18},  // CollectionDefEntry.value
    {632, 1, TextKind::bytes, 1},  // SignatureDefEntry.key
    {636, 2, TextKind::message, 2, 19},  // SignatureDefEntry.value
    {686, 1, TextKind::message, 1, 20},  // AssetFileDef.tensor_info
    {698, 2, TextKind::bytes, 2},  // AssetFileDef.filename
    {724, 1, TextKind::message, 0, 21},  // SavedObjectGraph.nodes
    {730, 2, TextKind::message, 0, 22},  // SavedObjectGraph.concrete_functions
    {756, 1, TextKind::message, 0, 23},  // OpList.op
    {779, 1, TextKind::bytes, 1},  // Any.type_url
    {636, 2, TextKind::bytes, 2},  // Any.value
    {632, 1, TextKind::bytes, 1},  // FunctionAliasesEntry.key
    {636, 2, TextKind::bytes, 2},  // FunctionAliasesEntry.value
    {842, 1, TextKind::bytes, 1},  // NodeDef.name
    {756, 2, TextKind::bytes, 2},  // NodeDef.op
    {847, 3, TextKind::bytes, 0},  // NodeDef.input
    {853, 4, TextKind::bytes, 3},  // NodeDef.device
    {860, 5, TextKind::message, 0, 24},  // NodeDef.attr
    {865, 6, TextKind::message, 4, 25},  // NodeDef.experimental_debug_info
    {889, 7, TextKind::message, 5, 26},  // NodeDef.experimental_type
    {918, 1, TextKind::int32, 1},  // VersionDef.producer
    {927, 2, TextKind::int32, 2},  // VersionDef.min_consumer
    {940, 3, TextKind::int32, 0},  // VersionDef.bad_consumers
    {973, 1, TextKind::message, 0, 27},  // FunctionDefLibrary.function
    {982, 2, TextKind::message, 0, 28},  // FunctionDefLibrary.gradient
    {991, 3, TextKind::message, 0, 29},  // FunctionDefLibrary.registered_gradients
    {1027, 1, TextKind::bytes, 0},  // GraphDebugInfo.files
    {1033, 4, TextKind::message, 0, 30},  // GraphDebugInfo.frames_by_id
    {1046, 6, TextKind::message, 0, 31},  // GraphDebugInfo.traces_by_id
    {1059, 2, TextKind::message, 0, 32},  // GraphDebugInfo.traces
    {1066, 5, TextKind::message, 0, 33},  // GraphDebugInfo.name_to_trace_id
    {1116, 0},  // CheckpointFormatVersion.LEGACY
    {1123, 1},  // CheckpointFormatVersion.V1
    {1126, 2},  // CheckpointFormatVersion.V2
    {1143, 1, TextKind::message, 1, 34},  // CollectionDef.node_list
    {1153, 2, TextKind::message, 1, 35},  // CollectionDef.bytes_list
    {1164, 3, TextKind::message, 1, 36},  // CollectionDef.int64_list
    {1175, 4, TextKind::message, 1, 37},  // CollectionDef.float_list
    {1186, 5, TextKind::message, 1, 38},  // CollectionDef.any_list
    {1208, 1, TextKind::message, 0, 39},  // SignatureDef.inputs
    {1215, 2, TextKind::message, 0, 40},  // SignatureDef.outputs
    {1223, 3, TextKind::bytes, 1},  // SignatureDef.method_name
    {1235, 4, TextKind::message, 0, 41},  // SignatureDef.defaults
    {842, 1, TextKind::bytes, 1},  // TensorInfo.name
    {1255, 4, TextKind::message, 1, 42},  // TensorInfo.coo_sparse
    {1266, 5, TextKind::message, 1, 43},  // TensorInfo.composite_tensor
    {1283, 2, TextKind::enumeration, 2, 44},  // TensorInfo.dtype
    {1289, 3, TextKind::message, 3, 45},  // TensorInfo.tensor_shape
    {1314, 1, TextKind::message, 0, 46},  // SavedObject.children
    {1323, 15, TextKind::message, 0, 46},  // SavedObject.dependencies
    {1336, 3, TextKind::message, 0, 47},  // SavedObject.slot_variables
    {1351, 4, TextKind::message, 1, 48},  // SavedObject.user_object
    {1363, 5, TextKind::message, 1, 49},  // SavedObject.asset
    {973, 6, TextKind::message, 1, 50},  // SavedObject.function
    {1369, 7, TextKind::message, 1, 51},  // SavedObject.variable
    {1378, 8, TextKind::message, 1, 52},  // SavedObject.bare_concrete_function
    {1401, 9, TextKind::message, 1, 53},  // SavedObject.constant
    {1410, 10, TextKind::message, 1, 54},  // SavedObject.resource
    {1419, 12, TextKind::message, 1, 55},  // SavedObject.captured_tensor
    {1435, 11, TextKind::message, 0, 56},  // SavedObject.saveable_objects
    {1452, 13, TextKind::bytes, 2},  // SavedObject.registered_name
    {1468, 14, TextKind::message, 3, 11},  // SavedObject.serialized_user_proto
    {1490, 16, TextKind::bytes, 4},  // SavedObject.registered_saver
    {1507, 0, TextKind::reserved},  // SavedObject.attributes
    {632, 1, TextKind::bytes, 1},  // ConcreteFunctionsEntry.key
    {636, 2, TextKind::message, 2, 57},  // ConcreteFunctionsEntry.value
    {842, 1, TextKind::bytes, 1},  // OpDef.name
    {1564, 2, TextKind::message, 0, 58},  // OpDef.input_arg
    {1574, 3, TextKind::message, 0, 58},  // OpDef.output_arg
    {1585, 20, TextKind::bytes, 0},  // OpDef.control_output
    {860, 4, TextKind::message, 0, 59},  // OpDef.attr
    {1600, 8, TextKind::message, 2, 60},  // OpDef.deprecation
    {1612, 5, TextKind::bytes, 3},  // OpDef.summary
    {1620, 6, TextKind::bytes, 4},  // OpDef.description
    {1632, 18, TextKind::boolean, 5},  // OpDef.is_commutative
    {1647, 16, TextKind::boolean, 6},  // OpDef.is_aggregate
    {1660, 17, TextKind::boolean, 7},  // OpDef.is_stateful
    {1672, 19, TextKind::boolean, 8},  // OpDef.allows_uninitialized_input
    {1699, 21, TextKind::boolean, 9},  // OpDef.is_distributed_communication
    {632, 1, TextKind::bytes, 1},  // AttrEntry.key
    {636, 2, TextKind::message, 2, 61},  // AttrEntry.value
    {1776, 1, TextKind::bytes, 0},  // ExperimentalDebugInfo.original_node_names
    {1796, 2, TextKind::bytes, 0},  // ExperimentalDebugInfo.original_func_names
    {1828, 1, TextKind::enumeration, 1, 62},  // FullTypeDef.type_id
    {1836, 2, TextKind::message, 0, 26},  // FullTypeDef.args
    {1841, 3, TextKind::bytes, 2},  // FullTypeDef.s
    {1843, 4, TextKind::int64, 2},  // FullTypeDef.i
    {1857, 1, TextKind::message, 1, 23},  // FunctionDef.signature
    {860, 5, TextKind::message, 0, 63},  // FunctionDef.attr
    {1867, 7, TextKind::message, 0, 64},  // FunctionDef.arg_attr
    {1876, 8, TextKind::message, 0, 65},  // FunctionDef.resource_arg_unique_id
    {1899, 3, TextKind::message, 0, 13},  // FunctionDef.node_def
    {1908, 4, TextKind::message, 0, 66},  // FunctionDef.ret
    {1912, 6, TextKind::message, 0, 67},  // FunctionDef.control_ret
    {1936, 1, TextKind::bytes, 1},  // GradientDef.function_name
    {1950, 2, TextKind::bytes, 2},  // GradientDef.gradient_func
    {1950, 1, TextKind::bytes, 1},  // RegisteredGradient.gradient_func
    {1983, 2, TextKind::bytes, 2},  // RegisteredGradient.registered_op_type
    {632, 1, TextKind::fixed64, 1},  // FramesByIdEntry.key
    {636, 2, TextKind::message, 2, 68},  // FramesByIdEntry.value
    {632, 1, TextKind::fixed64, 1},  // TracesByIdEntry.key
    {636, 2, TextKind::message, 2, 69},  // TracesByIdEntry.value
    {632, 1, TextKind::bytes, 1},  // TracesEntry.key
    {636, 2, TextKind::message, 2, 69},  // TracesEntry.value
    {632, 1, TextKind::bytes, 1},  // NameToTraceIdEntry.key
    {636, 2, TextKind::fixed64, 2},  // NameToTraceIdEntry.value
    {636, 1, TextKind::bytes, 0},  // NodeList.value
    {636, 1, TextKind::bytes, 0},  // BytesList.value
    {636, 1, TextKind::int64, 0},  // Int64List.value
    {636, 1, TextKind::float32, 0},  // FloatList.value
    {636, 1, TextKind::message, 0, 11},  // AnyList.value
    {632, 1, TextKind::bytes, 1},  // InputsEntry.key
    {636, 2, TextKind::message, 2, 20},  // InputsEntry.value
    {632, 1, TextKind::bytes, 1},  // OutputsEntry.key
    {636, 2, TextKind::message, 2, 20},  // OutputsEntry.value
    {632, 1, TextKind::bytes, 1},  // DefaultsEntry.key
    {636, 2, TextKind::message, 2, 70},  // DefaultsEntry.value
    {2341, 1, TextKind::bytes, 1},  // CooSparse.values_tensor_name
    {2360, 2, TextKind::bytes, 2},  // CooSparse.indices_tensor_name
    {2380, 3, TextKind::bytes, 3},  // CooSparse.dense_shape_tensor_name
    {2431, 1, TextKind::message, 1, 71},  // CompositeTensor.type_spec
    {2441, 2, TextKind::message, 0, 20},  // CompositeTensor.components
    {2461, 0},  // DataType.DT_INVALID
    {2472, 1},  // DataType.DT_FLOAT
    {2481, 2},  // DataType.DT_DOUBLE
    {2491, 3},  // DataType.DT_INT32
    {2500, 4},  // DataType.DT_UINT8
    {2509, 5},  // DataType.DT_INT16
    {2518, 6},  // DataType.DT_INT8
    {2526, 7},  // DataType.DT_STRING
    {2536, 8},  // DataType.DT_COMPLEX64
    {2549, 9},  // DataType.DT_INT64
    {2558, 10},  // DataType.DT_BOOL
    {2566, 11},  // DataType.DT_QINT8
    {2575, 12},  // DataType.DT_QUINT8
    {2585, 13},  // DataType.DT_QINT32
    {2595, 14},  // DataType.DT_BFLOAT16
    {2607, 15},  // DataType.DT_QINT16
    {2617, 16},  // DataType.DT_QUINT16
    {2628, 17},  // DataType.DT_UINT16
    {2638, 18},  // DataType.DT_COMPLEX128
    {2652, 19},  // DataType.DT_HALF
    {2660, 20},  // DataType.DT_RESOURCE
    {2672, 21},  // DataType.DT_VARIANT
    {2683, 22},  // DataType.DT_UINT32
    {2693, 23},  // DataType.DT_UINT64
    {2703, 24},  // DataType.DT_FLOAT8_E5M2
    {2718, 25},  // DataType.DT_FLOAT8_E4M3FN
    {2735, 26},  // DataType.DT_FLOAT8_E4M3FNUZ
    {2754, 27},  // DataType.DT_FLOAT8_E4M3B11FNUZ
    {2776, 28},  // DataType.DT_FLOAT8_E5M2FNUZ
    {2795, 29},  // DataType.DT_INT4
    {2803, 30},  // DataType.DT_UINT4
    {2812, 31},  // DataType.DT_INT2
    {2820, 32},  // DataType.DT_UINT2
    {2829, 33},  // DataType.DT_FLOAT4_E2M1FN
    {2846, 101},  // DataType.DT_FLOAT_REF
    {2859, 102},  // DataType.DT_DOUBLE_REF
    {2873, 103},  // DataType.DT_INT32_REF
    {2886, 104},  // DataType.DT_UINT8_REF
    {2899, 105},  // DataType.DT_INT16_REF
    {2912, 106},  // DataType.DT_INT8_REF
    {2924, 107},  // DataType.DT_STRING_REF
    {2938, 108},  // DataType.DT_COMPLEX64_REF
    {2955, 109},  // DataType.DT_INT64_REF
    {2968, 110},  // DataType.DT_BOOL_REF
    {2980, 111},  // DataType.DT_QINT8_REF
    {2993, 112},  // DataType.DT_QUINT8_REF
    {3007, 113},  // DataType.DT_QINT32_REF
    {3021, 114},  // DataType.DT_BFLOAT16_REF
    {3037, 115},  // DataType.DT_QINT16_REF
    {3051, 116},  // DataType.DT_QUINT16_REF
    {3066, 117},  // DataType.DT_UINT16_REF
    {3080, 118},  // DataType.DT_COMPLEX128_REF
    {3098, 119},  // DataType.DT_HALF_REF
    {3110, 120},  // DataType.DT_RESOURCE_REF
    {3126, 121},  // DataType.DT_VARIANT_REF
    {3141, 122},  // DataType.DT_UINT32_REF
    {3155, 123},  // DataType.DT_UINT64_REF
    {3169, 124},  // DataType.DT_FLOAT8_E5M2_REF
    {3188, 125},  // DataType.DT_FLOAT8_E4M3FN_REF
    {3209, 126},  // DataType.DT_FLOAT8_E4M3FNUZ_REF
    {3232, 127},  // DataType.DT_FLOAT8_E4M3B11FNUZ_REF
    {3258, 128},  // DataType.DT_FLOAT8_E5M2FNUZ_REF
    {3281, 129},  // DataType.DT_INT4_REF
    {3293, 130},  // DataType.DT_UINT4_REF
    {3306, 131},  // DataType.DT_INT2_REF
    {3318, 132},  // DataType.DT_UINT2_REF
    {3331, 133},  // DataType.DT_FLOAT4_E2M1FN_REF
    {3369, 2, TextKind::message, 0, 72},  // TensorShapeProto.dim
    {3373, 3, TextKind::boolean, 1},  // TensorShapeProto.unknown_rank
    {3439, 1, TextKind::int32, 1},  // ObjectReference.node_id
    {3447, 2, TextKind::bytes, 2},  // ObjectReference.local_name
    {3517, 1, TextKind::int32, 1},  // SlotVariableReference.original_variable_node_id
    {3543, 2, TextKind::bytes, 2},  // SlotVariableReference.slot_name
    {3553, 3, TextKind::int32, 3},  // SlotVariableReference.slot_variable_node_id
    {3591, 1, TextKind::bytes, 1},  // SavedUserObject.identifier
    {460, 2, TextKind::message, 2, 14},  // SavedUserObject.version
    {3602, 3, TextKind::bytes, 3},  // SavedUserObject.metadata
    {3622, 1, TextKind::int32, 1},  // SavedAsset.asset_file_def_index
    {730, 1, TextKind::bytes, 0},  // SavedFunction.concrete_functions
    {3657, 2, TextKind::message, 1, 73},  // SavedFunction.function_spec
    {1283, 1, TextKind::enumeration, 1, 44},  // SavedVariable.dtype
    {3685, 2, TextKind::message, 2, 45},  // SavedVariable.shape
    {3691, 3, TextKind::boolean, 3},  // SavedVariable.trainable
    {3701, 4, TextKind::enumeration, 4, 74},  // SavedVariable.synchronization
    {3717, 5, TextKind::enumeration, 5, 75},  // SavedVariable.aggregation
    {842, 6, TextKind::bytes, 6},  // SavedVariable.name
    {853, 7, TextKind::bytes, 7},  // SavedVariable.device
    {3729, 8, TextKind::message, 0, 51},  // SavedVariable.experimental_distributed_variable_components
    {3800, 1, TextKind::bytes, 1},  // SavedBareConcreteFunction.concrete_function_name
    {3823, 2, TextKind::bytes, 0},  // SavedBareConcreteFunction.argument_keywords
    {3841, 3, TextKind::int64, 2},  // SavedBareConcreteFunction.allowed_positional_arguments
    {3657, 4, TextKind::message, 3, 73},  // SavedBareConcreteFunction.function_spec
    {3884, 1, TextKind::bytes, 1},  // SavedConstant.operation
    {853, 1, TextKind::bytes, 1},  // SavedResource.device
    {842, 1, TextKind::bytes, 1},  // CapturedTensor.name
    {3923, 2, TextKind::bytes, 2},  // CapturedTensor.concrete_function
    {632, 1, TextKind::bytes, 1},  // SaveableObjectsEntry.key
    {636, 2, TextKind::message, 2, 76},  // SaveableObjectsEntry.value
    {3996, 2, TextKind::int32, 0},  // SavedConcreteFunction.bound_inputs
    {4009, 3, TextKind::message, 1, 77},  // SavedConcreteFunction.canonicalized_input_signature
    {4039, 4, TextKind::message, 2, 77},  // SavedConcreteFunction.output_signature
    {842, 1, TextKind::bytes, 1},  // ArgDef.name
    {1620, 2, TextKind::bytes, 2},  // ArgDef.description
    {4069, 3, TextKind::enumeration, 3, 44},  // ArgDef.type
    {4074, 4, TextKind::bytes, 4},  // ArgDef.type_attr
    {4084, 5, TextKind::bytes, 5},  // ArgDef.number_attr
    {4096, 6, TextKind::bytes, 6},  // ArgDef.type_list_attr
    {4111, 7, TextKind::message, 0, 78},  // ArgDef.handle_data
    {4123, 16, TextKind::boolean, 7},  // ArgDef.is_ref
    {4130, 17, TextKind::message, 8, 26},  // ArgDef.experimental_full_type
    {842, 1, TextKind::bytes, 1},  // AttrDef.name
    {4069, 2, TextKind::bytes, 2},  // AttrDef.type
    {4167, 3, TextKind::message, 3, 61},  // AttrDef.default_value
    {1620, 4, TextKind::bytes, 4},  // AttrDef.description
    {4181, 5, TextKind::boolean, 5},  // AttrDef.has_minimum
    {4193, 6, TextKind::int64, 6},  // AttrDef.minimum
    {4201, 7, TextKind::message, 7, 61},  // AttrDef.allowed_values
    {460, 1, TextKind::int32, 1},  // OpDeprecation.version
    {4230, 2, TextKind::bytes, 2},  // OpDeprecation.explanation
    {1841, 2, TextKind::bytes, 1},  // AttrValue.s
    {1843, 3, TextKind::int64, 1},  // AttrValue.i
    {4252, 4, TextKind::float32, 1},  // AttrValue.f
    {4254, 5, TextKind::boolean, 1},  // AttrValue.b
    {4069, 6, TextKind::enumeration, 1, 44},  // AttrValue.type
    {3685, 7, TextKind::message, 1, 45},  // AttrValue.shape
    {4256, 8, TextKind::message, 1, 70},  // AttrValue.tensor
    {4263, 1, TextKind::message, 1, 79},  // AttrValue.list
    {4268, 10, TextKind::message, 1, 80},  // AttrValue.func
    {4273, 9, TextKind::bytes, 1},  // AttrValue.placeholder
    {4296, 0},  // FullTypeId.TFT_UNSET
    {4306, 1},  // FullTypeId.TFT_VAR
    {4314, 2},  // FullTypeId.TFT_ANY
    {4322, 3},  // FullTypeId.TFT_PRODUCT
    {4334, 4},  // FullTypeId.TFT_NAMED
    {4344, 20},  // FullTypeId.TFT_FOR_EACH
    {4357, 100},  // FullTypeId.TFT_CALLABLE
    {4370, 1000},  // FullTypeId.TFT_TENSOR
    {4381, 1001},  // FullTypeId.TFT_ARRAY
    {4391, 1002},  // FullTypeId.TFT_OPTIONAL
    {4404, 1003},  // FullTypeId.TFT_LITERAL
    {4416, 1004},  // FullTypeId.TFT_ENCODED
    {4428, 1005},  // FullTypeId.TFT_SHAPE_TENSOR
    {4445, 200},  // FullTypeId.TFT_BOOL
    {4454, 201},  // FullTypeId.TFT_UINT8
    {4464, 202},  // FullTypeId.TFT_UINT16
    {4475, 203},  // FullTypeId.TFT_UINT32
    {4486, 204},  // FullTypeId.TFT_UINT64
    {4497, 205},  // FullTypeId.TFT_INT8
    {4506, 206},  // FullTypeId.TFT_INT16
    {4516, 207},  // FullTypeId.TFT_INT32
    {4526, 208},  // FullTypeId.TFT_INT64
    {4536, 209},  // FullTypeId.TFT_HALF
    {4545, 210},  // FullTypeId.TFT_FLOAT
    {4555, 211},  // FullTypeId.TFT_DOUBLE
    {4566, 215},  // FullTypeId.TFT_BFLOAT16
    {4579, 212},  // FullTypeId.TFT_COMPLEX64
    {4593, 213},  // FullTypeId.TFT_COMPLEX128
    {4608, 214},  // FullTypeId.TFT_STRING
    {4619, 10102},  // FullTypeId.TFT_DATASET
    {4631, 10103},  // FullTypeId.TFT_RAGGED
    {4642, 10104},  // FullTypeId.TFT_ITERATOR
    {4655, 10202},  // FullTypeId.TFT_MUTEX_LOCK
    {4670, 10203},  // FullTypeId.TFT_LEGACY_VARIANT
    {632, 1, TextKind::bytes, 1},  // AttrEntry.key
    {636, 2, TextKind::message, 2, 61},  // AttrEntry.value
    {632, 1, TextKind::uint32, 1},  // ArgAttrEntry.key
    {636, 2, TextKind::message, 2, 81},  // ArgAttrEntry.value
    {632, 1, TextKind::uint32, 1},  // ResourceArgUniqueIdEntry.key
    {636, 2, TextKind::uint32, 2},  // ResourceArgUniqueIdEntry.value
    {632, 1, TextKind::bytes, 1},  // RetEntry.key
    {636, 2, TextKind::bytes, 2},  // RetEntry.value
    {632, 1, TextKind::bytes, 1},  // ControlRetEntry.key
    {636, 2, TextKind::bytes, 2},  // ControlRetEntry.value
    {4849, 1, TextKind::int32, 1},  // FileLineCol.file_index
    {4860, 2, TextKind::int32, 2},  // FileLineCol.line
    {4865, 3, TextKind::int32, 3},  // FileLineCol.col
    {4268, 4, TextKind::bytes, 4},  // FileLineCol.func
    {4869, 5, TextKind::bytes, 5},  // FileLineCol.code
    {4900, 1, TextKind::message, 0, 68},  // StackTrace.file_line_cols
    {4915, 2, TextKind::fixed64, 0},  // StackTrace.frame_id
    {1283, 1, TextKind::enumeration, 1, 44},  // TensorProto.dtype
    {1289, 2, TextKind::message, 2, 45},  // TensorProto.tensor_shape
    {4936, 3, TextKind::int32, 3},  // TensorProto.version_number
    {4951, 4, TextKind::bytes, 4},  // TensorProto.tensor_content
    {4966, 13, TextKind::int32, 0},  // TensorProto.half_val
    {4975, 5, TextKind::float32, 0},  // TensorProto.float_val
    {4985, 6, TextKind::float64, 0},  // TensorProto.double_val
    {4996, 7, TextKind::int32, 0},  // TensorProto.int_val
    {5004, 8, TextKind::bytes, 0},  // TensorProto.string_val
    {5015, 9, TextKind::float32, 0},  // TensorProto.scomplex_val
    {5028, 10, TextKind::int64, 0},  // TensorProto.int64_val
    {5038, 11, TextKind::boolean, 0},  // TensorProto.bool_val
    {5047, 12, TextKind::float64, 0},  // TensorProto.dcomplex_val
    {5060, 14, TextKind::message, 0, 82},  // TensorProto.resource_handle_val
    {5080, 15, TextKind::message, 0, 83},  // TensorProto.variant_val
    {5092, 16, TextKind::uint32, 0},  // TensorProto.uint32_val
    {5103, 17, TextKind::uint64, 0},  // TensorProto.uint64_val
    {5114, 18, TextKind::bytes, 5},  // TensorProto.float8_val
    {5139, 1, TextKind::enumeration, 1, 84},  // TypeSpecProto.type_spec_class
    {5155, 2, TextKind::message, 2, 77},  // TypeSpecProto.type_state
    {5166, 3, TextKind::bytes, 3},  // TypeSpecProto.type_spec_class_name
    {5187, 4, TextKind::int32, 4},  // TypeSpecProto.num_flat_components
    {5228, 1, TextKind::int64, 1},  // Dim.size
    {842, 2, TextKind::bytes, 2},  // Dim.name
    {5246, 1, TextKind::message, 1, 77},  // FunctionSpec.fullargspec
    {5258, 2, TextKind::boolean, 2},  // FunctionSpec.is_method
    {5268, 5, TextKind::message, 3, 77},  // FunctionSpec.input_signature
    {5284, 6, TextKind::enumeration, 4, 85},  // FunctionSpec.jit_compile
    {5320, 0},  // VariableSynchronization.VARIABLE_SYNCHRONIZATION_AUTO
    {5350, 1},  // VariableSynchronization.VARIABLE_SYNCHRONIZATION_NONE
    {5380, 2},  // VariableSynchronization.VARIABLE_SYNCHRONIZATION_ON_WRITE
    {5414, 3},  // VariableSynchronization.VARIABLE_SYNCHRONIZATION_ON_READ
    {5467, 0},  // VariableAggregation.VARIABLE_AGGREGATION_NONE
    {5493, 1},  // VariableAggregation.VARIABLE_AGGREGATION_SUM
    {5518, 2},  // VariableAggregation.VARIABLE_AGGREGATION_MEAN
    {5544, 3},  // VariableAggregation.VARIABLE_AGGREGATION_ONLY_FIRST_REPLICA
    {5599, 2, TextKind::int32, 1},  // SaveableObject.save_function
    {5613, 3, TextKind::int32, 2},  // SaveableObject.restore_function
    {5646, 1, TextKind::message, 1, 86},  // StructuredValue.none_value
    {5657, 11, TextKind::float64, 1},  // StructuredValue.float64_value
    {5671, 12, TextKind::sint64, 1},  // StructuredValue.int64_value
    {5683, 13, TextKind::bytes, 1},  // StructuredValue.string_value
    {5696, 14, TextKind::boolean, 1},  // StructuredValue.bool_value
    {5707, 31, TextKind::message, 1, 45},  // StructuredValue.tensor_shape_value
    {5726, 32, TextKind::enumeration, 1, 44},  // StructuredValue.tensor_dtype_value
    {5745, 33, TextKind::message, 1, 87},  // StructuredValue.tensor_spec_value
    {5763, 34, TextKind::message, 1, 71},  // StructuredValue.type_spec_value
    {5779, 35, TextKind::message, 1, 88},  // StructuredValue.bounded_tensor_spec_value
    {5805, 51, TextKind::message, 1, 89},  // StructuredValue.list_value
    {5816, 52, TextKind::message, 1, 90},  // StructuredValue.tuple_value
    {5828, 53, TextKind::message, 1, 91},  // StructuredValue.dict_value
    {5839, 54, TextKind::message, 1, 92},  // StructuredValue.named_tuple_value
    {5857, 55, TextKind::message, 1, 70},  // StructuredValue.tensor_value
    {5870, 56, TextKind::message, 1, 70},  // StructuredValue.numpy_value
    {1283, 1, TextKind::enumeration, 1, 44},  // DtypeAndShape.dtype
    {3685, 2, TextKind::message, 2, 45},  // DtypeAndShape.shape
    {1841, 2, TextKind::bytes, 0},  // ListValue.s
    {1843, 3, TextKind::int64, 0},  // ListValue.i
    {4252, 4, TextKind::float32, 0},  // ListValue.f
    {4254, 5, TextKind::boolean, 0},  // ListValue.b
    {4069, 6, TextKind::enumeration, 0, 44},  // ListValue.type
    {3685, 7, TextKind::message, 0, 45},  // ListValue.shape
    {4256, 8, TextKind::message, 0, 70},  // ListValue.tensor
    {4268, 9, TextKind::message, 0, 80},  // ListValue.func
    {842, 1, TextKind::bytes, 1},  // NameAttrList.name
    {860, 2, TextKind::message, 0, 93},  // NameAttrList.attr
    {860, 1, TextKind::message, 0, 94},  // ArgAttrs.attr
    {853, 1, TextKind::bytes, 1},  // ResourceHandleProto.device
    {5990, 2, TextKind::bytes, 2},  // ResourceHandleProto.container
    {842, 3, TextKind::bytes, 3},  // ResourceHandleProto.name
    {6000, 4, TextKind::uint64, 4},  // ResourceHandleProto.hash_code
    {6010, 5, TextKind::bytes, 5},  // ResourceHandleProto.maybe_type_name
    {6026, 6, TextKind::message, 0, 78},  // ResourceHandleProto.dtypes_and_shapes
    {6067, 1, TextKind::bytes, 1},  // VariantTensorDataProto.type_name
    {3602, 2, TextKind::bytes, 2},  // VariantTensorDataProto.metadata
    {6077, 3, TextKind::message, 0, 70},  // VariantTensorDataProto.tensors
    {6113, 0},  // TypeSpecClass.UNKNOWN
    {6121, 1},  // TypeSpecClass.SPARSE_TENSOR_SPEC
    {6140, 2},  // TypeSpecClass.INDEXED_SLICES_SPEC
    {6160, 3},  // TypeSpecClass.RAGGED_TENSOR_SPEC
    {6179, 4},  // TypeSpecClass.TENSOR_ARRAY_SPEC
    {6197, 5},  // TypeSpecClass.DATA_DATASET_SPEC
    {6215, 6},  // TypeSpecClass.DATA_ITERATOR_SPEC
    {6234, 7},  // TypeSpecClass.OPTIONAL_SPEC
    {6248, 8},  // TypeSpecClass.PER_REPLICA_SPEC
    {6265, 9},  // TypeSpecClass.VARIABLE_SPEC
    {6279, 10},  // TypeSpecClass.ROW_PARTITION_SPEC
    {6298, 12},  // TypeSpecClass.REGISTERED_TYPE_SPEC
    {6319, 13},  // TypeSpecClass.EXTENSION_TYPE_SPEC
    {6363, 0},  // JitCompile.DEFAULT
    {6371, 1},  // JitCompile.ON
    {6374, 2},  // JitCompile.OFF
    {842, 1, TextKind::bytes, 1},  // TensorSpecProto.name
    {3685, 2, TextKind::message, 2, 45},  // TensorSpecProto.shape
    {1283, 3, TextKind::enumeration, 3, 44},  // TensorSpecProto.dtype
    {842, 1, TextKind::bytes, 1},  // BoundedTensorSpecProto.name
    {3685, 2, TextKind::message, 2, 45},  // BoundedTensorSpecProto.shape
    {1283, 3, TextKind::enumeration, 3, 44},  // BoundedTensorSpecProto.dtype
    {4193, 4, TextKind::message, 4, 70},  // BoundedTensorSpecProto.minimum
    {6427, 5, TextKind::message, 5, 70},  // BoundedTensorSpecProto.maximum
    {6445, 1, TextKind::message, 0, 77},  // ListValue.values
    {6445, 1, TextKind::message, 0, 77},  // TupleValue.values
    {6473, 1, TextKind::message, 0, 95},  // DictValue.fields
    {842, 1, TextKind::bytes, 1},  // NamedTupleValue.name
    {6445, 2, TextKind::message, 0, 96},  // NamedTupleValue.values
    {632, 1, TextKind::bytes, 1},  // AttrEntry.key
    {636, 2, TextKind::message, 2, 61},  // AttrEntry.value
    {632, 1, TextKind::bytes, 1},  // AttrEntry.key
    {636, 2, TextKind::message, 2, 61},  // AttrEntry.value
    {632, 1, TextKind::bytes, 1},  // FieldsEntry.key
    {636, 2, TextKind::message, 2, 77},  // FieldsEntry.value
    {632, 1, TextKind::bytes, 1},  // PairValue.key
    {636, 2, TextKind::message, 2, 77},  // PairValue.value
}};

}  // namespace runnel::detail::text_schema_data
// clang-format on
