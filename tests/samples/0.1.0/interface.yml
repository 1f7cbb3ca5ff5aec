playbooks:
  autoscale: {}
  awx_job: {}
  awx_setup: {}
  check_site: {}
  deprovision: {}
  drain: {}
  provision: {}
  rebalance: {}
  report: {}
  restore: {}
  rolling_maintenance: {}
doc_fragments changing DOCUMENTATION:
  concurrency: {default: 4}
  wait_timeout: {default: 3600}
  lease_wait: {default: 600}
  plan: {}
  stale_plan:
    default: fail
    choices: [fail, replan]
  only_steps: {}
doc_fragments common DOCUMENTATION:
  provider:
    choices: [proxmox, maas, aws, file]
    required: true
  api_url: {}
  api_host: {}
  api_port: {}
  api_token: {}
  api_user: {}
  api_password: {}
  api_token_id: {}
  api_token_secret: {}
  validate_certs: {}
  ca_path: {}
  api_timeout: {}
  region: {}
  profile: {}
  access_key: {}
  secret_key: {}
  session_token: {}
  endpoint_url: {}
  fleet_file: {}
  policy: {}
doc_fragments common READING: {}
doc_fragments offers DOCUMENTATION:
  host_offers: {}
  tags: {}
doc_fragments vms DOCUMENTATION:
  vms: {required: true}
  all_or_nothing: {default: true}
modules cp_tag DOCUMENTATION:
  cluster: {required: true}
  vms: {required: true}
  state:
    default: present
    choices: [present, absent]
  exclusive: {default: false}
modules cp_tag RETURN:
  members: {}
  plan: {}
  steps: {}
  summary: {}
  policy: {}
  error: {}
modules dedicated_host DOCUMENTATION:
  name: {}
  host_ids: {}
  state:
    default: present
    choices: [present, absent]
  count: {}
  zone: {}
  instance_type: {}
  instance_family: {}
  tags: {}
  auto_placement: {}
  host_recovery: {}
  host_maintenance: {}
  keep_occupied: {default: false}
modules dedicated_host RETURN:
  hosts: {}
  host_ids: {}
  plan: {}
  steps: {}
  summary: {}
  policy: {}
  error: {}
modules fleet_info DOCUMENTATION:
  inspect: {default: true}
  headroom_for: {}
modules fleet_info RETURN:
  fleet: {}
  violations: {}
  failover: {}
  headroom: {}
  summary: {}
  policy: {}
  error: {}
modules host_maintenance DOCUMENTATION:
  hosts: {required: true}
  state:
    choices: [cordoned, drained, in_service]
    required: true
  owner: {default: manual}
  reason: {}
  allow: {}
  vms: {}
  checks_readiness: {default: false}
  add_hosts_only: {default: false}
  make_room: {default: true}
  return_vms: {default: true}
  all_or_nothing: {default: true}
  native_maintenance: {default: false}
modules host_maintenance RETURN:
  hosts: {}
  complete: {}
  left_to_ha: {}
  stages: {}
  replacements: {}
  advice: {}
  still_billed: {}
  plan: {}
  steps: {}
  summary: {}
  policy: {}
  error: {}
modules maintenance_waves DOCUMENTATION:
  hosts: {}
  max_hosts: {default: 1}
  allow: {}
  make_room: {default: true}
  native_maintenance: {default: false}
  vms: {}
  host_offers: {}
  owner: {default: rolling}
modules maintenance_waves RETURN:
  waves: {}
  resumed: {}
  blockers: {}
  summary: {}
  policy: {}
  error: {}
modules rebalance DOCUMENTATION:
  goal:
    default: balance
    choices: [rules, balance, pack]
  max_moves: {}
  watermark: {}
  min_gain: {default: 0.05}
  must_move: {}
  allow: {}
modules rebalance RETURN:
  before: {}
  after: {}
  violations: {}
  emptied: {}
  stages: {}
  plan: {}
  steps: {}
  summary: {}
  policy: {}
  error: {}
