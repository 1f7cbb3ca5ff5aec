# Copyright (c) Berth contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The options and attributes of the modules that change a site."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  concurrency:
    description: The most steps that run at once. Members of one control plane are always disturbed one at a time.
    type: int
    default: 4
  wait_timeout:
    description: Seconds to wait for any one operation, such as a clone or a migration.
    type: int
    default: 3600
  lease_wait:
    description:
      - Seconds to wait for another run on the same site to finish.
      - The lease of a run that died is broken after 60 seconds of this wait.
    type: int
    default: 600
  plan:
    description:
      - An earlier plan to run, as a dictionary or as JSON text. Give it with the options that made it.
      - Steps that are done are skipped, and the rest are verified again. An empty value means no plan.
    type: raw
  stale_plan:
    description: What to do when O(plan) no longer holds, or was made for another site.
    type: str
    default: fail
    choices: [fail, replan]
  only_steps:
    description:
      - Run only these steps of O(plan), so that other tasks can run between steps.
      - A step whose predecessors are not done is refused, and a new plan is never made.
    type: list
    elements: int
attributes:
  check_mode:
    description: Returns the verified plan, checks the privileges that it needs, and writes nothing.
    support: full
  diff_mode:
    description: Shows each VM and host that changes, before and after.
    support: full
  idempotent:
    description: A second run changes nothing, and a run that was cut short is finished by running it again.
    support: full
"""
