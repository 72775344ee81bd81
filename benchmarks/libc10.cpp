// For hooks.cpp: PyTorch's own function behind the hook, which does nothing unless a profiler runs.
extern "C" void report_usage() asm("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");

void report_usage() {}