modules site_check DOCUMENTATION: {}
modules site_check RETURN:
  checks: {}
  summary: {}
  policy: {}
  error: {}
modules site_health DOCUMENTATION:
  hosts: {}
  check_ceph: {default: true}
  ignore_warnings: {}
  excused_hosts: {}
  stable_for: {default: 0}
  booted_after: {}
  noout: {}
  owner: {default: manual}
  wait_timeout: {default: 3600}
  lease_wait: {default: 600}
modules site_health RETURN:
  healthy: {}
  waiting_for: {}
  has_ceph: {}
  noout: {}
  summary: {}
  policy: {}
  error: {}
modules site_report DOCUMENTATION:
  dest: {required: true}
  title: {}
  plan: {}
  hosts: {}
  allow: {}
  make_room: {default: true}
  native_maintenance: {default: false}
  owner: {default: manual}
  vms: {}
modules site_report RETURN:
  dest: {}
  plan: {}
  before: {}
  after: {}
  summary: {}
  policy: {}
  error: {}
modules vm DOCUMENTATION:
  state:
    default: present
    choices: [present, adopted, absent]
  allow: {}
modules vm RETURN:
  placements: {}
  vms: {}
  control_planes: {}
  drift: {}
  surplus: {}
  hosts: {}
  emptied_hosts: {}
  advice: {}
  still_billed: {}
  plan: {}
  steps: {}
  summary: {}
  policy: {}
  error: {}
modules vm_autoscale DOCUMENTATION:
  vms: {}
  window: {default: 1h}
  metrics: {}
  allow: {}
  all_or_nothing: {default: false}
modules vm_autoscale RETURN:
  sizes: {}
  pending: {}
  recommendations: {}
  explanation: {}
  advice: {}
  still_billed: {}
  plan: {}
  steps: {}
  summary: {}
  policy: {}
  error: {}
modules vm_host_select DOCUMENTATION:
  explain: {default: false}
modules vm_host_select RETURN:
  placements: {}
  host: {}
  explanation: {}
  verdicts: {}
  hosts: {}
  advice: {}
  plan: {}
  summary: {}
  policy: {}
  error: {}
modules vm_info DOCUMENTATION:
  name: {}
  id: {}
  url: {}
modules vm_info RETURN:
  vms: {}
  summary: {}
  policy: {}
  error: {}
roles autoscale:
  berth_autoscale_vms:
    default: []
  berth_window: {default: 1h}
  berth_metrics:
    default: {}
  berth_allow:
    default: []
  berth_host_offers:
    default: []
  berth_all_or_nothing: {default: false}
  berth_connection:
    default: {}
  berth_policy:
    default: {}
  berth_concurrency: {default: 4}
  berth_wait_timeout: {default: 3600}
  berth_lease_wait: {default: 600}
  berth_plan: {}
  berth_stale_plan:
    default: fail
    choices: [fail, replan]
roles awx_setup:
  berth_awx_sites: {required: true}
  berth_awx_scm_url: {required: true}
  berth_awx_image: {required: true}
  berth_awx_organization: {default: Default}
  berth_awx_scm_branch: {default: ''}
  berth_awx_scm_credential: {default: ''}
  berth_awx_folder: {default: awx/project}
  berth_awx_registry_credential: {default: ''}
  berth_awx_approval_timeout: {default: 86400}
roles check_site:
  berth_connection:
    default: {}
  berth_policy:
    default: {}
roles deprovision:
  berth_vms: {required: true}
  berth_allow:
    default: []
  berth_release_hosts: {default: false}
  berth_host_pools:
    default: []
  berth_connection:
    default: {}
  berth_policy:
    default: {}
  berth_concurrency: {default: 4}
  berth_wait_timeout: {default: 3600}
  berth_lease_wait: {default: 600}
  berth_plan: {}
  berth_stale_plan:
    default: fail
    choices: [fail, replan]
