#include "diagnose/pipeline.h"

#include <array>

#include "diagnose/blame.h"
#include "diagnose/capture/relaunch_stage.h"
#include "diagnose/cases/run_stage.h"
#include "diagnose/earlier_reports.h"
#include "diagnose/fleet/across_jobs.h"
#include "diagnose/fleet/fleet_stage.h"
#include "diagnose/fleet/newest.h"
#include "diagnose/health/check_stage.h"
#include "diagnose/health/passive_signs.h"
#include "diagnose/job/first_cause.h"
#include "diagnose/job/job_claims.h"
#include "diagnose/job/job_parts.h"
#include "diagnose/job/joining.h"
#include "diagnose/job/xid_rules.h"
#include "diagnose/log/log_stages.h"
#include "diagnose/ranks/hang_stage.h"
#include "diagnose/unread.h"
#include "diagnose/verdict.h"
#include "gpudiag/commands.h"

namespace gpudiag {
namespace {

// A stage adds to the diagnosis, and does nothing where the evidence has nothing for it.
using Stage = void (*)(const Evidence&, Diagnosis&);

// clang-format off
constexpr auto kStages = std::to_array<Stage>({
    // What each `exec`, each process and each earlier report shows by itself.
    examine_processes,
    add_heard_xids,
    add_unstarted_driver,
    add_own_output,
    add_passive_checks,
    take_earlier_reports,

    // What they show together.
    join_jobs,
    add_logs,
    explain_hangs,
    find_first_causes,
    choose_newest_reports,
    compare_across_jobs,
    claim_job_findings,

    // The commands that test a node.
    run_checks,
    compare_cases,
    compare_relaunches,

    // The answer.
    resolve_blame,
    describe_fleet,
    account_for_unread,
});
// clang-format on

}  // namespace

Report diagnose(const Evidence& evidence) {
  Diagnosis diagnosis{.report = {.tool_version = std::string(tool_version())}};
  for (const Stage stage : kStages) stage(evidence, diagnosis);
  return conclude(std::move(diagnosis));
}

}  // namespace gpudiag
