---
- name: Begin the job
  ansible.builtin.import_playbook: berth.placement.awx_job

- name: Maintain hosts in waves
  ansible.builtin.import_playbook: berth.placement.rolling_maintenance
