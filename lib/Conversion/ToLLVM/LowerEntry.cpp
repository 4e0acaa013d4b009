// Turns the entry function's buffers, dispatches and calls into calls of the
// runtime. Calls and dispatches are numbered in the order of the text.

#include "DescriptorBuilder.h"
#include "LowerFunctions.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "onnx-lite/Dialect/BufferOps.h"
#include "onnx-lite/Dialect/Model.h"
#include "onnx-lite/Dialect/ProgramOps.h"
#include "onnx-lite/Runtime/Program.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::onnx_lite;
using ::onnx_lite::runtime::kBlockHeaderBytes;

static constexpr int64_t kWordBytes = sizeof(int64_t);
static constexpr int64_t kValueBytes = sizeof(OnnxLiteValue);

static_assert(kMaxRank == ONNX_LITE_MAX_RANK);

namespace {
class EntryLowering {
public:
  EntryLowering(func::FuncOp entry, const LLVMTypeConverter &converter,
                bool profile)
      : entry(entry), b(entry.getLoc(), converter), profile(profile) {}

  LogicalResult run();

private:
  LogicalResult lower(Operation *op);
  void lowerAlloc(AllocOp op);
  void lowerUnique(UniqueOp op);
  void lowerDispatch(DispatchOp op);
  void lowerCall(CallOp op);
  void lowerAssert(cf::AssertOp op);
  void lowerReturn(func::ReturnOp op);

  Value callRuntime(StringRef name, ValueRange operands, Type result = {});
  /// The same, for a function that returns the runtime's `Buffer`.
  BufferParts callForBuffer(StringRef name, ValueRange operands);
  Value getText(const std::string &text);
  Value getNode() { return getText(describeNodes(b.getLoc())); }
  /// Negative if the product overflows.
  Value countBytes(MemRefType type, ValueRange sizes);
  Value getOwner(Value value);
  SmallVector<Value> toWords(ValueRange sizes);
  /// Reads and writes an OnnxLiteValue.
  Value readValue(Value address, Type type);
  void writeValue(Value address, Value value, int32_t onnxType);
  /// Stack memory that all calls share.
  Value getSpill(int64_t bytes);

  func::FuncOp entry;
  DescriptorBuilder b;
  bool profile;
  Value context, values, arena, weights;
  int64_t numInputs = 0, numCalls = 0, numDispatches = 0;
  LLVM::AllocaOp spill;
  int64_t spillBytes = 0;
  llvm::StringMap<LLVM::LLVMFuncOp> declarations;
  llvm::StringMap<LLVM::GlobalOp> texts;
};
} // namespace

Value EntryLowering::callRuntime(StringRef name, ValueRange operands,
                                 Type result) {
  LLVM::LLVMFuncOp &function = declarations[name];
  if (!function) {
    OpBuilder module(entry);
    function = LLVM::LLVMFuncOp::create(
        module, entry.getLoc(), ("onnx_lite_" + name).str(),
        LLVM::LLVMFunctionType::get(result ? result
                                           : b.getType<LLVM::LLVMVoidType>(),
                                    llvm::to_vector(operands.getTypes())));
    function.setVisibility_(LLVM::Visibility::Hidden);
  }
  return LLVM::CallOp::create(b, function, operands).getResult();
}

BufferParts EntryLowering::callForBuffer(StringRef name, ValueRange operands) {
  // Both architectures return this in the two registers that a struct takes.
  Value pair = callRuntime(name, operands,
                           LLVM::LLVMStructType::getLiteral(
                               b.getContext(), {b.pointerType, b.pointerType}));
  return {LLVM::ExtractValueOp::create(b, pair, ArrayRef<int64_t>{0}),
          LLVM::ExtractValueOp::create(b, pair, ArrayRef<int64_t>{1})};
}

