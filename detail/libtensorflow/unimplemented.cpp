// Written by tools/make_libtensorflow_exports.py.

#include "unimplemented.hpp"

#include <tensorflow/c/c_api_macros.h>

using namespace runnel::libtensorflow;

// clang-format off
extern "C" {
TF_CAPI_EXPORT Word TFE_AbortCollectiveOps(Word, TF_Status* status) { refuse("TFE_AbortCollectiveOps", status); return {}; }
TF_CAPI_EXPORT Word TFE_AllocateHostTensor(Word, Word, Word, Word, TF_Status* status) { refuse("TFE_AllocateHostTensor", status); return {}; }
TF_CAPI_EXPORT Word TFE_CallDLManagedTensorDeleter() { refuse("TFE_CallDLManagedTensorDeleter"); return {}; }
TF_CAPI_EXPORT Word TFE_CancellationManagerDeregisterCallback() { refuse("TFE_CancellationManagerDeregisterCallback"); return {}; }
TF_CAPI_EXPORT Word TFE_CancellationManagerGetToken() { refuse("TFE_CancellationManagerGetToken"); return {}; }
TF_CAPI_EXPORT Word TFE_CancellationManagerIsCancelled() { refuse("TFE_CancellationManagerIsCancelled"); return {}; }
TF_CAPI_EXPORT Word TFE_CancellationManagerIsCancelling() { refuse("TFE_CancellationManagerIsCancelling"); return {}; }
TF_CAPI_EXPORT Word TFE_CancellationManagerRegisterCallback() { refuse("TFE_CancellationManagerRegisterCallback"); return {}; }
TF_CAPI_EXPORT Word TFE_CancellationManagerStartCancel() { refuse("TFE_CancellationManagerStartCancel"); return {}; }
TF_CAPI_EXPORT Word TFE_CancellationManagerTryDeregisterCallback() { refuse("TFE_CancellationManagerTryDeregisterCallback"); return {}; }
TF_CAPI_EXPORT Word TFE_CollectiveOpsCheckPeerHealth(Word, Word, Word, TF_Status* status) { refuse("TFE_CollectiveOpsCheckPeerHealth", status); return {}; }
TF_CAPI_EXPORT Word TFE_ContextAsyncWait(Word, TF_Status* status) { refuse("TFE_ContextAsyncWait", status); return {}; }
TF_CAPI_EXPORT Word TFE_ContextCheckAlive(Word, Word, TF_Status* status) { refuse("TFE_ContextCheckAlive", status); return {}; }
TF_CAPI_EXPORT Word TFE_ContextDisableGraphCollection() { refuse("TFE_ContextDisableGraphCollection"); return {}; }
TF_CAPI_EXPORT Word TFE_ContextEnableGraphCollection() { refuse("TFE_ContextEnableGraphCollection"); return {}; }
TF_CAPI_EXPORT Word TFE_ContextExportRunMetadata(Word, Word, TF_Status* status) { refuse("TFE_ContextExportRunMetadata", status); return {}; }
TF_CAPI_EXPORT Word TFE_ContextGetExecutorForThread() { refuse("TFE_ContextGetExecutorForThread"); return {}; }
TF_CAPI_EXPORT Word TFE_ContextGetFunction(Word, Word, TF_Status* status) { refuse("TFE_ContextGetFunction", status); return {}; }
TF_CAPI_EXPORT Word TFE_ContextGetFunctionDef(Word, Word, Word, TF_Status* status) { refuse("TFE_ContextGetFunctionDef", status); return {}; }
TF_CAPI_EXPORT Word TFE_ContextGetGraphDebugInfo(Word, Word, Word, TF_Status* status) { refuse("TFE_ContextGetGraphDebugInfo", status); return {}; }
TF_CAPI_EXPORT Word TFE_ContextOptionsSetTfrt() { refuse("TFE_ContextOptionsSetTfrt"); return {}; }
TF_CAPI_EXPORT Word TFE_ContextRemoveFunction(Word, Word, TF_Status* status) { refuse("TFE_ContextRemoveFunction", status); return {}; }
TF_CAPI_EXPORT Word TFE_ContextSetExecutorForThread() { refuse("TFE_ContextSetExecutorForThread"); return {}; }
TF_CAPI_EXPORT Word TFE_ContextSetJitCompileRewrite(Word, Word, TF_Status* status) { refuse("TFE_ContextSetJitCompileRewrite", status); return {}; }
TF_CAPI_EXPORT Word TFE_ContextSetLogDevicePlacement(Word, Word, TF_Status* status) { refuse("TFE_ContextSetLogDevicePlacement", status); return {}; }
TF_CAPI_EXPORT Word TFE_ContextSetRunEagerOpAsFunction(Word, Word, TF_Status* status) { refuse("TFE_ContextSetRunEagerOpAsFunction", status); return {}; }
TF_CAPI_EXPORT Word TFE_ContextSetServerDef(Word, Word, Word, Word, TF_Status* status) { refuse("TFE_ContextSetServerDef", status); return {}; }
TF_CAPI_EXPORT Word TFE_ContextSetServerDefWithTimeout(Word, Word, Word, Word, Word, TF_Status* status) { refuse("TFE_ContextSetServerDefWithTimeout", status); return {}; }
TF_CAPI_EXPORT Word TFE_ContextSetServerDefWithTimeoutAndRetries(Word, Word, Word, Word, Word, Word, TF_Status* status) { refuse("TFE_ContextSetServerDefWithTimeoutAndRetries", status); return {}; }
TF_CAPI_EXPORT Word TFE_ContextSetSoftDevicePlacement(Word, Word, TF_Status* status) { refuse("TFE_ContextSetSoftDevicePlacement", status); return {}; }
TF_CAPI_EXPORT Word TFE_ContextSetThreadLocalDevicePlacementPolicy() { refuse("TFE_ContextSetThreadLocalDevicePlacementPolicy"); return {}; }
TF_CAPI_EXPORT Word TFE_ContextUpdateServerDef(Word, Word, Word, Word, TF_Status* status) { refuse("TFE_ContextUpdateServerDef", status); return {}; }
TF_CAPI_EXPORT Word TFE_ContextUpdateServerDefWithTimeout(Word, Word, Word, Word, Word, TF_Status* status) { refuse("TFE_ContextUpdateServerDefWithTimeout", status); return {}; }
TF_CAPI_EXPORT Word TFE_CreatePackedTensorHandle(Word, Word, Word, TF_Status* status) { refuse("TFE_CreatePackedTensorHandle", status); return {}; }
TF_CAPI_EXPORT Word TFE_DeleteCancellationManager() { return {}; }
TF_CAPI_EXPORT Word TFE_DeleteConfigKeyValue(Word, Word, TF_Status* status) { refuse("TFE_DeleteConfigKeyValue", status); return {}; }
TF_CAPI_EXPORT Word TFE_DeleteExecutor() { return {}; }
TF_CAPI_EXPORT Word TFE_DeleteTensorDebugInfo() { return {}; }
TF_CAPI_EXPORT Word TFE_EnableCollectiveOps(Word, Word, Word, TF_Status* status) { refuse("TFE_EnableCollectiveOps", status); return {}; }
TF_CAPI_EXPORT Word TFE_ExecutorClearError() { refuse("TFE_ExecutorClearError"); return {}; }
TF_CAPI_EXPORT Word TFE_ExecutorIsAsync() { refuse("TFE_ExecutorIsAsync"); return {}; }
TF_CAPI_EXPORT Word TFE_ExecutorWaitForAllPendingNodes(Word, TF_Status* status) { refuse("TFE_ExecutorWaitForAllPendingNodes", status); return {}; }
TF_CAPI_EXPORT Word TFE_GetConfigKeyValue(Word, Word, Word, Word, TF_Status* status) { refuse("TFE_GetConfigKeyValue", status); return {}; }
TF_CAPI_EXPORT Word TFE_GetContextId() { refuse("TFE_GetContextId"); return {}; }
TF_CAPI_EXPORT Word TFE_GetDLDevice(Word, TF_Status* status) { refuse("TFE_GetDLDevice", status); return {}; }
TF_CAPI_EXPORT Word TFE_GetExecutedOpNames(Word, Word, TF_Status* status) { refuse("TFE_GetExecutedOpNames", status); return {}; }
TF_CAPI_EXPORT Word TFE_GetServerDef(Word, TF_Status* status) { refuse("TFE_GetServerDef", status); return {}; }
TF_CAPI_EXPORT Word TFE_GetTaskStates(Word, Word, Word, TF_Status* status) { refuse("TFE_GetTaskStates", status); return {}; }
TF_CAPI_EXPORT Word TFE_HandleFromDLPack(Word, TF_Status* status) { refuse("TFE_HandleFromDLPack", status); return {}; }
TF_CAPI_EXPORT Word TFE_HandleToDLPack(Word, TF_Status* status) { refuse("TFE_HandleToDLPack", status); return {}; }
TF_CAPI_EXPORT Word TFE_HostAddressSpace() { refuse("TFE_HostAddressSpace"); return {}; }
TF_CAPI_EXPORT Word TFE_InferShapes(Word, Word, Word, Word, Word, Word, Word, TF_Status* status) { refuse("TFE_InferShapes", status); return {}; }
TF_CAPI_EXPORT Word TFE_InitializeLocalOnlyContext(Word, Word, Word, Word, TF_Status* status) { refuse("TFE_InitializeLocalOnlyContext", status); return {}; }
TF_CAPI_EXPORT Word TFE_InsertConfigKeyValue(Word, Word, Word, TF_Status* status) { refuse("TFE_InsertConfigKeyValue", status); return {}; }
TF_CAPI_EXPORT Word TFE_IsCustomDevice() { refuse("TFE_IsCustomDevice"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringBoolGaugeCellSet() { refuse("TFE_MonitoringBoolGaugeCellSet"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringBoolGaugeCellValue() { refuse("TFE_MonitoringBoolGaugeCellValue"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringCounterCellIncrementBy() { refuse("TFE_MonitoringCounterCellIncrementBy"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringCounterCellValue() { refuse("TFE_MonitoringCounterCellValue"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringDeleteBoolGauge0() { return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringDeleteBoolGauge1() { return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringDeleteBoolGauge2() { return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringDeleteBuckets() { return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringDeleteCounter0() { return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringDeleteCounter1() { return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringDeleteCounter2() { return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringDeleteIntGauge0() { return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringDeleteIntGauge1() { return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringDeleteIntGauge2() { return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringDeleteSampler0() { return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringDeleteSampler1() { return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringDeleteSampler2() { return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringDeleteStringGauge0() { return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringDeleteStringGauge1() { return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringDeleteStringGauge2() { return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringDeleteStringGauge3() { return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringDeleteStringGauge4() { return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringGetCellBoolGauge0() { refuse("TFE_MonitoringGetCellBoolGauge0"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringGetCellBoolGauge1() { refuse("TFE_MonitoringGetCellBoolGauge1"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringGetCellBoolGauge2() { refuse("TFE_MonitoringGetCellBoolGauge2"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringGetCellCounter0() { refuse("TFE_MonitoringGetCellCounter0"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringGetCellCounter1() { refuse("TFE_MonitoringGetCellCounter1"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringGetCellCounter2() { refuse("TFE_MonitoringGetCellCounter2"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringGetCellIntGauge0() { refuse("TFE_MonitoringGetCellIntGauge0"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringGetCellIntGauge1() { refuse("TFE_MonitoringGetCellIntGauge1"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringGetCellIntGauge2() { refuse("TFE_MonitoringGetCellIntGauge2"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringGetCellSampler0() { refuse("TFE_MonitoringGetCellSampler0"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringGetCellSampler1() { refuse("TFE_MonitoringGetCellSampler1"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringGetCellSampler2() { refuse("TFE_MonitoringGetCellSampler2"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringGetCellStringGauge0() { refuse("TFE_MonitoringGetCellStringGauge0"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringGetCellStringGauge1() { refuse("TFE_MonitoringGetCellStringGauge1"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringGetCellStringGauge2() { refuse("TFE_MonitoringGetCellStringGauge2"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringGetCellStringGauge3() { refuse("TFE_MonitoringGetCellStringGauge3"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringGetCellStringGauge4() { refuse("TFE_MonitoringGetCellStringGauge4"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringIntGaugeCellSet() { refuse("TFE_MonitoringIntGaugeCellSet"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringIntGaugeCellValue() { refuse("TFE_MonitoringIntGaugeCellValue"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringNewBoolGauge0(Word, TF_Status* status) { refuse("TFE_MonitoringNewBoolGauge0", status); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringNewBoolGauge1(Word, TF_Status* status) { refuse("TFE_MonitoringNewBoolGauge1", status); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringNewBoolGauge2(Word, TF_Status* status) { refuse("TFE_MonitoringNewBoolGauge2", status); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringNewCounter0(Word, TF_Status* status) { refuse("TFE_MonitoringNewCounter0", status); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringNewCounter1(Word, TF_Status* status) { refuse("TFE_MonitoringNewCounter1", status); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringNewCounter2(Word, TF_Status* status) { refuse("TFE_MonitoringNewCounter2", status); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringNewExponentialBuckets() { refuse("TFE_MonitoringNewExponentialBuckets"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringNewIntGauge0(Word, TF_Status* status) { refuse("TFE_MonitoringNewIntGauge0", status); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringNewIntGauge1(Word, TF_Status* status) { refuse("TFE_MonitoringNewIntGauge1", status); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringNewIntGauge2(Word, TF_Status* status) { refuse("TFE_MonitoringNewIntGauge2", status); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringNewSampler0(Word, Word, TF_Status* status) { refuse("TFE_MonitoringNewSampler0", status); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringNewSampler1(Word, Word, TF_Status* status) { refuse("TFE_MonitoringNewSampler1", status); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringNewSampler2(Word, Word, TF_Status* status) { refuse("TFE_MonitoringNewSampler2", status); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringNewStringGauge0(Word, TF_Status* status) { refuse("TFE_MonitoringNewStringGauge0", status); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringNewStringGauge1(Word, TF_Status* status) { refuse("TFE_MonitoringNewStringGauge1", status); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringNewStringGauge2(Word, TF_Status* status) { refuse("TFE_MonitoringNewStringGauge2", status); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringNewStringGauge3(Word, TF_Status* status) { refuse("TFE_MonitoringNewStringGauge3", status); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringNewStringGauge4(Word, TF_Status* status) { refuse("TFE_MonitoringNewStringGauge4", status); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringSamplerCellAdd() { refuse("TFE_MonitoringSamplerCellAdd"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringSamplerCellValue() { refuse("TFE_MonitoringSamplerCellValue"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringStringGaugeCellSet() { refuse("TFE_MonitoringStringGaugeCellSet"); return {}; }
TF_CAPI_EXPORT Word TFE_MonitoringStringGaugeCellValue() { refuse("TFE_MonitoringStringGaugeCellValue"); return {}; }
TF_CAPI_EXPORT Word TFE_NewCancellationManager() { refuse("TFE_NewCancellationManager"); return {}; }
TF_CAPI_EXPORT Word TFE_NewCustomDeviceTensorHandle(Word, Word, Word, Word, Word, TF_Status* status) { refuse("TFE_NewCustomDeviceTensorHandle", status); return {}; }
TF_CAPI_EXPORT Word TFE_NewExecutor() { refuse("TFE_NewExecutor"); return {}; }
TF_CAPI_EXPORT Word TFE_NewTensorHandleFromDeviceMemory(Word, Word, Word, Word, Word, Word, Word, Word, Word, TF_Status* status) { refuse("TFE_NewTensorHandleFromDeviceMemory", status); return {}; }
TF_CAPI_EXPORT Word TFE_NewTensorHandleFromScalar(Word, Word, Word, TF_Status* status) { refuse("TFE_NewTensorHandleFromScalar", status); return {}; }
TF_CAPI_EXPORT Word TFE_NewTensorHandleFromTensor(Word, Word, TF_Status* status) { refuse("TFE_NewTensorHandleFromTensor", status); return {}; }
TF_CAPI_EXPORT Word TFE_OpAddAttrs() { refuse("TFE_OpAddAttrs"); return {}; }
TF_CAPI_EXPORT Word TFE_OpAttrsSerialize(Word, Word, TF_Status* status) { refuse("TFE_OpAttrsSerialize", status); return {}; }
TF_CAPI_EXPORT Word TFE_OpGetAttrs() { refuse("TFE_OpGetAttrs"); return {}; }
TF_CAPI_EXPORT Word TFE_OpGetFlatInput(Word, Word, TF_Status* status) { refuse("TFE_OpGetFlatInput", status); return {}; }
TF_CAPI_EXPORT Word TFE_OpGetFlatInputCount(Word, TF_Status* status) { refuse("TFE_OpGetFlatInputCount", status); return {}; }
TF_CAPI_EXPORT Word TFE_OpReset(Word, Word, Word, TF_Status* status) { refuse("TFE_OpReset", status); return {}; }
TF_CAPI_EXPORT Word TFE_OpSetCancellationManager(Word, Word, TF_Status* status) { refuse("TFE_OpSetCancellationManager", status); return {}; }
TF_CAPI_EXPORT Word TFE_RegisterCustomDevice(Word, Word, Word, Word, TF_Status* status) { refuse("TFE_RegisterCustomDevice", status); return {}; }
TF_CAPI_EXPORT Word TFE_ReportErrorToCluster(Word, Word, Word, TF_Status* status) { refuse("TFE_ReportErrorToCluster", status); return {}; }
TF_CAPI_EXPORT Word TFE_SetLogicalCpuDevices(Word, Word, Word, TF_Status* status) { refuse("TFE_SetLogicalCpuDevices", status); return {}; }
TF_CAPI_EXPORT Word TFE_TensorDebugInfoOnDeviceDim() { refuse("TFE_TensorDebugInfoOnDeviceDim"); return {}; }
TF_CAPI_EXPORT Word TFE_TensorDebugInfoOnDeviceNumDims() { refuse("TFE_TensorDebugInfoOnDeviceNumDims"); return {}; }
TF_CAPI_EXPORT Word TFE_TensorHandleDeviceID(Word, TF_Status* status) { refuse("TFE_TensorHandleDeviceID", status); return {}; }
TF_CAPI_EXPORT Word TFE_TensorHandleDeviceMemorySize(Word, TF_Status* status) { refuse("TFE_TensorHandleDeviceMemorySize", status); return {}; }
TF_CAPI_EXPORT Word TFE_TensorHandleDevicePointer(Word, TF_Status* status) { refuse("TFE_TensorHandleDevicePointer", status); return {}; }
TF_CAPI_EXPORT Word TFE_TensorHandleDeviceType(Word, TF_Status* status) { refuse("TFE_TensorHandleDeviceType", status); return {}; }
TF_CAPI_EXPORT Word TFE_TensorHandleGetStatus(Word, TF_Status* status) { refuse("TFE_TensorHandleGetStatus", status); return {}; }
TF_CAPI_EXPORT Word TFE_TensorHandleTensorDebugInfo(Word, TF_Status* status) { refuse("TFE_TensorHandleTensorDebugInfo", status); return {}; }
TF_CAPI_EXPORT Word TFE_WaitAtBarrier(Word, Word, Word, TF_Status* status) { refuse("TFE_WaitAtBarrier", status); return {}; }
TF_CAPI_EXPORT Word TF_AbstractOpSetAttrType(Word, Word, Word, TF_Status* status) { refuse("TF_AbstractOpSetAttrType", status); return {}; }
TF_CAPI_EXPORT Word TF_AbstractOpSetOpName(Word, Word, TF_Status* status) { refuse("TF_AbstractOpSetOpName", status); return {}; }
TF_CAPI_EXPORT Word TF_AbstractOpSetOpType(Word, Word, TF_Status* status) { refuse("TF_AbstractOpSetOpType", status); return {}; }
TF_CAPI_EXPORT Word TF_AbstractTensorGetEagerTensor(Word, TF_Status* status) { refuse("TF_AbstractTensorGetEagerTensor", status); return {}; }
TF_CAPI_EXPORT Word TF_AddFunctionParameter(Word, Word, Word, TF_Status* status) { refuse("TF_AddFunctionParameter", status); return {}; }
TF_CAPI_EXPORT Word TF_AddNVariant(Word, Word, TF_Status* status) { refuse("TF_AddNVariant", status); return {}; }
TF_CAPI_EXPORT Word TF_AddOperationControlInput() { refuse("TF_AddOperationControlInput"); return {}; }
TF_CAPI_EXPORT Word TF_AddWhileInputHack(Word, TwoWords, Word, TF_Status* status) { refuse("TF_AddWhileInputHack", status); return {}; }
TF_CAPI_EXPORT Word TF_AllocateOutput(Word, Word, Word, Word, Word, Word, TF_Status* status) { refuse("TF_AllocateOutput", status); return {}; }
TF_CAPI_EXPORT Word TF_AllocateTemp(Word, Word, Word, Word, Word, TF_Status* status) { refuse("TF_AllocateTemp", status); return {}; }
TF_CAPI_EXPORT Word TF_ApiDefMapGet(Word, Word, Word, TF_Status* status) { refuse("TF_ApiDefMapGet", status); return {}; }
TF_CAPI_EXPORT Word TF_ApiDefMapPut(Word, Word, Word, TF_Status* status) { refuse("TF_ApiDefMapPut", status); return {}; }
TF_CAPI_EXPORT Word TF_AppendWritableFile(Word, Word, Word, TF_Status* status) { refuse("TF_AppendWritableFile", status); return {}; }
TF_CAPI_EXPORT Word TF_AssignRefVariable(Word, Word, Word, Word, Word, Word, Word, TF_Status* status) { refuse("TF_AssignRefVariable", status); return {}; }
TF_CAPI_EXPORT Word TF_AssignUpdateVariable(Word, Word, Word, Word, Word, Word, Word, TF_Status* status) { refuse("TF_AssignUpdateVariable", status); return {}; }
TF_CAPI_EXPORT Word TF_AssignVariable(Word, Word, Word, Word, Word, TF_Status* status) { refuse("TF_AssignVariable", status); return {}; }
TF_CAPI_EXPORT Word TF_AttrBuilderCheckCanRunOnDevice(Word, Word, TF_Status* status) { refuse("TF_AttrBuilderCheckCanRunOnDevice", status); return {}; }
TF_CAPI_EXPORT Word TF_AttrBuilderSetType() { refuse("TF_AttrBuilderSetType"); return {}; }
TF_CAPI_EXPORT Word TF_AttrBuilderSetTypeList() { refuse("TF_AttrBuilderSetTypeList"); return {}; }
TF_CAPI_EXPORT Word TF_CheckpointReaderGetTensor(Word, Word, TF_Status* status) { refuse("TF_CheckpointReaderGetTensor", status); return {}; }
TF_CAPI_EXPORT Word TF_CheckpointReaderGetVariable() { refuse("TF_CheckpointReaderGetVariable"); return {}; }
TF_CAPI_EXPORT Word TF_CheckpointReaderGetVariableDataType() { refuse("TF_CheckpointReaderGetVariableDataType"); return {}; }
TF_CAPI_EXPORT Word TF_CheckpointReaderGetVariableNumDims() { refuse("TF_CheckpointReaderGetVariableNumDims"); return {}; }
TF_CAPI_EXPORT Word TF_CheckpointReaderGetVariableShape(Word, Word, Word, Word, TF_Status* status) { refuse("TF_CheckpointReaderGetVariableShape", status); return {}; }
TF_CAPI_EXPORT Word TF_CheckpointReaderHasTensor() { refuse("TF_CheckpointReaderHasTensor"); return {}; }
TF_CAPI_EXPORT Word TF_CheckpointReaderSize() { refuse("TF_CheckpointReaderSize"); return {}; }
TF_CAPI_EXPORT Word TF_ClearAttr(Word, Word, Word, TF_Status* status) { refuse("TF_ClearAttr", status); return {}; }
TF_CAPI_EXPORT Word TF_CloseDeprecatedSession(Word, TF_Status* status) { refuse("TF_CloseDeprecatedSession", status); return {}; }
TF_CAPI_EXPORT Word TF_CloseWritableFile(Word, TF_Status* status) { refuse("TF_CloseWritableFile", status); return {}; }
TF_CAPI_EXPORT Word TF_CreateAbstractTensorFromEagerTensor(Word, TF_Status* status) { refuse("TF_CreateAbstractTensorFromEagerTensor", status); return {}; }
TF_CAPI_EXPORT Word TF_CreateConfig() { refuse("TF_CreateConfig"); return {}; }
TF_CAPI_EXPORT Word TF_CreateDir(Word, TF_Status* status) { refuse("TF_CreateDir", status); return {}; }
TF_CAPI_EXPORT Word TF_CreateFunction(Word, TF_Status* status) { refuse("TF_CreateFunction", status); return {}; }
TF_CAPI_EXPORT Word TF_CreateRunOptions() { refuse("TF_CreateRunOptions"); return {}; }
TF_CAPI_EXPORT Word TF_DecNumDeferredOps() { refuse("TF_DecNumDeferredOps"); return {}; }
TF_CAPI_EXPORT Word TF_DefaultThreadOptions() { refuse("TF_DefaultThreadOptions"); return {}; }
TF_CAPI_EXPORT Word TF_DeleteAbstractFunction() { return {}; }
TF_CAPI_EXPORT Word TF_DeleteAbstractOp() { return {}; }
TF_CAPI_EXPORT Word TF_DeleteAbstractTensor() { return {}; }
TF_CAPI_EXPORT Word TF_DeleteApiDefMap() { return {}; }
TF_CAPI_EXPORT Word TF_DeleteAttrBuilder() { return {}; }
TF_CAPI_EXPORT Word TF_DeleteCheckpointReader() { return {}; }
TF_CAPI_EXPORT Word TF_DeleteDeprecatedSession(Word, TF_Status* status) { refuse("TF_DeleteDeprecatedSession", status); return {}; }
TF_CAPI_EXPORT Word TF_DeleteDimensionHandle() { return {}; }
TF_CAPI_EXPORT Word TF_DeleteDir(Word, TF_Status* status) { refuse("TF_DeleteDir", status); return {}; }
TF_CAPI_EXPORT Word TF_DeleteExecutionContext() { return {}; }
TF_CAPI_EXPORT Word TF_DeleteFile(Word, TF_Status* status) { refuse("TF_DeleteFile", status); return {}; }
TF_CAPI_EXPORT Word TF_DeleteFunctionLibraryDefinition() { return {}; }
TF_CAPI_EXPORT Word TF_DeleteGraphProperties() { return {}; }
TF_CAPI_EXPORT Word TF_DeleteKernelBuilder() { return {}; }
TF_CAPI_EXPORT Word TF_DeleteLibraryHandle() { return {}; }
TF_CAPI_EXPORT Word TF_DeleteOpDefinitionBuilder() { return {}; }
TF_CAPI_EXPORT Word TF_DeleteOutputList() { return {}; }
TF_CAPI_EXPORT Word TF_DeletePluggableDeviceLibraryHandle() { return {}; }
TF_CAPI_EXPORT Word TF_DeleteRecursively(Word, Word, Word, TF_Status* status) { refuse("TF_DeleteRecursively", status); return {}; }
TF_CAPI_EXPORT Word TF_DeleteServer() { return {}; }
TF_CAPI_EXPORT Word TF_DeleteShapeAndTypeList() { return {}; }
TF_CAPI_EXPORT Word TF_DeleteShapeAndTypeListArray() { return {}; }
TF_CAPI_EXPORT Word TF_DeleteShapeHandle() { return {}; }
TF_CAPI_EXPORT Word TF_DeprecatedSessionListDevices(Word, TF_Status* status) { refuse("TF_DeprecatedSessionListDevices", status); return {}; }
TF_CAPI_EXPORT Word TF_DequeueNamedTensor(Word, Word, TF_Status* status) { refuse("TF_DequeueNamedTensor", status); return {}; }
TF_CAPI_EXPORT Word TF_DestroyTemporaryVariable(Word, Word, Word, TF_Status* status) { refuse("TF_DestroyTemporaryVariable", status); return {}; }
TF_CAPI_EXPORT Word TF_DimensionHandleValue() { refuse("TF_DimensionHandleValue"); return {}; }
TF_CAPI_EXPORT Word TF_DimensionHandleValueKnown() { refuse("TF_DimensionHandleValueKnown"); return {}; }
TF_CAPI_EXPORT Word TF_EnableXLACompilation() { refuse("TF_EnableXLACompilation"); return {}; }
TF_CAPI_EXPORT Word TF_EnqueueNamedTensor(Word, Word, Word, TF_Status* status) { refuse("TF_EnqueueNamedTensor", status); return {}; }
TF_CAPI_EXPORT Word TF_ExecuteOperation(Word, Word, Word, Word, TF_Status* status) { refuse("TF_ExecuteOperation", status); return {}; }
TF_CAPI_EXPORT Word TF_ExecutionContextGetTFEContext(Word, TF_Status* status) { refuse("TF_ExecutionContextGetTFEContext", status); return {}; }
TF_CAPI_EXPORT Word TF_ExecutionContextRegisterFunction(Word, Word, TF_Status* status) { refuse("TF_ExecutionContextRegisterFunction", status); return {}; }
TF_CAPI_EXPORT Word TF_ExpectedOutputDataType() { refuse("TF_ExpectedOutputDataType"); return {}; }
TF_CAPI_EXPORT Word TF_ExtendGraph(Word, Word, Word, TF_Status* status) { refuse("TF_ExtendGraph", status); return {}; }
TF_CAPI_EXPORT Word TF_ExtendSession(Word, TF_Status* status) { refuse("TF_ExtendSession", status); return {}; }
TF_CAPI_EXPORT Word TF_FileStat(Word, Word, TF_Status* status) { refuse("TF_FileStat", status); return {}; }
TF_CAPI_EXPORT Word TF_FinalizeFunction(Word, Word, TF_Status* status) { refuse("TF_FinalizeFunction", status); return {}; }
TF_CAPI_EXPORT Word TF_FinishOperationLocked(Word, TF_Status* status) { refuse("TF_FinishOperationLocked", status); return {}; }
TF_CAPI_EXPORT Word TF_FinishWhileHelper() { refuse("TF_FinishWhileHelper"); return {}; }
TF_CAPI_EXPORT Word TF_FlushWritableFile(Word, TF_Status* status) { refuse("TF_FlushWritableFile", status); return {}; }
TF_CAPI_EXPORT Word TF_ForEachPayload() { refuse("TF_ForEachPayload"); return {}; }
TF_CAPI_EXPORT Word TF_ForwardInputOrAllocateOutput(Word, Word, Word, Word, Word, Word, Word, TF_Status* status) { refuse("TF_ForwardInputOrAllocateOutput", status); return {}; }
TF_CAPI_EXPORT Word TF_FunctionDebugString() { refuse("TF_FunctionDebugString"); return {}; }
TF_CAPI_EXPORT Word TF_GetAllRegisteredKernels(TF_Status* status) { refuse("TF_GetAllRegisteredKernels", status); return {}; }
TF_CAPI_EXPORT Word TF_GetChildren(Word, TF_Status* status) { refuse("TF_GetChildren", status); return {}; }
TF_CAPI_EXPORT Word TF_GetDeviceId() { refuse("TF_GetDeviceId"); return {}; }
TF_CAPI_EXPORT TwoWords TF_GetDeviceName() { refuse("TF_GetDeviceName"); return {}; }
TF_CAPI_EXPORT Word TF_GetFetchNodesList(Word, Word, Word, Word, Word, Word, TF_Status* status) { refuse("TF_GetFetchNodesList", status); return {}; }
TF_CAPI_EXPORT Word TF_GetFetchNodesListSize(Word, Word, Word, TF_Status* status) { refuse("TF_GetFetchNodesListSize", status); return {}; }
TF_CAPI_EXPORT Word TF_GetFrameId() { refuse("TF_GetFrameId"); return {}; }
TF_CAPI_EXPORT Word TF_GetGraphDefVersion() { refuse("TF_GetGraphDefVersion"); return {}; }
TF_CAPI_EXPORT Word TF_GetHandleShapeAndType() { refuse("TF_GetHandleShapeAndType"); return {}; }
TF_CAPI_EXPORT Word TF_GetInput(Word, Word, Word, TF_Status* status) { refuse("TF_GetInput", status); return {}; }
TF_CAPI_EXPORT Word TF_GetInputByName(Word, Word, Word, TF_Status* status) { refuse("TF_GetInputByName", status); return {}; }
TF_CAPI_EXPORT Word TF_GetInputPropertiesList(Word, Word, Word, Word, TF_Status* status) { refuse("TF_GetInputPropertiesList", status); return {}; }
TF_CAPI_EXPORT Word TF_GetInputPropertiesListSize(Word, Word, Word, TF_Status* status) { refuse("TF_GetInputPropertiesListSize", status); return {}; }
TF_CAPI_EXPORT Word TF_GetInputTensorFromVariable(Word, Word, Word, Word, Word, Word, Word, TF_Status* status) { refuse("TF_GetInputTensorFromVariable", status); return {}; }
TF_CAPI_EXPORT Word TF_GetIterId() { refuse("TF_GetIterId"); return {}; }
TF_CAPI_EXPORT Word TF_GetLocalTempDirectories() { refuse("TF_GetLocalTempDirectories"); return {}; }
TF_CAPI_EXPORT Word TF_GetMutableOutput(Word, Word, TF_Status* status) { refuse("TF_GetMutableOutput", status); return {}; }
TF_CAPI_EXPORT Word TF_GetNodesToPreserveList(Word, Word, Word, Word, Word, Word, TF_Status* status) { refuse("TF_GetNodesToPreserveList", status); return {}; }
TF_CAPI_EXPORT Word TF_GetNodesToPreserveListSize(Word, Word, Word, TF_Status* status) { refuse("TF_GetNodesToPreserveListSize", status); return {}; }
TF_CAPI_EXPORT Word TF_GetNumberAttrForOpListInput(Word, Word, TF_Status* status) { refuse("TF_GetNumberAttrForOpListInput", status); return {}; }
TF_CAPI_EXPORT TwoWords TF_GetOpKernelName() { refuse("TF_GetOpKernelName"); return {}; }
TF_CAPI_EXPORT TwoWords TF_GetOpKernelRequestedInput() { refuse("TF_GetOpKernelRequestedInput"); return {}; }
TF_CAPI_EXPORT ThreeWords TF_GetOpList() { refuse("TF_GetOpList"); return {}; }
TF_CAPI_EXPORT Word TF_GetOutputPropertiesList(Word, Word, Word, Word, TF_Status* status) { refuse("TF_GetOutputPropertiesList", status); return {}; }
TF_CAPI_EXPORT Word TF_GetOutputPropertiesListSize(Word, Word, Word, TF_Status* status) { refuse("TF_GetOutputPropertiesListSize", status); return {}; }
TF_CAPI_EXPORT Word TF_GetRegisteredKernelsForOp(Word, TF_Status* status) { refuse("TF_GetRegisteredKernelsForOp", status); return {}; }
TF_CAPI_EXPORT Word TF_GetRendezvous() { refuse("TF_GetRendezvous"); return {}; }
TF_CAPI_EXPORT TwoWords TF_GetResourceMgrDefaultContainerName() { refuse("TF_GetResourceMgrDefaultContainerName"); return {}; }
TF_CAPI_EXPORT Word TF_GetSerializedConfigProto(Word, Word, TF_Status* status) { refuse("TF_GetSerializedConfigProto", status); return {}; }
TF_CAPI_EXPORT Word TF_GetSerializedFunctionDefLibrary(Word, Word, TF_Status* status) { refuse("TF_GetSerializedFunctionDefLibrary", status); return {}; }
TF_CAPI_EXPORT Word TF_GetSerializedResourceHandleProto(Word, Word, Word, TF_Status* status) { refuse("TF_GetSerializedResourceHandleProto", status); return {}; }
TF_CAPI_EXPORT Word TF_GetStepId() { refuse("TF_GetStepId"); return {}; }
TF_CAPI_EXPORT Word TF_GetStream(Word, TF_Status* status) { refuse("TF_GetStream", status); return {}; }
TF_CAPI_EXPORT Word TF_GetSymbolFromLibrary(Word, Word, TF_Status* status) { refuse("TF_GetSymbolFromLibrary", status); return {}; }
TF_CAPI_EXPORT Word TF_GetTempFileName() { refuse("TF_GetTempFileName"); return {}; }
TF_CAPI_EXPORT Word TF_GetXlaAutoJitEnabled() { refuse("TF_GetXlaAutoJitEnabled"); return {}; }
TF_CAPI_EXPORT Word TF_GetXlaConstantFoldingDisabled() { refuse("TF_GetXlaConstantFoldingDisabled"); return {}; }
TF_CAPI_EXPORT Word TF_GraphDebugString() { refuse("TF_GraphDebugString"); return {}; }
TF_CAPI_EXPORT Word TF_GraphImportGraphDefWithResultsNoSerialization(Word, Word, Word, TF_Status* status) { refuse("TF_GraphImportGraphDefWithResultsNoSerialization", status); return {}; }
TF_CAPI_EXPORT Word TF_GraphRemoveFunction(Word, Word, TF_Status* status) { refuse("TF_GraphRemoveFunction", status); return {}; }
TF_CAPI_EXPORT Word TF_GraphSetTensorShape(Word, TwoWords, Word, Word, TF_Status* status) { refuse("TF_GraphSetTensorShape", status); return {}; }
TF_CAPI_EXPORT Word TF_ImportGraphDefOptionsSetValidateColocationConstraints() { refuse("TF_ImportGraphDefOptionsSetValidateColocationConstraints"); return {}; }
TF_CAPI_EXPORT Word TF_IncNumDeferredOps() { refuse("TF_IncNumDeferredOps"); return {}; }
TF_CAPI_EXPORT Word TF_InferStatically(Word, Word, Word, Word, Word, TF_Status* status) { refuse("TF_InferStatically", status); return {}; }
TF_CAPI_EXPORT Word TF_InitMain() { refuse("TF_InitMain"); return {}; }
TF_CAPI_EXPORT Word TF_InputDatatype() { refuse("TF_InputDatatype"); return {}; }
TF_CAPI_EXPORT Word TF_InputRange() { refuse("TF_InputRange"); return {}; }
TF_CAPI_EXPORT Word TF_IsHostMemoryInput(Word, Word, TF_Status* status) { refuse("TF_IsHostMemoryInput", status); return {}; }
TF_CAPI_EXPORT Word TF_IsHostMemoryOutput(Word, Word, TF_Status* status) { refuse("TF_IsHostMemoryOutput", status); return {}; }
TF_CAPI_EXPORT Word TF_IsRefInput(Word, Word, TF_Status* status) { refuse("TF_IsRefInput", status); return {}; }
TF_CAPI_EXPORT Word TF_JoinThread() { refuse("TF_JoinThread"); return {}; }
TF_CAPI_EXPORT Word TF_KernelBuilder_HostMemory() { refuse("TF_KernelBuilder_HostMemory"); return {}; }
TF_CAPI_EXPORT Word TF_KernelBuilder_Label() { refuse("TF_KernelBuilder_Label"); return {}; }
TF_CAPI_EXPORT Word TF_KernelBuilder_Priority() { refuse("TF_KernelBuilder_Priority"); return {}; }
TF_CAPI_EXPORT Word TF_KernelBuilder_TypeConstraint(Word, Word, Word, TF_Status* status) { refuse("TF_KernelBuilder_TypeConstraint", status); return {}; }
TF_CAPI_EXPORT Word TF_LoadLibrary(Word, TF_Status* status) { refuse("TF_LoadLibrary", status); return {}; }
TF_CAPI_EXPORT Word TF_LoadPluggableDeviceLibrary(Word, TF_Status* status) { refuse("TF_LoadPluggableDeviceLibrary", status); return {}; }
TF_CAPI_EXPORT Word TF_LoadSharedLibrary(Word, TF_Status* status) { refuse("TF_LoadSharedLibrary", status); return {}; }
TF_CAPI_EXPORT Word TF_LookUpOpDef(Word, Word, Word, TF_Status* status) { refuse("TF_LookUpOpDef", status); return {}; }
TF_CAPI_EXPORT Word TF_MakeInternalErrorStatus(TF_Status* status) { refuse("TF_MakeInternalErrorStatus", status); return {}; }
TF_CAPI_EXPORT Word TF_MaybeLockVariableInputMutexesInOrder(Word, Word, Word, Word, Word, Word, Word, TF_Status* status) { refuse("TF_MaybeLockVariableInputMutexesInOrder", status); return {}; }
TF_CAPI_EXPORT Word TF_NewAbstractOp() { refuse("TF_NewAbstractOp"); return {}; }
TF_CAPI_EXPORT Word TF_NewApiDefMap(Word, TF_Status* status) { refuse("TF_NewApiDefMap", status); return {}; }
TF_CAPI_EXPORT Word TF_NewAsyncKernelBuilder() { refuse("TF_NewAsyncKernelBuilder"); return {}; }
TF_CAPI_EXPORT Word TF_NewAttrBuilder() { refuse("TF_NewAttrBuilder"); return {}; }
TF_CAPI_EXPORT Word TF_NewCheckpointReader(Word, TF_Status* status) { refuse("TF_NewCheckpointReader", status); return {}; }
TF_CAPI_EXPORT Word TF_NewDeprecatedSession(Word, TF_Status* status) { refuse("TF_NewDeprecatedSession", status); return {}; }
TF_CAPI_EXPORT Word TF_NewDimensionHandle() { refuse("TF_NewDimensionHandle"); return {}; }
TF_CAPI_EXPORT Word TF_NewEagerExecutionContext(Word, TF_Status* status) { refuse("TF_NewEagerExecutionContext", status); return {}; }
TF_CAPI_EXPORT Word TF_NewFunctionLibraryDefinition(Word, TF_Status* status) { refuse("TF_NewFunctionLibraryDefinition", status); return {}; }
TF_CAPI_EXPORT Word TF_NewGraphProperties() { refuse("TF_NewGraphProperties"); return {}; }
TF_CAPI_EXPORT Word TF_NewKernelBuilder() { refuse("TF_NewKernelBuilder"); return {}; }
TF_CAPI_EXPORT Word TF_NewOpDefinitionBuilder() { refuse("TF_NewOpDefinitionBuilder"); return {}; }
TF_CAPI_EXPORT Word TF_NewOperationLocked() { refuse("TF_NewOperationLocked"); return {}; }
TF_CAPI_EXPORT Word TF_NewOutputList() { refuse("TF_NewOutputList"); return {}; }
TF_CAPI_EXPORT Word TF_NewServer(Word, Word, TF_Status* status) { refuse("TF_NewServer", status); return {}; }
TF_CAPI_EXPORT Word TF_NewShapeAndTypeList() { refuse("TF_NewShapeAndTypeList"); return {}; }
TF_CAPI_EXPORT Word TF_NewShapeHandle() { refuse("TF_NewShapeHandle"); return {}; }
TF_CAPI_EXPORT Word TF_NewWritableFile(Word, Word, TF_Status* status) { refuse("TF_NewWritableFile", status); return {}; }
TF_CAPI_EXPORT Word TF_NowMicros() { refuse("TF_NowMicros"); return {}; }
TF_CAPI_EXPORT Word TF_NowNanos() { refuse("TF_NowNanos"); return {}; }
TF_CAPI_EXPORT Word TF_NowSeconds() { refuse("TF_NowSeconds"); return {}; }
TF_CAPI_EXPORT Word TF_NumInputs() { refuse("TF_NumInputs"); return {}; }
TF_CAPI_EXPORT Word TF_NumOutputs() { refuse("TF_NumOutputs"); return {}; }
TF_CAPI_EXPORT Word TF_OpDefinitionBuilderAddAttr() { refuse("TF_OpDefinitionBuilderAddAttr"); return {}; }
TF_CAPI_EXPORT Word TF_OpDefinitionBuilderAddInput() { refuse("TF_OpDefinitionBuilderAddInput"); return {}; }
TF_CAPI_EXPORT Word TF_OpDefinitionBuilderAddOutput() { refuse("TF_OpDefinitionBuilderAddOutput"); return {}; }
TF_CAPI_EXPORT Word TF_OpDefinitionBuilderDeprecated() { refuse("TF_OpDefinitionBuilderDeprecated"); return {}; }
TF_CAPI_EXPORT Word TF_OpDefinitionBuilderSetAllowsUninitializedInput() { refuse("TF_OpDefinitionBuilderSetAllowsUninitializedInput"); return {}; }
TF_CAPI_EXPORT Word TF_OpDefinitionBuilderSetIsAggregate() { refuse("TF_OpDefinitionBuilderSetIsAggregate"); return {}; }
TF_CAPI_EXPORT Word TF_OpDefinitionBuilderSetIsCommutative() { refuse("TF_OpDefinitionBuilderSetIsCommutative"); return {}; }
TF_CAPI_EXPORT Word TF_OpDefinitionBuilderSetIsStateful() { refuse("TF_OpDefinitionBuilderSetIsStateful"); return {}; }
TF_CAPI_EXPORT Word TF_OpDefinitionBuilderSetShapeInferenceFunction() { refuse("TF_OpDefinitionBuilderSetShapeInferenceFunction"); return {}; }
TF_CAPI_EXPORT Word TF_OpIsStateful(Word, TF_Status* status) { refuse("TF_OpIsStateful", status); return {}; }
TF_CAPI_EXPORT Word TF_OpKernelConstruction_Failure(Word, TF_Status* status) { refuse("TF_OpKernelConstruction_Failure", status); return {}; }
TF_CAPI_EXPORT Word TF_OpKernelConstruction_GetAttrBool(Word, Word, Word, TF_Status* status) { refuse("TF_OpKernelConstruction_GetAttrBool", status); return {}; }
TF_CAPI_EXPORT Word TF_OpKernelConstruction_GetAttrBoolList(Word, Word, Word, Word, TF_Status* status) { refuse("TF_OpKernelConstruction_GetAttrBoolList", status); return {}; }
TF_CAPI_EXPORT Word TF_OpKernelConstruction_GetAttrFloat(Word, Word, Word, TF_Status* status) { refuse("TF_OpKernelConstruction_GetAttrFloat", status); return {}; }
TF_CAPI_EXPORT Word TF_OpKernelConstruction_GetAttrFloatList(Word, Word, Word, Word, TF_Status* status) { refuse("TF_OpKernelConstruction_GetAttrFloatList", status); return {}; }
TF_CAPI_EXPORT Word TF_OpKernelConstruction_GetAttrFunction(Word, Word, TF_Status* status) { refuse("TF_OpKernelConstruction_GetAttrFunction", status); return {}; }
TF_CAPI_EXPORT Word TF_OpKernelConstruction_GetAttrInt32(Word, Word, Word, TF_Status* status) { refuse("TF_OpKernelConstruction_GetAttrInt32", status); return {}; }
TF_CAPI_EXPORT Word TF_OpKernelConstruction_GetAttrInt32List(Word, Word, Word, Word, TF_Status* status) { refuse("TF_OpKernelConstruction_GetAttrInt32List", status); return {}; }
TF_CAPI_EXPORT Word TF_OpKernelConstruction_GetAttrInt64(Word, Word, Word, TF_Status* status) { refuse("TF_OpKernelConstruction_GetAttrInt64", status); return {}; }
TF_CAPI_EXPORT Word TF_OpKernelConstruction_GetAttrInt64List(Word, Word, Word, Word, TF_Status* status) { refuse("TF_OpKernelConstruction_GetAttrInt64List", status); return {}; }
TF_CAPI_EXPORT Word TF_OpKernelConstruction_GetAttrSize(Word, Word, Word, Word, TF_Status* status) { refuse("TF_OpKernelConstruction_GetAttrSize", status); return {}; }
TF_CAPI_EXPORT Word TF_OpKernelConstruction_GetAttrString(Word, Word, Word, Word, TF_Status* status) { refuse("TF_OpKernelConstruction_GetAttrString", status); return {}; }
TF_CAPI_EXPORT Word TF_OpKernelConstruction_GetAttrStringList(Word, Word, Word, Word, Word, Word, Word, TF_Status* status) { refuse("TF_OpKernelConstruction_GetAttrStringList", status); return {}; }
TF_CAPI_EXPORT Word TF_OpKernelConstruction_GetAttrTensor(Word, Word, Word, TF_Status* status) { refuse("TF_OpKernelConstruction_GetAttrTensor", status); return {}; }
TF_CAPI_EXPORT Word TF_OpKernelConstruction_GetAttrTensorList(Word, Word, Word, Word, TF_Status* status) { refuse("TF_OpKernelConstruction_GetAttrTensorList", status); return {}; }
TF_CAPI_EXPORT Word TF_OpKernelConstruction_GetAttrTensorShape(Word, Word, Word, Word, TF_Status* status) { refuse("TF_OpKernelConstruction_GetAttrTensorShape", status); return {}; }
TF_CAPI_EXPORT Word TF_OpKernelConstruction_GetAttrType(Word, Word, Word, TF_Status* status) { refuse("TF_OpKernelConstruction_GetAttrType", status); return {}; }
TF_CAPI_EXPORT Word TF_OpKernelConstruction_GetAttrTypeList(Word, Word, Word, Word, TF_Status* status) { refuse("TF_OpKernelConstruction_GetAttrTypeList", status); return {}; }
TF_CAPI_EXPORT TwoWords TF_OpKernelConstruction_GetName() { refuse("TF_OpKernelConstruction_GetName"); return {}; }
TF_CAPI_EXPORT Word TF_OpKernelConstruction_GetNodeDef(Word, TF_Status* status) { refuse("TF_OpKernelConstruction_GetNodeDef", status); return {}; }
TF_CAPI_EXPORT Word TF_OpKernelConstruction_HasAttr(Word, Word, TF_Status* status) { refuse("TF_OpKernelConstruction_HasAttr", status); return {}; }
TF_CAPI_EXPORT Word TF_OpKernelContext_Failure(Word, TF_Status* status) { refuse("TF_OpKernelContext_Failure", status); return {}; }
TF_CAPI_EXPORT Word TF_OpKernelContext_ForwardRefInputToRefOutput() { refuse("TF_OpKernelContext_ForwardRefInputToRefOutput"); return {}; }
TF_CAPI_EXPORT Word TF_OutputListGet() { refuse("TF_OutputListGet"); return {}; }
TF_CAPI_EXPORT Word TF_OutputListNumOutputs() { refuse("TF_OutputListNumOutputs"); return {}; }
TF_CAPI_EXPORT Word TF_OutputListPushBack(Word, Word, TF_Status* status) { refuse("TF_OutputListPushBack", status); return {}; }
TF_CAPI_EXPORT Word TF_OutputListSetNumOutputs(Word, Word, TF_Status* status) { refuse("TF_OutputListSetNumOutputs", status); return {}; }
TF_CAPI_EXPORT Word TF_PRun(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, TF_Status* status) { refuse("TF_PRun", status); return {}; }
TF_CAPI_EXPORT Word TF_PRunSetup(Word, Word, Word, Word, Word, Word, Word, Word, TF_Status* status) { refuse("TF_PRunSetup", status); return {}; }
TF_CAPI_EXPORT Word TF_PickUnusedPortOrDie() { refuse("TF_PickUnusedPortOrDie"); return {}; }
TF_CAPI_EXPORT Word TF_RegisterFilesystemPlugin(Word, TF_Status* status) { refuse("TF_RegisterFilesystemPlugin", status); return {}; }
TF_CAPI_EXPORT Word TF_RegisterKernelBuilder(Word, Word, TF_Status* status) { refuse("TF_RegisterKernelBuilder", status); return {}; }
TF_CAPI_EXPORT Word TF_RegisterKernelBuilderWithKernelDef(Word, Word, Word, TF_Status* status) { refuse("TF_RegisterKernelBuilderWithKernelDef", status); return {}; }
TF_CAPI_EXPORT Word TF_RegisterLogListener() { refuse("TF_RegisterLogListener"); return {}; }
TF_CAPI_EXPORT Word TF_RegisterOpDefinition(Word, TF_Status* status) { refuse("TF_RegisterOpDefinition", status); return {}; }
TF_CAPI_EXPORT Word TF_ReleaseVariableInputLockHolder() { refuse("TF_ReleaseVariableInputLockHolder"); return {}; }
TF_CAPI_EXPORT Word TF_RemoveAllControlInputs() { refuse("TF_RemoveAllControlInputs"); return {}; }
TF_CAPI_EXPORT Word TF_Reset(Word, Word, Word, TF_Status* status) { refuse("TF_Reset", status); return {}; }
TF_CAPI_EXPORT Word TF_Run(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, TF_Status* status) { refuse("TF_Run", status); return {}; }
TF_CAPI_EXPORT Word TF_RunAsyncOpKernelDoneCallback() { refuse("TF_RunAsyncOpKernelDoneCallback"); return {}; }
TF_CAPI_EXPORT Word TF_ServerJoin(Word, TF_Status* status) { refuse("TF_ServerJoin", status); return {}; }
TF_CAPI_EXPORT Word TF_ServerStart(Word, TF_Status* status) { refuse("TF_ServerStart", status); return {}; }
TF_CAPI_EXPORT Word TF_ServerStop(Word, TF_Status* status) { refuse("TF_ServerStop", status); return {}; }
TF_CAPI_EXPORT Word TF_ServerTarget() { refuse("TF_ServerTarget"); return {}; }
TF_CAPI_EXPORT Word TF_SetAttr(Word, Word, Word, Word, TF_Status* status) { refuse("TF_SetAttr", status); return {}; }
TF_CAPI_EXPORT Word TF_SetAttrPlaceholder() { refuse("TF_SetAttrPlaceholder"); return {}; }
TF_CAPI_EXPORT Word TF_SetFullType() { refuse("TF_SetFullType"); return {}; }
TF_CAPI_EXPORT Word TF_SetHandleShapeAndType(Word, TwoWords, Word, Word, TF_Status* status) { refuse("TF_SetHandleShapeAndType", status); return {}; }
TF_CAPI_EXPORT Word TF_SetOutput(Word, Word, Word, TF_Status* status) { refuse("TF_SetOutput", status); return {}; }
TF_CAPI_EXPORT Word TF_SetPayload(TF_Status* status) { refuse("TF_SetPayload", status); return {}; }
TF_CAPI_EXPORT Word TF_SetRequestedDevice() { refuse("TF_SetRequestedDevice"); return {}; }
TF_CAPI_EXPORT Word TF_SetRequireShapeInferenceFns() { refuse("TF_SetRequireShapeInferenceFns"); return {}; }
TF_CAPI_EXPORT Word TF_SetShape() { refuse("TF_SetShape"); return {}; }
TF_CAPI_EXPORT Word TF_SetStatusFromIOError(TF_Status* status) { refuse("TF_SetStatusFromIOError", status); return {}; }
TF_CAPI_EXPORT Word TF_SetTfXlaCpuGlobalJit() { refuse("TF_SetTfXlaCpuGlobalJit"); return {}; }
TF_CAPI_EXPORT Word TF_SetTracingImplementation(Word, TF_Status* status) { refuse("TF_SetTracingImplementation", status); return {}; }
TF_CAPI_EXPORT Word TF_SetXlaAutoJitMode() { refuse("TF_SetXlaAutoJitMode"); return {}; }
TF_CAPI_EXPORT Word TF_SetXlaConstantFoldingDisabled() { refuse("TF_SetXlaConstantFoldingDisabled"); return {}; }
TF_CAPI_EXPORT Word TF_SetXlaEnableLazyCompilation() { refuse("TF_SetXlaEnableLazyCompilation"); return {}; }
TF_CAPI_EXPORT Word TF_SetXlaMinClusterSize() { refuse("TF_SetXlaMinClusterSize"); return {}; }
TF_CAPI_EXPORT Word TF_ShapeAndTypeListSetDtype() { refuse("TF_ShapeAndTypeListSetDtype"); return {}; }
TF_CAPI_EXPORT Word TF_ShapeAndTypeListSetShape() { refuse("TF_ShapeAndTypeListSetShape"); return {}; }
TF_CAPI_EXPORT Word TF_ShapeAndTypeListSetUnknownShape() { refuse("TF_ShapeAndTypeListSetUnknownShape"); return {}; }
TF_CAPI_EXPORT Word TF_ShapeInferenceContextConcatenateShapes(Word, Word, Word, Word, TF_Status* status) { refuse("TF_ShapeInferenceContextConcatenateShapes", status); return {}; }
TF_CAPI_EXPORT Word TF_ShapeInferenceContextDim() { refuse("TF_ShapeInferenceContextDim"); return {}; }
TF_CAPI_EXPORT Word TF_ShapeInferenceContextGetInput(Word, Word, Word, TF_Status* status) { refuse("TF_ShapeInferenceContextGetInput", status); return {}; }
TF_CAPI_EXPORT Word TF_ShapeInferenceContextNumInputs() { refuse("TF_ShapeInferenceContextNumInputs"); return {}; }
TF_CAPI_EXPORT Word TF_ShapeInferenceContextRank() { refuse("TF_ShapeInferenceContextRank"); return {}; }
TF_CAPI_EXPORT Word TF_ShapeInferenceContextRankKnown() { refuse("TF_ShapeInferenceContextRankKnown"); return {}; }
TF_CAPI_EXPORT Word TF_ShapeInferenceContextScalar() { refuse("TF_ShapeInferenceContextScalar"); return {}; }
TF_CAPI_EXPORT Word TF_ShapeInferenceContextSetOutput(Word, Word, Word, TF_Status* status) { refuse("TF_ShapeInferenceContextSetOutput", status); return {}; }
TF_CAPI_EXPORT Word TF_ShapeInferenceContextSetUnknownShape(Word, TF_Status* status) { refuse("TF_ShapeInferenceContextSetUnknownShape", status); return {}; }
TF_CAPI_EXPORT Word TF_ShapeInferenceContextSubshape(Word, Word, Word, Word, Word, TF_Status* status) { refuse("TF_ShapeInferenceContextSubshape", status); return {}; }
TF_CAPI_EXPORT Word TF_ShapeInferenceContextVectorFromSize() { refuse("TF_ShapeInferenceContextVectorFromSize"); return {}; }
TF_CAPI_EXPORT Word TF_ShapeInferenceContextWithRank(Word, Word, Word, Word, TF_Status* status) { refuse("TF_ShapeInferenceContextWithRank", status); return {}; }
TF_CAPI_EXPORT Word TF_ShapeInferenceContextWithRankAtLeast(Word, Word, Word, Word, TF_Status* status) { refuse("TF_ShapeInferenceContextWithRankAtLeast", status); return {}; }
TF_CAPI_EXPORT Word TF_ShapeInferenceContextWithRankAtMost(Word, Word, Word, Word, TF_Status* status) { refuse("TF_ShapeInferenceContextWithRankAtMost", status); return {}; }
TF_CAPI_EXPORT Word TF_ShapeInferenceContext_GetAttrType(Word, Word, Word, TF_Status* status) { refuse("TF_ShapeInferenceContext_GetAttrType", status); return {}; }
TF_CAPI_EXPORT Word TF_StartThread() { refuse("TF_StartThread"); return {}; }
TF_CAPI_EXPORT Word TF_StepId() { refuse("TF_StepId"); return {}; }
TF_CAPI_EXPORT Word TF_StringDecode(Word, Word, Word, Word, TF_Status* status) { refuse("TF_StringDecode", status); return {}; }
TF_CAPI_EXPORT Word TF_StringEncode(Word, Word, Word, Word, TF_Status* status) { refuse("TF_StringEncode", status); return {}; }
TF_CAPI_EXPORT Word TF_StringEncodedSize() { refuse("TF_StringEncodedSize"); return {}; }
TF_CAPI_EXPORT Word TF_StringStreamDone() { refuse("TF_StringStreamDone"); return {}; }
TF_CAPI_EXPORT Word TF_StringStreamNext() { refuse("TF_StringStreamNext"); return {}; }
TF_CAPI_EXPORT Word TF_SyncWritableFile(Word, TF_Status* status) { refuse("TF_SyncWritableFile", status); return {}; }
TF_CAPI_EXPORT Word TF_TemporaryVariable(Word, Word, Word, Word, Word, Word, TF_Status* status) { refuse("TF_TemporaryVariable", status); return {}; }
TF_CAPI_EXPORT Word TF_TensorFromProto(Word, Word, TF_Status* status) { refuse("TF_TensorFromProto", status); return {}; }
TF_CAPI_EXPORT Word TF_UpdateEdge(Word, TwoWords, TwoWords, TF_Status* status) { refuse("TF_UpdateEdge", status); return {}; }
TF_CAPI_EXPORT Word TF_ZerosLikeVariant(Word, Word, TF_Status* status) { refuse("TF_ZerosLikeVariant", status); return {}; }
}
// clang-format on
