---
- name: Begin the job
  ansible.builtin.import_playbook: berth.placement.awx_job
  vars:
    berth_awx_stage: plan

- name: Plan the drain
  ansible.builtin.import_playbook: berth.placement.drain