Value EntryLowering::getText(const std::string &text) {
  LLVM::GlobalOp &global = texts[text];
  if (!global) {
    OpBuilder module(entry);
    global = LLVM::GlobalOp::create(
        module, entry.getLoc(),
        LLVM::LLVMArrayType::get(b.getI8Type(), text.size() + 1),
        /*isConstant=*/true, LLVM::Linkage::Private,
        "text." + std::to_string(texts.size()), b.getStringAttr(text + '\0'));
  }
  return LLVM::AddressOfOp::create(b, global);
}

Value EntryLowering::countBytes(MemRefType type, ValueRange sizes) {
  Value bytes = b.getWord(getStaticBytes(type));
  Type pairType = LLVM::LLVMStructType::getLiteral(
      b.getContext(), {b.getI64Type(), b.getI1Type()});
  for (Value size : sizes) {
    Value pair = LLVM::UMulWithOverflowOp::create(b, pairType, bytes, size);
    auto get = [&](int64_t index) -> Value {
      return LLVM::ExtractValueOp::create(b, pair, index);
    };
    Value overflows = get(1), product = get(0);
    bytes = LLVM::SelectOp::create(b, overflows, b.getWord(-1), product);
  }
  return bytes;
}

Value EntryLowering::getOwner(Value value) {
  return isBoxed(value.getType()) ? b.toLLVM(value) : b.unpack(value).owner;
}

SmallVector<Value> EntryLowering::toWords(ValueRange sizes) {
  return llvm::map_to_vector(sizes, [&](Value size) { return b.toLLVM(size); });
}

Value EntryLowering::getSpill(int64_t bytes) {
  spillBytes = std::max(spillBytes, bytes);
  return spill;
}

Value EntryLowering::readValue(Value address, Type type) {
  auto buffer = dyn_cast<MemRefType>(type);
  if (!buffer)
    return b.fromLLVM(callRuntime("box", {context, address}, b.pointerType),
                      type);
  BufferParts parts{
      b.load(b.pointerType, address, offsetof(OnnxLiteValue, owner)),
      b.load(b.pointerType, address, offsetof(OnnxLiteValue, data))};
  for (int64_t dim : llvm::seq(buffer.getRank()))
    if (buffer.isDynamicDim(dim))
      parts.sizes.push_back(
          b.load(b.getI64Type(), address,
                 offsetof(OnnxLiteValue, shape) + dim * kWordBytes));
  return b.pack(buffer, parts);
}

void EntryLowering::writeValue(Value address, Value value, int32_t onnxType) {
  auto type = dyn_cast<MemRefType>(value.getType());
  if (!type) {
    Value source = b.advance(b.toLLVM(value), kBlockHeaderBytes);
    LLVM::MemcpyOp::create(b, address, source, b.getWord(kValueBytes),
                           /*isVolatile=*/false);
    return;
  }
  auto storeCode = [&](int32_t code, int64_t offset) {
    b.store(LLVM::ConstantOp::create(b, b.getI32IntegerAttr(code)), address,
            offset);
  };
  BufferParts parts = b.unpack(value);
  storeCode(ONNX_LITE_TENSOR, offsetof(OnnxLiteValue, kind));
  storeCode(onnxType, offsetof(OnnxLiteValue, type));
  b.store(parts.data, address, offsetof(OnnxLiteValue, data));
  b.store(parts.owner, address, offsetof(OnnxLiteValue, owner));
  b.store(b.getWord(0), address, offsetof(OnnxLiteValue, capacity));
  b.store(b.getWord(type.getRank()), address, offsetof(OnnxLiteValue, rank));
  for (int64_t dim : llvm::seq(type.getRank()))
    b.store(type.isDynamicDim(dim) ? parts.sizes[type.getDynamicDimIndex(dim)]
                                   : b.getWord(type.getDimSize(dim)),
            address, offsetof(OnnxLiteValue, shape) + dim * kWordBytes);
}

