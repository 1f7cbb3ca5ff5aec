---
- name: Begin the job
  ansible.builtin.import_playbook: berth.placement.awx_job

- name: Adopt VMs
  ansible.builtin.import_playbook: berth.placement.adopt
