---
- name: Begin the job
  ansible.builtin.import_playbook: berth.placement.awx_job
  vars:
    berth_awx_stage: apply

- name: Apply the approved plan
  ansible.builtin.import_playbook: berth.placement.drain