void EntryLowering::lowerAlloc(AllocOp op) {
  SmallVector<Value> sizes = toWords(op.getSizes());
  BufferParts parts;
  if (op.getOffset()) {
    parts.data = b.advance(arena, op.getOffsetAttr().getInt());
  } else {
    SmallVector<Value> operands{context, countBytes(op.getType(), sizes),
                                getNode()};
    if (op.getOutput())
      operands.push_back(b.getWord(op.getOutputAttr().getInt()));
    parts = callForBuffer(op.getOutput() ? "allocate_output" : "allocate",
                          operands);
  }
  parts.sizes = sizes;
  op.replaceAllUsesWith(b.pack(op.getType(), parts));
}

void EntryLowering::lowerUnique(UniqueOp op) {
  BufferParts source = b.unpack(op.getSource());
  BufferParts parts = callForBuffer(
      "unique", {context, countBytes(op.getType(), source.sizes), getNode(),
                 b.getWord(op.getOutput() ? op.getOutputAttr().getInt() : -1),
                 source.owner, source.data});
  parts.sizes = source.sizes;
  op.replaceAllUsesWith(b.pack(op.getType(), parts));
}

void EntryLowering::lowerDispatch(DispatchOp op) {
  SmallVector<Value> words;
  for (Value argument : op.getArguments()) {
    if (argument.getType().isIndex()) {
      words.push_back(b.toLLVM(argument));
      continue;
    }
    BufferParts parts = b.unpack(argument);
    words.push_back(parts.data);
    words.append(parts.sizes);
  }
  Value array = getSpill(std::ssize(words) * kWordBytes);
  for (auto [index, word] : llvm::enumerate(words))
    b.store(word, array, static_cast<int64_t>(index) * kWordBytes);
  Value start = profile ? callRuntime("now", {}, b.getI64Type()) : Value();
  // Only scratch memory of run-time size is allocated, and so can fail.
  bool mayFail = !getConstantIntValue(op.getScratch());
  callRuntime("dispatch",
              {context,
               LLVM::AddressOfOp::create(b, b.pointerType, op.getKernelAttr()),
               array, b.toLLVM(op.getTasks()), b.toLLVM(op.getScratch()),
               mayFail ? getNode() : b.getNull()});
  if (profile)
    callRuntime("record", {context, b.getWord(numDispatches++), start});
}

void EntryLowering::lowerCall(CallOp op) {
  int64_t count = op.getNumOperands();
  Value array = getSpill((count + op.getNumResults()) * kValueBytes);
  for (int64_t index : llvm::seq(count))
    writeValue(b.advance(array, index * kValueBytes), op.getOperand(index),
               op.getOnnxElementType(index));
  callRuntime("call", {context, b.getWord(numCalls++), array});
  for (Value result : op.getResults())
    result.replaceAllUsesWith(
        readValue(b.advance(array, count++ * kValueBytes), result.getType()));
}

void EntryLowering::lowerAssert(cf::AssertOp op) {
  auto branch = scf::IfOp::create(b, op.getArg(), /*withElseRegion=*/true);
  b.setInsertionPointToStart(branch.elseBlock());
  callRuntime("fail", {context, getText(op.getMsg().str())});
  declarations["fail"].setPassthroughAttr(
      b.getStrArrayAttr({"cold", "noreturn"}));
}

void EntryLowering::lowerReturn(func::ReturnOp op) {
  for (auto [index, result] : llvm::enumerate(op.getOperands()))
    writeValue(b.advance(values, (numInputs + index) * kValueBytes), result,
               getOnnxElementType(getDeclaredResultType(entry, index)));
  func::ReturnOp::create(b);
}

