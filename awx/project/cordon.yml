---
- name: Begin the job
  ansible.builtin.import_playbook: berth.placement.awx_job

- name: Cordon hosts
  ansible.builtin.import_playbook: berth.placement.cordon
