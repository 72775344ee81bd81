#include "recorder/python_ending.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

namespace gpudiag::recorder {
namespace {

// The recorder is linked to no Python. All that it calls here is of the stable ABI.
struct PyObject;
using OwnedObject = std::unique_ptr<PyObject, void (*)(PyObject*)>;

struct PyMethodDef {
  const char* name;
  PyObject* (*function)(PyObject*, PyObject*);
  int flags;
  const char* doc;
};

constexpr int kTakesNoArguments = 4;
constexpr int kLongestChain = 32;
// The GPU's libraries have many words for it, and so does a program that gives up once it has tried every
// size.
constexpr std::array kWordsOfAShortage = {"out of memory", "OutOfMemory", "GPU memory", " OOM",
                                          "'OOM",          "batch size",  "CUDA error", "CUDA_ERROR",
                                          "cuBLAS",        "cuDNN",       "NCCL",       "find an engine"};

struct Listening {
  pid_t pid = 0;
  TellEnding tell = nullptr;
  void* listener = nullptr;
};
constinit Listening listening;

template <typename Function>
Function* python(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

OwnedObject owned(PyObject* object) { return {object, python<void(PyObject*)>("Py_DecRef")}; }

OwnedObject call_on(const char* function, PyObject* object) {
  return owned(python<PyObject*(PyObject*)>(function)(object));
}

// `repr` of an exception has its class and its message.
bool speaks_of_a_shortage(PyObject* exception) {
  const OwnedObject text = call_on("PyObject_Repr", exception);
  const OwnedObject bytes = text ? call_on("PyUnicode_AsUTF8String", text.get()) : owned(nullptr);
  if (!bytes) return true;  // Nothing shows that it is another error.
  const char* letters = python<const char*(PyObject*)>("PyBytes_AsString")(bytes.get());
  return std::ranges::any_of(kWordsOfAShortage, [&](const char* word) { return strcasestr(letters, word); });
}

// An exception that is raised while another is being handled has that one as its context.
bool comes_of_a_shortage(PyObject* exception, int links_left = kLongestChain) {
  if (links_left == 0 || speaks_of_a_shortage(exception)) return true;
  OwnedObject earlier = call_on("PyException_GetCause", exception);
  if (!earlier) earlier = call_on("PyException_GetContext", exception);
  return earlier && comes_of_a_shortage(earlier.get(), links_left - 1);
}

// Null if there is none. Python keeps it, but pytest keeps that of its last test in the same place.
PyObject* uncaught_exception() {
  const auto of_sys = python<PyObject*(const char*)>("PySys_GetObject");
  PyObject* modules = of_sys("modules");
  PyObject* exception = of_sys("last_value");
  if (exception == nullptr || modules == nullptr ||
      python<PyObject*(PyObject*, const char*)>("PyDict_GetItemString")(modules, "_pytest.runner") != nullptr)
    return nullptr;
  PyObject* base = *python<PyObject*>("PyExc_BaseException");
  return python<int(PyObject*, PyObject*)>("PyObject_IsInstance")(exception, base) == 1 ? exception : nullptr;
}

PyObject* look_at_the_ending(PyObject* /*self*/, PyObject* /*arguments*/) {
  if (listening.pid == getpid()) {
    if (PyObject* exception = uncaught_exception(); exception == nullptr) {
      listening.tell(listening.listener, format::kEndedByChoice);
    } else if (!comes_of_a_shortage(exception)) {
      listening.tell(listening.listener, format::kEndedInAnotherError);
    }
    python<void()>("PyErr_Clear")();
  }
  return python<PyObject*(long)>("PyLong_FromLong")(0);
}

// The main thread runs this between two of its instructions, as it would a signal's handler.
int register_at_exit(void* /*unused*/) {
  static constinit PyMethodDef method{"gpudiag", look_at_the_ending, kTakesNoArguments, nullptr};
  const OwnedObject module = owned(python<PyObject*(const char*)>("PyImport_ImportModule")("atexit"));
  const OwnedObject function = owned(
      python<PyObject*(PyMethodDef*, PyObject*, PyObject*)>("PyCFunction_NewEx")(&method, nullptr, nullptr));
  if (module && function) {
    owned(python<PyObject*(PyObject*, const char*, const char*, ...)>("PyObject_CallMethod")(
        module.get(), "register", "O", function.get()));
  }
  python<void()>("PyErr_Clear")();
  return 0;
}

}  // namespace

void ask_how_python_ends(TellEnding tell, void* listener) {
  if (python<int()>("Py_IsInitialized")() == 0) return;
  listening = {getpid(), tell, listener};
  python<int(int (*)(void*), void*)>("Py_AddPendingCall")(register_at_exit, nullptr);
}

}  // namespace gpudiag::recorder