LogicalResult EntryLowering::lower(Operation *op) {
  b.setInsertionPoint(op);
  b.setLoc(op->getLoc());
  auto replaceByField = [&](Value address) {
    op->getResult(0).replaceAllUsesWith(
        b.fromLLVM(b.load(b.getI64Type(), address, 0), b.getIndexType()));
  };
  auto getField = [&](int64_t offset) {
    return b.advance(b.toLLVM(op->getOperand(0)), kBlockHeaderBytes + offset);
  };
  if (auto weight = dyn_cast<WeightOp>(op); weight && !weight.getOffset())
    return op->emitOpError("has no offset; plan the memory first");
  bool isReplaced = true;
  TypeSwitch<Operation *>(op)
      .Case([&](AllocOp alloc) { lowerAlloc(alloc); })
      .Case([&](UniqueOp unique) { lowerUnique(unique); })
      .Case([&](DispatchOp dispatch) { lowerDispatch(dispatch); })
      .Case([&](CallOp call) { lowerCall(call); })
      .Case([&](cf::AssertOp check) { lowerAssert(check); })
      .Case([&](func::ReturnOp exit) { lowerReturn(exit); })
      .Case([&](WeightOp weight) {
        weight.replaceAllUsesWith(b.pack(
            weight.getType(),
            {nullptr, b.advance(weights, weight.getOffsetAttr().getInt())}));
      })
      .Case([&](ViewOp view) {
        BufferParts parts = b.unpack(view.getSource());
        parts.sizes = toWords(view.getSizes());
        view.replaceAllUsesWith(b.pack(view.getType(), parts));
      })
      .Case([&](RetainOp retain) {
        callRuntime("retain", getOwner(retain.getValue()));
      })
      .Case([&](ReleaseOp release) {
        callRuntime("drop", {context, getOwner(release.getValue())});
      })
      .Case([&](memref::CopyOp copy) {
        BufferParts from = b.unpack(copy.getSource()),
                    to = b.unpack(copy.getTarget());
        LLVM::MemcpyOp::create(
            b, to.data, from.data,
            countBytes(cast<MemRefType>(copy.getSource().getType()),
                       from.sizes),
            /*isVolatile=*/false);
      })
      .Case([&](tensor::RankOp) {
        replaceByField(getField(offsetof(OnnxLiteValue, rank)));
      })
      .Case([&](tensor::DimOp dim) {
        Value shape = getField(offsetof(OnnxLiteValue, shape));
        replaceByField(
            LLVM::GEPOp::create(b, b.pointerType, b.getI64Type(), shape,
                                ValueRange(b.toLLVM(dim.getIndex()))));
      })
      .Default([&](Operation *) { isReplaced = false; });
  if (isReplaced)
    op->erase();
  return success();
}

LogicalResult EntryLowering::run() {
  Block &body = entry.front();
  SmallVector<Operation *> ops;
  body.walk([&](Operation *op) { ops.push_back(op); });

  numInputs = body.getNumArguments();
  for (Value *argument : {&context, &values, &arena, &weights})
    *argument = body.addArgument(b.pointerType, entry.getLoc());
  b.setInsertionPointToStart(&body);
  spill = LLVM::AllocaOp::create(b, b.pointerType, b.getI8Type(), b.getWord(0),
                                 kWordBytes);
  for (int64_t index : llvm::seq(numInputs)) {
    Value input = body.getArgument(index);
    Value value =
        readValue(b.advance(values, index * kValueBytes), input.getType());
    // An argument is not counted, so its box must outlast any release.
    if (isBoxed(input.getType()))
      callRuntime("pin", getOwner(value));
    input.replaceAllUsesWith(value);
  }
  for (Operation *op : ops)
    if (failed(lower(op)))
      return failure();

  b.setInsertionPoint(spill);
  spill.getArraySizeMutable().set(b.getWord(spillBytes));
  body.eraseArguments(0, numInputs);
  entry.removeArgAttrsAttr();
  entry.removeResAttrsAttr();
  entry.setType(b.getFunctionType(body.getArgumentTypes(), {}));
  entry.setName((entry.getName() + kEntrySuffix).str());
  eraseDeadOps(entry);
  return success();
}

LogicalResult mlir::onnx_lite::lowerEntry(func::FuncOp entry,
                                          const LLVMTypeConverter &converter,
                                          bool profile) {
  for (TypeRange types : {entry.getArgumentTypes(), entry.getResultTypes()})
    if (!llvm::all_of(types, isCounted))
      return entry.emitOpError(
          "must take and return buffers; bufferize the entry first");
  return EntryLowering(entry, converter, profile).run();
}
