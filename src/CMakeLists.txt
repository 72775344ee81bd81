# What the node probe shares with gpudiag.
add_library(gpudiag_json STATIC base/words.cpp json/mapping.cpp)
target_link_libraries(gpudiag_json PUBLIC project_headers fmt::fmt nlohmann_json::nlohmann_json)

add_library(gpudiag_core STATIC
  base/files.cpp
  base/scratch_folder.cpp
  base/suggestion.cpp
  checks/check_file.cpp
  checks/value_comparison.cpp
  dump/cubin.cpp
  dump/dump_file.cpp
  dump/fault_access.cpp
  dump/line_table.cpp
  dump/reader.cpp
  dump/salvage.cpp
  dump/sections.cpp
  dump/warp_state.cpp
  evidence/process_folder.cpp
  explain/explain.cpp
  json/report_json.cpp
  node/node_survey.cpp
  recording/reader.cpp
  render/finding_text.cpp
  render/page.cpp
  render/report_output.cpp
  render/report_text.cpp
  rules/arguments.cpp
  rules/attribution.cpp
  rules/cuda_errors.cpp
  rules/diagnose.cpp
  rules/dump_rules.cpp
  rules/fault_causes.cpp
  rules/fault_rules.cpp
  rules/guilty_thread.cpp
  rules/known_memory.cpp
  rules/launch_facts.cpp
  rules/memory_map.cpp
  rules/node_rules.cpp
  rules/result_rules.cpp
  run/case_judge.cpp
  run/case_table.cpp
  run/catalog.cpp
  run/run_cases.cpp
  run/run_folder.cpp
  run/run_report.cpp
  sass/arithmetic.cpp
  sass/fault_path.cpp
  sass/instruction.cpp
  sass/memory_operation.cpp
  sass/thread_replay.cpp
  supervisor/observed_run.cpp
  supervisor/supervisor.cpp
  symbols/host_symbols.cpp
  symbols/inline_chain.cpp
  symbols/signature.cpp
  symbols/source_text.cpp)
target_link_libraries(gpudiag_core PUBLIC gpudiag_json dump_headers PRIVATE spdlog::spdlog PkgConfig::libdw archive)
