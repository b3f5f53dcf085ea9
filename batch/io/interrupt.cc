#include "batch/io/interrupt.h"

#include <unistd.h>

#include <cassert>
#include <csignal>
#include <cstdint>
#include <utility>

namespace solvemill {
namespace {

// Set by the first handler to run. That handler ends the process.
std::atomic<bool> is_exiting = false;

[[noreturn]] void WaitForExit() {
  while (true) pause();
}

// Returns in only one thread, so that a second signal cannot abort the cleanup.
void BeginExit() {
  if (is_exiting.exchange(true)) WaitForExit();
}

// A set of objects that a signal handler can iterate over without locking or
// allocating. Slots are reused but never freed, and their number is unbounded.
template <typename T>
class Registry {
 public:
  using Slot = std::atomic<const T*>;

  Slot& Add(const T* object) {
    for (Node* node = first_; node != nullptr; node = node->next) {
      const T* expected = nullptr;
      if (node->slot.compare_exchange_strong(expected, object))
        return node->slot;
    }
    Node* const node = new Node{object, first_};
    while (!first_.compare_exchange_weak(node->next, node)) {
    }
    return node->slot;
  }

  // Does not return if a handler may still be reading the object.
  void Remove(Slot& slot) {
    slot = nullptr;
    if (is_exiting) WaitForExit();
  }

  // Call only after BeginExit(), which keeps the objects alive.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (const Node* node = first_; node != nullptr; node = node->next) {
      if (const T* object = node->slot) visit(*object);
    }
  }

 private:
  struct Node {
    Slot slot;
    Node* next;
  };

  std::atomic<Node*> first_ = nullptr;
};

constinit Registry<RemoveOnInterrupt> files_to_remove;
constinit Registry<BusErrorRegion> bus_error_regions;

constinit std::string_view bus_error_prefix;
constinit int bus_error_exit_code = 0;

void RemoveFiles() {
  files_to_remove.ForEach(
      [](const RemoveOnInterrupt& file) { unlink(file.path().c_str()); });
}

[[noreturn]] void TerminateBySignal(int signal_number) {
  std::signal(signal_number, SIG_DFL);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, signal_number);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  std::raise(signal_number);
  _exit(128 + signal_number);  // A container's first process survives raise().
}

// While a DeferInterrupt exists, `deferred_signal` is the pending signal or 0.
constexpr int kNotDeferring = -1;
std::atomic<int> deferred_signal = kNotDeferring;

void OnInterrupt(int signal_number, siginfo_t*, void*) {
  int pending_signal = 0;
  if (deferred_signal.compare_exchange_strong(pending_signal, signal_number) ||
      pending_signal != kNotDeferring)
    return;
  BeginExit();
  RemoveFiles();
  // A shell stops its script only if the child was killed by SIGINT.
  if (signal_number == SIGINT) TerminateBySignal(SIGINT);
  _exit(128 + signal_number);
}

void PrintError(std::string_view text) {
  // If this fails, there is nowhere left to report it.
  [[maybe_unused]] const ssize_t bytes_written =
      write(STDERR_FILENO, text.data(), text.size());
}

void OnBusError(int, siginfo_t* info, void*) {
  BeginExit();
  RemoveFiles();
  bus_error_regions.ForEach([info](const BusErrorRegion& region) {
    if (!region.Contains(info->si_addr)) return;
    PrintError(bus_error_prefix);
    PrintError(region.message());
    PrintError("\n");
    _exit(bus_error_exit_code);
  });
  TerminateBySignal(SIGBUS);
}

void InstallHandler(int signal_number,
                    void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action{};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO;
  // A handler that interrupted another would deadlock in BeginExit().
  sigfillset(&action.sa_mask);
  sigaction(signal_number, &action, nullptr);
}

bool IsIgnored(int signal_number) {
  struct sigaction action{};
  sigaction(signal_number, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

}  // namespace

void ExitOnInterrupt() {
  for (const int signal_number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    // nohup ignores SIGHUP, and a script's background jobs ignore SIGINT.
    if (!IsIgnored(signal_number)) InstallHandler(signal_number, OnInterrupt);
  }
  // Exceeding RLIMIT_FSIZE then causes a failed write, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
}

void ExitOnBusError(std::string_view prefix, int exit_code) {
  bus_error_prefix = prefix;
  bus_error_exit_code = exit_code;
  InstallHandler(SIGBUS, OnBusError);
}

RemoveOnInterrupt::RemoveOnInterrupt(std::string path)
    : path_(std::move(path)), slot_(files_to_remove.Add(this)) {}

RemoveOnInterrupt::~RemoveOnInterrupt() { files_to_remove.Remove(slot_); }

DeferInterrupt::DeferInterrupt() {
  assert(deferred_signal == kNotDeferring);
  deferred_signal = 0;
  if (!IsIgnored(SIGQUIT)) InstallHandler(SIGQUIT, OnInterrupt);
}

DeferInterrupt::~DeferInterrupt() {
  if (!IsIgnored(SIGQUIT)) std::signal(SIGQUIT, SIG_DFL);
  if (const int signal_number = deferred_signal.exchange(kNotDeferring);
      signal_number > 0)
    std::raise(signal_number);
}

bool DeferInterrupt::IsPending() { return deferred_signal > 0; }

BusErrorRegion::BusErrorRegion(std::string_view mapping, std::string message)
    : mapping_(mapping),
      message_(std::move(message)),
      slot_(bus_error_regions.Add(this)) {}

BusErrorRegion::~BusErrorRegion() { bus_error_regions.Remove(slot_); }

bool BusErrorRegion::Contains(const void* address) const {
  const uintptr_t offset = reinterpret_cast<uintptr_t>(address) -
                           reinterpret_cast<uintptr_t>(mapping_.data());
  return offset < mapping_.size();
}

}  // namespace solvemill