roles drain:
  berth_hosts: {required: true}
  berth_allow:
    default: []
  berth_replacements: {}
  berth_owner: {default: manual}
  berth_reason: {default: ''}
  berth_all_or_nothing: {default: true}
  berth_make_room: {default: true}
  berth_tags:
    default: {}
  berth_host_offers:
    default: []
  berth_release_hosts: {default: false}
  berth_before_drain: {default: ''}
  berth_before_move: {default: ''}
  berth_after_move: {default: ''}
  berth_ha_maintenance: {default: false}
  berth_ha_delegate: {default: ''}
  berth_ha_become: {default: false}
  berth_connection:
    default: {}
  berth_policy:
    default: {}
  berth_concurrency: {default: 4}
  berth_wait_timeout: {default: 3600}
  berth_lease_wait: {default: 600}
  berth_plan: {}
  berth_stale_plan:
    default: fail
    choices: [fail, replan]
roles provision:
  berth_vms: {required: true}
  berth_all_or_nothing: {default: true}
  berth_control_planes:
    default: {}
  berth_group: {default: berth_provisioned}
  berth_tags:
    default: {}
  berth_host_offers:
    default: []
  berth_host_pools:
    default: []
  berth_connection:
    default: {}
  berth_policy:
    default: {}
  berth_concurrency: {default: 4}
  berth_wait_timeout: {default: 3600}
  berth_lease_wait: {default: 600}
  berth_plan: {}
  berth_stale_plan:
    default: fail
    choices: [fail, replan]
roles rebalance:
  berth_goal:
    default: balance
    choices: [rules, balance, pack]
  berth_max_moves: {}
  berth_watermark: {}
  berth_min_gain: {default: 0.05}
  berth_must_move:
    default: []
  berth_allow:
    default: []
  berth_release_hosts: {default: false}
  berth_before_move: {default: ''}
  berth_after_move: {default: ''}
  berth_connection:
    default: {}
  berth_policy:
    default: {}
  berth_concurrency: {default: 4}
  berth_wait_timeout: {default: 3600}
  berth_lease_wait: {default: 600}
  berth_plan: {}
  berth_stale_plan:
    default: fail
    choices: [fail, replan]
roles report:
  berth_report_path: {default: berth-report.html}
  berth_report_title: {default: ''}
  berth_hosts: {}
  berth_allow: {}
  berth_plan: {}
  berth_connection:
    default: {}
  berth_policy:
    default: {}
roles restore:
  berth_hosts: {required: true}
  berth_owner: {default: manual}
  berth_allow:
    default: []
  berth_return_vms: {default: true}
  berth_before_move: {default: ''}
  berth_after_move: {default: ''}
  berth_after_restore: {default: ''}
  berth_ha_maintenance: {default: false}
  berth_ha_delegate: {default: ''}
  berth_ha_become: {default: false}
  berth_connection:
    default: {}
  berth_policy:
    default: {}
  berth_concurrency: {default: 4}
  berth_wait_timeout: {default: 3600}
  berth_lease_wait: {default: 600}
  berth_plan: {}
  berth_stale_plan:
    default: fail
    choices: [fail, replan]
roles rolling_maintenance:
  berth_maintenance_tasks: {default: ''}
  berth_done_check: {default: ''}
  berth_hosts: {}
  berth_max_hosts: {default: 1}
  berth_owner: {default: rolling}
  berth_stable_for: {default: 30}
  berth_expect_reboot: {default: false}
  berth_resume_wait: {default: 600}
  berth_ceph_noout: {default: false}
  berth_ceph_ignore_warnings:
    default: []
  berth_allow:
    default: []
  berth_make_room: {default: true}
  berth_reason: {default: ''}
  berth_return_vms: {default: true}
  berth_before_drain: {default: ''}
  berth_before_move: {default: ''}
  berth_after_move: {default: ''}
  berth_after_restore: {default: ''}
  berth_ha_maintenance: {default: false}
  berth_ha_delegate: {default: ''}
  berth_ha_become: {default: false}
  berth_connection:
    default: {}
  berth_policy:
    default: {}
  berth_concurrency: {default: 4}
  berth_wait_timeout: {default: 3600}
  berth_lease_wait: {default: 600}
